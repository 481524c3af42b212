import { RESCUED, type Report, rescuedDiffs, type TaskOutcome } from "../../core/report.js";
import { SETBACKS } from "../../core/task.js";
import { countOf, listOf } from "../../core/text.js";
import { cost, duration, shortCommit, spendInFull } from "../../core/units.js";
import { block, type Line, paragraphs, type Span, type Style, section, styled, table, tail } from "./line.js";
import { type NextStep, nextSteps } from "./next-steps.js";
import { requestLines } from "./requests.js";
import { statusSpan, tally } from "./tasks.js";

const OUTCOMES: Record<Report["outcome"], [string, Style]> = {
  done: ["Done", "green"],
  failed: ["Failed", "red"],
  stopped: ["Stopped", "yellow"],
  interrupted: ["Interrupted", "yellow"],
  unfinished: ["Not finished", "cyan"],
};

export const HEADINGS = ["Task", "Status", "Commit", "Tries", "Cost", "Subject"];
export const FAILURE_LINES = 20;
export const UNCHECKED = "No check is set, so work lands unchecked.";

export function verdict({ outcome, tasks, durationMs }: Report): string {
  if (outcome === "unfinished" && tasks.length === 0) return "This team has no tasks yet.";
  return `${OUTCOMES[outcome][0]}: ${tally(tasks).text}${durationMs > 0 ? `, in ${duration(durationMs)}` : ""}.`;
}

/** The tasks that a reader has to do something about. */
export function obstacles({ tasks }: Report): TaskOutcome[] {
  return tasks.filter(({ status, holdsUp }) => status === "failed" || holdsUp.length > 0);
}

export function cause({ status, attempts, setback }: TaskOutcome): string {
  if (status !== "failed") return "was cancelled";
  return `failed after ${countOf(attempts, "attempt")}${setback ? `: ${SETBACKS[setback.kind]}` : ""}`;
}

export function commitOf({ status, commit }: TaskOutcome): string {
  if (commit) return shortCommit(commit);
  return status === "completed" ? "no changes" : "";
}

export function spendRows({ spend, teamSpend }: Report): [string, string][] {
  const last: [string, string] = ["Spend", spendInFull(spend)];
  return teamSpend.calls > spend.calls ? [last, ["All runs", spendInFull(teamSpend)]] : [last];
}

export function reportLines(report: Report, next: NextStep[] = nextSteps(report)): Line[] {
  const { tasks, branch, check, team } = report;
  const flags = tasks.flatMap(({ id, flags }) => flags.map((flag) => [styled("yellow", id), flag]));
  const steps = next.map(({ command, why }) => [styled("cyan", command), styled("dim", `# ${why}`)]);
  const where = branch
    ? [
        ["Branch", branch],
        ["Check", check ?? styled("yellow", UNCHECKED)],
      ]
    : [];
  return paragraphs(
    tasks.length > 0 ? table([HEADINGS.map((heading) => styled("dim", heading)), ...tasks.map(taskRow)]) : [],
    block(report.summary ?? "", "lead │ "),
    ...obstacles(report).map(obstacleLines),
    section("Worth a look", table(flags, "  ")),
    section(
      RESCUED,
      rescuedDiffs(report).map((command) => ["  ", styled("cyan", command)]),
    ),
    section(
      "Waiting for you",
      report.requests.flatMap((request) => requestLines(request, team)),
    ),
    [
      [styled(OUTCOMES[report.outcome][1], verdict(report))],
      ...block(report.reason ?? ""),
      ...table([...where, ...spendRows(report)], "  "),
    ],
    section("Next", table(steps, "  ")),
  );
}

function taskRow(task: TaskOutcome): Span[] {
  return [task.id, statusSpan(task.status), commitOf(task), String(task.attempts), cost(task.spend), task.subject];
}

function obstacleLines(task: TaskOutcome): Line[] {
  return [
    [statusSpan(task.status, `${task.id} ${cause(task)}`)],
    ...block(tail(task.setback?.detail ?? "", FAILURE_LINES), "  │ "),
    ...(task.holdsUp.length > 0 ? [`  It blocks ${listOf(task.holdsUp)}.`] : []),
  ];
}
