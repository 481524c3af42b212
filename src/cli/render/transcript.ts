import type { ReplyPart } from "../../core/conversation.js";
import type { TranscriptEntry } from "../../index.js";
import { block, type Line, styled } from "./line.js";
import { clock } from "./units.js";

const RESULT_LINES = 12;

export function transcriptLines({ at, message }: TranscriptEntry, agent: string): Line[] {
  const heading = (name: string): Line[] => ["", [styled("dim", clock(at)), " ", styled("bold", name)]];
  switch (message.role) {
    case "user":
      return [...heading(`to ${agent}`), ...block(message.text, "  ")];
    case "assistant":
      return [...heading(agent), ...message.parts.flatMap(partLines)];
    case "tool":
      return block(head(message.text), "  │ ", message.failed ? "red" : "dim");
  }
}

function partLines(part: ReplyPart): Line[] {
  if (part.type === "tool-call") return [["  ", styled("cyan", part.name), " ", JSON.stringify(part.input) ?? ""]];
  return block(part.text, "  ", part.type === "reasoning" ? "dim" : undefined);
}

function head(text: string): string {
  const rows = text.trimEnd().split("\n");
  const more = rows.length - RESULT_LINES;
  return more > 1 ? [...rows.slice(0, RESULT_LINES), `… ${more} more lines (--json has all)`].join("\n") : text;
}
