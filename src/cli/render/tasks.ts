import { SETBACKS, type Task, type TaskStatus } from "../../core/task.js";
import { listOf } from "../../core/text.js";
import { block, type Line, paragraphs, type Span, type Style, section, styled, table } from "./line.js";

const STYLES: Record<TaskStatus, Style> = {
  pending: "dim",
  in_progress: "cyan",
  landing: "cyan",
  completed: "green",
  failed: "red",
  cancelled: "yellow",
};

export function statusSpan(status: TaskStatus, text: string = status): Span {
  return styled(STYLES[status], text);
}

/** `all` is the whole board, which says what each listed task still waits for. */
export function taskTable(listed: readonly Task[], all: readonly Task[] = listed): Line[] {
  const completed = new Set(all.filter(({ status }) => status === "completed").map(({ id }) => id));
  return table(
    listed.map(({ id, status, priority, owner, subject, blockedBy }) => {
      const awaited = status === "pending" ? blockedBy.filter((blocker) => !completed.has(blocker)) : [];
      const note = awaited.length > 0 ? ` (after ${listOf(awaited, 3)})` : "";
      return [id, statusSpan(status), `P${priority}`, owner ?? "", subject + note];
    }),
  );
}

export function taskDetails(task: Task): Line[] {
  const fields = {
    Owner: task.owner,
    Priority: task.priority,
    Estimate: task.estimate && `${task.estimate} min`,
    Agent: task.agent,
    Files: task.files?.join(", "),
    "Blocked by": task.blockedBy.join(", "),
    Blocks: task.blocks.join(", "),
    Attempts: task.attempts || undefined,
    Commit: task.commit,
    "Saved work": task.work,
    Metadata: task.metadata && JSON.stringify(task.metadata),
  };
  const rows = Object.entries(fields)
    .filter(([, value]) => value !== undefined && value !== "")
    .map(([name, value]) => [styled("dim", name), String(value)]);
  return paragraphs(
    [
      [styled("bold", task.id), "  ", task.subject],
      ...table([[styled("dim", "Status"), statusSpan(task.status)], ...rows]),
    ],
    section("Description", block(task.description, "  ")),
    section("Summary", block(task.summary ?? "", "  ")),
    task.setback ? section(`Came back: ${SETBACKS[task.setback.kind]}`, block(task.setback.detail, "  ")) : [],
  );
}

/** Such as "3 of 12 completed, 1 failed". */
export function tally(tasks: Iterable<Pick<Task, "status">>): { completed: number; total: number; text: string } {
  const counts = { completed: 0, in_progress: 0, landing: 0, pending: 0, failed: 0, cancelled: 0 };
  for (const { status } of tasks) counts[status]++;
  const total = Object.values(counts).reduce((sum, count) => sum + count);
  const { completed, in_progress: working, landing, failed, cancelled } = counts;
  const others = Object.entries({ working, landing, failed, cancelled })
    .filter(([, count]) => count > 0)
    .map(([name, count]) => `${count} ${name}`);
  return { completed, total, text: [`${completed} of ${total} completed`, ...others].join(", ") };
}
