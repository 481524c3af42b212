import type { ReplyPart, ToolCall } from "../../core/conversation.js";
import { fromEntities } from "../../core/text.js";
import { clock } from "../../core/units.js";
import type { TranscriptEntry } from "../../index.js";
import { block, type Line, styled } from "./line.js";

const RESULT_LINES = 12;
const DEEPEST = 4;

export function transcriptLines({ at, message }: TranscriptEntry, agent: string): Line[] {
  const heading = (name: string): Line[] => ["", [styled("dim", clock(at)), " ", styled("bold", name)]];
  switch (message.role) {
    case "user":
      return [...heading(`to ${agent}`), ...inputLines(message.text)];
    case "assistant":
      return [...heading(agent), ...message.parts.flatMap(partLines)];
    case "tool":
      return block(head(message.text), "  │ ", message.failed ? "red" : "dim");
  }
}

/** The elements that a model is sent, as an outline. Their text is escaped, so it cannot pose as a tag. */
function inputLines(text: string): Line[] {
  let depth = 0;
  return text.split("\n").flatMap((row): Line[] => {
    const margin = "  ".repeat(depth + 1);
    const [, closes, tag] = /^<(\/?)([a-z_]+(?: [^<>]*)?)>$/.exec(row) ?? [];
    if (tag === undefined) return [[margin, depth > 0 ? fromEntities(row) : row]];
    depth = Math.max(0, Math.min(depth + (closes ? -1 : 1), DEEPEST));
    return closes ? [] : [[margin, styled("dim", fromEntities(tag))]];
  });
}

/** Arguments of one line follow the tool's name; longer ones, such as a file's content, go below it. */
function callLines({ name, input }: ToolCall): Line[] {
  const fields = Object.entries(typeof input === "object" && input !== null ? input : { input });
  const isLong = ([, value]: [string, unknown]): boolean => typeof value === "string" && value.includes("\n");
  const short = fields
    .filter((field) => !isLong(field))
    .flatMap(([key, value]) => [
      styled("dim", ` ${key}=`),
      typeof value === "string" ? value : `${JSON.stringify(value)}`,
    ]);
  const long = fields
    .filter(isLong)
    .flatMap(([key, value]) => [[styled("dim", `    ${key}=`)], ...block(value, "      ")]);
  return [["  ", styled("cyan", name), ...short], ...long];
}

function partLines(part: ReplyPart): Line[] {
  if (part.type === "tool-call") return callLines(part);
  return block(part.text, "  ", part.type === "reasoning" ? "dim" : undefined);
}

function head(text: string): string {
  const rows = text.trimEnd().split("\n");
  const more = rows.length - RESULT_LINES;
  return more > 1
    ? [...rows.slice(0, RESULT_LINES), `… ${more} more lines (crewboard log --json has all)`].join("\n")
    : text;
}
