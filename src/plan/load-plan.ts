import type { Board } from "../board/board.js";
import { idFromSubject } from "../board/drafts.js";
import { TaskFault } from "../board/task-fault.js";
import { CrewboardError } from "../core/errors.js";
import type { Plan, PlanFormat } from "./plan.js";

export interface LoadedPlan {
  added: string[];
  updated: string[];
  notes: string[];
  format: PlanFormat;
}

/** Puts a plan on the board, whole or not at all. `source` is a path, or a plan as an object. */
export async function loadPlan(
  board: Board,
  source: string | object,
  options: { dryRun?: boolean } = {},
): Promise<LoadedPlan> {
  return putPlan(board, await planOf(source), options);
}

export async function planOf(source: string | object): Promise<Plan> {
  const { parsePlan, readPlan } = await import("./read-plan.js");
  return typeof source === "string" ? readPlan(source) : parsePlan(source);
}

export async function putPlan(board: Board, plan: Plan, options: { dryRun?: boolean } = {}): Promise<LoadedPlan> {
  try {
    const { added, updated } = await board.load(plan.tasks, options);
    return { added, updated, notes: plan.notes, format: plan.format };
  } catch (error) {
    if (!(error instanceof TaskFault)) throw error;
    throw new CrewboardError(error.code, `${placeOfTask(plan, error.taskId)}: ${error.message}`, { cause: error });
  }
}

function placeOfTask(plan: Plan, named: string | undefined): string {
  // Of two tasks with one id, the later is the one to change.
  const given = plan.tasks.findLastIndex(({ id }) => id !== undefined && id === named);
  const derived = (): number => plan.tasks.findIndex(({ id, subject }) => !id && idFromSubject(subject) === named);
  return plan.placeOf(given >= 0 ? given : derived());
}
