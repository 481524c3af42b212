import { CrewboardError, hasCode, messageOf } from "../core/errors.js";
import { checkMessageSize } from "../core/mail.js";
import { isOpen } from "../core/task.js";
import { loadPlan } from "../plan/load-plan.js";
import { parsePlan, readPlan } from "../plan/read-plan.js";
import type { RunOptions } from "./api.js";
import type { Engine } from "./engine.js";

export interface CheckedRun extends Pick<RunOptions, "plan" | "goal"> {
  /** How many tasks there will be to do. */
  open: number;
}

/** Finds what is wrong with a run's input while nothing has changed yet. */
export async function checkRun({ team, office, lead }: Engine, { plan, goal }: RunOptions): Promise<CheckedRun> {
  const { board, profiles } = team;
  if (goal) checkMessageSize(goal);
  if (goal) lead.requireModel("A goal");
  const loaded = plan === undefined ? undefined : await loadPlan(board, plan, { dryRun: true });
  const stored = await board.list();
  if (!loaded && !goal && stored.length === 0) {
    throw new CrewboardError(
      "invalid_input",
      'There is nothing to do. Give a goal, pass --plan FILE, or "crewboard task add" a task.',
    );
  }
  const planned = plan === undefined ? [] : (typeof plan === "string" ? await readPlan(plan) : parsePlan(plan)).tasks;
  const replanned = new Set(planned.map(({ id }) => id));
  const open = stored.filter(isOpen);
  const toDo = [
    ...planned.filter(({ status = "pending" }) => status === "pending"),
    ...open.filter(({ id }) => !replanned.has(id)),
  ];
  for (const [agent, subject] of new Map(toDo.map((task) => [task.agent, task.subject]))) {
    try {
      // Shows an unknown role, a missing key for its model, or a missing program.
      if (agent && !office.staff().named(agent)) await profiles.make({ kind: "teammate", role: agent });
    } catch (cause) {
      if (hasCode(cause, "setup_failed")) throw cause;
      const advice = `Define the role in .crewboard/agents/, or change the task's "agent".`;
      throw new CrewboardError("plan_invalid", `Task "${subject}": ${messageOf(cause)} ${advice}`, { cause });
    }
  }
  return { plan, goal, open: open.length + (loaded ? loaded.added.length + loaded.updated.length : 0) };
}

/** The plan goes on the board only once the base has passed, so that a refusal leaves nothing changed. */
export async function startRun(engine: Engine, { plan, goal, open }: CheckedRun, { dryRun = false }): Promise<void> {
  const { team, shift, crew, lead } = engine;
  if (open > 0 || goal) await crew.prepare(open);
  if (dryRun) void shift.halt({ outcome: "stopped", reason: "This was a dry run: no task was started." });
  if (shift.stopping) return;
  if (plan !== undefined) {
    const { notes } = await loadPlan(team.board, plan);
    for (const text of notes) team.emit({ type: "notice", level: "info", text });
  }
  if (shift.stopping) return;
  shift.begin(() => {
    if (goal) lead.pursue(goal);
    crew.start();
  });
}
