import { type Command, InvalidArgumentError } from "commander";
import { messageOf } from "../../core/errors.js";
import { countOf } from "../../core/text.js";
import { createSession, type WorkflowOptions, type WorkflowReport } from "../../index.js";
import { contextOf } from "../context.js";
import { EXIT } from "../exit.js";
import { note, print, printJson } from "../output.js";
import { block, type Line, styled, table } from "../render/line.js";
import { addRunOptions, sessionOptionsOf } from "../run-options.js";
import { number } from "../values.js";
import { watchSession } from "../watch-session.js";

const EXAMPLES = `
Examples:
  crewboard workflow run audit.js --args '["src/a.js", "src/b.js"]'
  crewboard workflow run audit.js --resume wf-0123456789ab

The result goes to stdout. Each --task-max limit applies to one worker.`;

/** These of run's options concern only the board and the lead. */
const BOARD_FLAGS = /^--(lead|last-attempt|review|agent|teammates|check|no-baseline|attempts|notify)/;

export function register(program: Command): void {
  const run = program
    .command("workflow")
    .description("run a script that fans a job out over many agents")
    .command("run")
    .description("run or resume a workflow script")
    .argument("<file>", "a script, or the name of one in .crewboard/workflows")
    .option("--args <json>", "what the script reads as args", json)
    .option("--resume <run>", "replay that run's successes, and run the rest")
    .option("--ref <ref>", "the commit that workers see (default: HEAD)")
    .option("--concurrency <n>", "agents at work at once (default: 8)", number)
    .option("--max-calls <n>", "agents to start at most (default: 1000)", number)
    .addHelpText("after", EXAMPLES);
  for (const option of addRunOptions(run).options) option.hideHelp(BOARD_FLAGS.test(option.flags));

  run.action(
    async (file: string, { args, resume, ref, concurrency, maxCalls }: WorkflowOptions<{ value: unknown }>) => {
      const { json } = contextOf(run);
      const report = await watchSession(
        () => createSession(sessionOptionsOf(run)),
        json,
        async (session, signal) => {
          const handle = session.workflow(file, { args: args?.value, resume, ref, concurrency, maxCalls });
          signal.addEventListener("abort", handle.stop);
          if (signal.aborted) await handle.stop();
          const report = await handle.finished;
          const stopped = signal.aborted ? EXIT.interrupted : EXIT.stopped;
          process.exitCode = { completed: EXIT.done, failed: EXIT.failed, stopped }[report.status];
          return report;
        },
      );
      if (json) return;
      note(...closingLines(report));
      if (typeof report.result === "string") print(block(report.result));
      else if (report.result !== undefined) printJson(report.result);
    },
  );
}

/** Boxed, because commander turns a null into an empty string. */
function json(text: string): { value: unknown } {
  try {
    return { value: JSON.parse(text) };
  } catch (error) {
    throw new InvalidArgumentError(`Give JSON in single quotes, such as '["a", "b"]'. ${messageOf(error)}`);
  }
}

function closingLines({ runId, status, result, failures, kept }: WorkflowReport): Line[] {
  const lines: Line[] = [];
  if (kept.length > 0) {
    const rows = kept.map(({ label, place }) => [place, label]);
    lines.push("Workers' changes have not landed. Take them with git cherry-pick:", ...table(rows, "  "));
  }
  if (failures.length > 0) lines.push([styled("yellow", `${countOf(failures.length, "item")} failed and gave null.`)]);
  if (status === "stopped" && result !== undefined) lines.push([styled("yellow", "The result is incomplete.")]);
  if (status !== "completed" || failures.length > 0) {
    lines.push(`To run only what has not succeeded, give the same command with --resume ${runId}`);
  }
  return lines;
}
