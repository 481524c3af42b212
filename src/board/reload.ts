import { isHeld, type Task, type TaskDraft } from "../core/task.js";
import { headline } from "../core/text.js";
import { digest } from "../system/digest.js";
import { fieldsOf, type NamedDraft, named, newTask, parseDrafts, textOf } from "./drafts.js";
import { type Edit, toJson } from "./edit.js";
import { putLinked } from "./graph.js";
import { TaskFault } from "./task-fault.js";
import type { BoardView } from "./task-index.js";
import { afresh, release } from "./transitions.js";

export interface Loaded {
  added: string[];
  updated: string[];
}

/** Brings the board into line with a plan. A task that the plan says nothing new of keeps what was done to it since. */
export function loadPlan(edit: Edit, input: TaskDraft[]): Loaded {
  const loaded: Loaded = { added: [], updated: [] };
  const tasks: Task[] = [];
  for (const draft of named(recognised(parseDrafts(input), edit.tasks), edit.tasks)) {
    const planned = fingerprint(draft);
    const task = edit.tasks.get(draft.id);
    if (task?.planned === planned) continue;
    const next = task ? revised(task, draft) : newTask(draft);
    if (next === task) continue;
    if (!task) loaded.added.push(draft.id);
    else if (task.status !== next.status || fingerprint(task) !== fingerprint(next)) loaded.updated.push(draft.id);
    tasks.push({ ...next, planned });
  }
  putLinked(edit, tasks);
  return loaded;
}

function revised(task: Task, draft: NamedDraft): Task {
  const last = lastPlanned(task);
  const reworded = last.text !== textOf(draft);
  const edited = { ...task, ...fieldsOf(draft) };
  const status = draft.status ?? "pending";
  // No attempt was made at a task that only a plan called completed, so the plan may take that back.
  if (task.status === "completed" && (task.attempts > 0 || last.status !== "completed")) {
    if (reworded && status === "pending") throw reused(task, draft);
    return task;
  }
  if (status !== last.status) {
    if (status !== "pending") return { ...release(edited, {}), status };
    if (task.status === last.status) return afresh(edited);
  }
  if (reworded && task.status === "failed") return afresh(edited);
  // Work done to the old wording must not complete the new.
  return reworded && isHeld(task) ? release(edited, {}) : edited;
}

function reused(task: Task, draft: NamedDraft): TaskFault {
  const change = task.subject === draft.subject ? "another description" : `"${headline(draft.subject)}"`;
  return new TaskFault(
    "plan_invalid",
    task.id,
    `Task ${task.id} ("${headline(task.subject)}") is completed, and the plan now uses its id for ${change}. ` +
      "Give the new work a new id, or start a fresh board with --team NAME.",
  );
}

/** Gives a draft without an id that of its task on the board: one with the same text, or else the same subject. */
function recognised(drafts: TaskDraft[], tasks: BoardView): TaskDraft[] {
  const byText = matched(drafts, tasks, textOf, (task) => lastPlanned(task).text);
  return matched(byText, tasks, subjectOf, subjectOf);
}

function matched(
  drafts: TaskDraft[],
  tasks: BoardView,
  keyOfDraft: (draft: TaskDraft) => string,
  keyOfTask: (task: Task) => string,
): TaskDraft[] {
  const used = new Set(drafts.map(({ id }) => id));
  if (!used.has(undefined)) return drafts;
  const free = new Map<string, string[]>();
  for (const task of [...tasks.all()].reverse()) {
    if (used.has(task.id)) continue;
    const key = keyOfTask(task);
    if (!free.get(key)?.push(task.id)) free.set(key, [task.id]);
  }
  if (free.size === 0) return drafts;
  return drafts.map((draft) => ({ ...draft, id: draft.id ?? free.get(keyOfDraft(draft))?.pop() }));
}

function subjectOf({ subject }: Pick<Task, "subject">): string {
  return subject;
}

function fingerprint(draft: TaskDraft | Task): string {
  const { subject, description, ...rest } = fieldsOf({ ...draft, status: undefined });
  return `${textOf({ subject, description })}.${digest(toJson(rest))}.${draft.status ?? "pending"}`;
}

function lastPlanned(task: Task): { text: string; status: string } {
  const [text = textOf(task), , status = "pending"] = task.planned?.split(".") ?? [];
  return { text, status };
}
