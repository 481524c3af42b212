import type { Task, TaskStatus } from "../core/task.js";
import { headline } from "../core/text.js";

const STYLES: Record<TaskStatus, string> = {
  pending: "fill:#f6f8fa,stroke:#8c959f",
  in_progress: "fill:#ddf4ff,stroke:#0969da",
  landing: "fill:#fff8c5,stroke:#9a6700",
  completed: "fill:#dafbe1,stroke:#1a7f37",
  failed: "fill:#ffebe9,stroke:#cf222e",
  cancelled: "fill:#eaeef2,stroke:#8c959f,stroke-dasharray:4",
};

/** A Mermaid flowchart with an arrow from each blocker to the task that waits for it. */
export function toMermaid(tasks: Task[]): string {
  // Nodes are numbered because an id such as "end" or "a--b" is Mermaid syntax.
  const numbers = new Map(tasks.map(({ id }, index) => [id, index]));
  const nodes = tasks.map(({ id, subject, status }, index) => {
    const label = `${asText(id)}<br>${asText(headline(subject, 60))}<br>${status.replace("_", " ")}`;
    return `t${index}["${label}"]:::${status}`;
  });
  const arrows = tasks.flatMap(({ blockedBy }, index) =>
    blockedBy.filter((id) => numbers.has(id)).map((id) => `t${numbers.get(id)} --> t${index}`),
  );
  const styles = [...new Set(tasks.map(({ status }) => status))].map(
    (status) => `classDef ${status} ${STYLES[status]},color:#1f2328`,
  );
  return `${["flowchart TD", ...nodes, ...arrows, ...styles].join("\n  ")}\n`;
}

/** Mermaid acts on colons and on the words "direction LR" even between quotes, so those are coded too. */
function asText(text: string): string {
  return text
    .replace(/\p{Cc}/gu, " ")
    .replace(/[^\p{L}\p{M}\p{N} .,/'-]|(?<=direction) /gu, (mark) => `#${mark.codePointAt(0)};`);
}
