export const TASK_TRAILER = "Crewboard-Task";
export const BOARD_TRAILER = "Crewboard-Board";

/** Lines that would pass for one of our trailers, or make git stop looking for the real ones. */
const MISLEADING = /^(?=[ \t]*crewboard-[\w-]*[ \t]*:|---(\s|$)|\S+ -+ >8 -+)/gim;

/** A commit message whose last paragraph is exactly `trailers`, whatever `text` holds. */
export function withTrailers(text: string, trailers: Record<string, string>): string {
  const body = text.replaceAll("\0", "").replace(/\r\n?/g, "\n").trim().replace(MISLEADING, "> ");
  const lines = Object.entries(trailers).map(([key, value]) => `${key}: ${value.replace(/[\0\r\n]+/g, " ")}\n`);
  return `${body || "Land work"}\n\n${lines.join("")}`;
}

export function trailerOf(message: string, key: string): string | undefined {
  const lines = message.trimEnd().split("\n\n").at(-1)?.split("\n");
  return lines?.find((line) => line.startsWith(`${key}: `))?.slice(key.length + 2);
}
