import type { Board } from "../board/board.js";
import { idFromSubject } from "../board/drafts.js";
import { CrewboardError, hasCode } from "../core/errors.js";
import type { Plan, PlanFormat } from "./plan.js";
import { parsePlan, readPlan } from "./read-plan.js";

export interface LoadedPlan {
  added: string[];
  updated: string[];
  notes: string[];
  format: PlanFormat;
}

/** Where the board's refusals name the task at fault. */
const NAMED_TASK = /^(?:Task|Two tasks have the id|.*? in a cycle:) (\S+?)\.? /;

/** Puts a plan on the board, whole or not at all. `source` is a path, or a plan as an object. */
export async function loadPlan(
  board: Board,
  source: string | object,
  options: { dryRun?: boolean } = {},
): Promise<LoadedPlan> {
  const plan = typeof source === "string" ? await readPlan(source) : parsePlan(source);
  try {
    const { added, updated } = await board.load(plan.tasks, options);
    return { added, updated, notes: plan.notes, format: plan.format };
  } catch (error) {
    if (!(error instanceof CrewboardError) || !hasCode(error, "graph_invalid", "plan_invalid")) throw error;
    throw new CrewboardError(error.code, `${placeOfFault(plan, error.message)}: ${error.message}`, { cause: error });
  }
}

function placeOfFault(plan: Plan, message: string): string {
  const named = NAMED_TASK.exec(message)?.[1];
  // Of two tasks with one id, the later is the one to change.
  const given = plan.tasks.findLastIndex(({ id }) => id !== undefined && id === named);
  const derived = (): number => plan.tasks.findIndex(({ id, subject }) => !id && idFromSubject(subject) === named);
  return plan.placeOf(given >= 0 ? given : derived());
}
