import type { ToolCallUpdate } from "@agentclientprotocol/sdk/unstable";
import * as z from "zod";

/** The name under which an agent knows the team's tools. */
export const TOOL_SERVER = "crewboard";

/** The protocol has no field for an MCP call, so each agent spells one in its own way. */
const TEAM_TOOL = new RegExp(`^(mcp__?|Tool: )?${TOOL_SERVER}(__?|/)\\w+$|^\\w+ \\(${TOOL_SERVER} MCP Server\\)$`);

/** Our tools that do the same, so that the user's rules and the display carry over. */
const NAMES: Record<string, string> = {
  read: "Read",
  edit: "Edit",
  delete: "Edit",
  move: "Edit",
  search: "Grep",
  execute: "Bash",
  fetch: "WebFetch",
};

const ShellInput = z.object({
  command: z.union([
    z.string(),
    z.tuple([z.string().regex(/(^|\/)(ba|z)?sh$/), z.enum(["-c", "-lc"]), z.string()]).transform((argv) => argv[2]),
    z.array(z.string()).transform((argv) => argv.map(quoted).join(" ")),
  ]),
});

/** A call of one of an agent's own tools, in our terms. */
export interface OwnCall {
  name: string;
  input: Record<string, unknown>;
  paths: string[];
}

/** A later report of a call holds only the fields that have changed. */
export function updated(call: ToolCallUpdate | undefined, update: ToolCallUpdate): ToolCallUpdate {
  const changes = Object.entries(update).filter(([, value]) => value !== null && value !== undefined);
  return { ...call, ...Object.fromEntries(changes), toolCallId: update.toolCallId };
}

/** Undefined for a call of the team's tools, which is gated and shown when it arrives over MCP. */
export function ownCallOf({ kind, name, title, rawInput, locations, content }: ToolCallUpdate): OwnCall | undefined {
  const known = NAMES[kind ?? ""];
  // Where the kind is known, the title is a model's text.
  if (!known && TEAM_TOOL.test(name ?? title ?? "")) return undefined;
  const diffs = content?.filter((part) => part.type === "diff") ?? [];
  const paths = [...new Set([...(locations ?? []), ...diffs].map(({ path }) => path))];
  if (known === "Bash") {
    return { name: known, input: { command: ShellInput.safeParse(rawInput).data?.command ?? title ?? "" }, paths: [] };
  }
  const input = { file_path: paths[0], description: title, input: rawInput };
  return { name: known ?? name ?? /^[\w-]+/.exec(title ?? "")?.[0] ?? "Tool", input, paths };
}

export function outputOf({ content, rawOutput }: ToolCallUpdate): string {
  const texts = (content ?? []).flatMap((part) => {
    if (part.type === "diff") return [`Changed ${part.path}.`];
    return part.type === "content" && part.content.type === "text" ? [part.content.text] : [];
  });
  return texts.join("\n") || (typeof rawOutput === "string" ? rawOutput : (JSON.stringify(rawOutput) ?? ""));
}

function quoted(word: string): string {
  return /^[\w./=:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
