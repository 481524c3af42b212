import { LEAD, USER } from "./ids.js";
import type { Ending, Report, TaskOutcome } from "./report.js";
import { NO_SPEND } from "./spend.js";
import { isOpen, type Task } from "./task.js";
import type { TeamView } from "./view.js";

export function buildReport(team: string, view: TeamView, ending: Ending | undefined = endingOf(view)): Report {
  const listed = new Set<string>();
  const outcomeOf = (task: Task): TaskOutcome => ({
    id: task.id,
    subject: task.subject,
    status: task.status,
    owner: task.owner,
    attempts: task.attempts,
    commit: task.commit,
    summary: task.summary,
    setback: task.setback,
    work: task.work,
    holdsUp: task.status === "failed" || task.status === "cancelled" ? heldUpBy(task, view.tasks, listed) : [],
    flags: view.taskFlags.get(task.id) ?? [],
    spend: view.taskSpend.get(task.id) ?? NO_SPEND,
  });
  return {
    team,
    outcome: ending?.outcome ?? "unfinished",
    reason: ending?.reason,
    running: (view.live && !ending) || undefined,
    branch: view.run?.branch,
    check: (view.lastWork ?? view.run)?.check,
    tasks: [...view.tasks.values()].map(outcomeOf),
    requests: [...view.requests.values()].filter((request) => request.decider === USER),
    summary: view.agents.get(LEAD)?.said,
    spend: view.spend,
    teamSpend: view.teamSpend,
    durationMs: (view.ending?.at ?? view.lastEventAt) - view.startedAt,
  };
}

/** A conversation has no ending of its own, and the board can change after a run's, so the board has the last word. */
function endingOf({ ending, live, tasks }: TeamView): Ending | undefined {
  const all = [...tasks.values()];
  const settled = all.every(({ status }) => status === "completed" || status === "cancelled");
  if (ending) return ending.outcome === "done" && !settled ? undefined : ending;
  if (live || all.length === 0) return undefined;
  if (settled) return { outcome: "done" };
  return all.some(({ status }) => status === "failed") ? { outcome: "failed" } : undefined;
}

/** Direct dependents are always named; those further down only under the first task that reaches them. */
function heldUpBy(origin: Task, tasks: ReadonlyMap<string, Task>, listed: Set<string>): string[] {
  const open = (id: string): boolean => isOpen(tasks.get(id) ?? origin);
  const found = new Set(origin.blocks.filter(open));
  for (const id of found) {
    if (listed.has(id)) continue;
    listed.add(id);
    for (const next of tasks.get(id)?.blocks ?? []) if (open(next) && !listed.has(next)) found.add(next);
  }
  return [...found];
}
