import type { Task, TaskStatus } from "../../src/core/task.js";

/** A task's status, with `pending` split by whether anything holds it up. */
export type Stage = Exclude<TaskStatus, "pending"> | "ready" | "blocked";

export const STAGE_NAMES: Record<Stage, string> = {
  blocked: "Blocked",
  ready: "Ready",
  in_progress: "In progress",
  landing: "Landing",
  completed: "Completed",
  failed: "Failed",
  cancelled: "Cancelled",
};

export function blockersOf(task: Task, tasks: ReadonlyMap<string, Task>): string[] {
  return task.blockedBy.filter((id) => tasks.get(id)?.status !== "completed");
}

export function stageOf(task: Task, tasks: ReadonlyMap<string, Task>): Stage {
  if (task.status !== "pending") return task.status;
  return blockersOf(task, tasks).length > 0 ? "blocked" : "ready";
}
