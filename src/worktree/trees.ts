import type { Git } from "./git.js";

export interface Change {
  path: string;
  status: "added" | "modified" | "deleted";
  before: { mode: string; id: string };
  after: { mode: string; id: string };
}

export interface Merged {
  tree: string;
  conflicts: string[];
}

export const SUBMODULE_MODE = "160000";

/** The outer markers only: a line of "=" is also how Markdown underlines a heading. */
const MARKER = "^(<{7}|>{7}) ";

/** Reads git's `--raw -z` format. A rename counts as a change to its new path. */
export function parseChanges(records: string[]): Change[] {
  const changes: Change[] = [];
  for (let at = 0; at < records.length; at++) {
    const [oldMode = "", mode = "", oldId = "", id = "", letter = ""] = (records[at] ?? "").slice(1).split(" ");
    at += letter.startsWith("R") ? 2 : 1;
    changes.push({
      path: records[at] ?? "",
      status: letter === "A" ? "added" : letter === "D" ? "deleted" : "modified",
      before: { mode: oldMode, id: oldId },
      after: { mode, id },
    });
  }
  return changes;
}

export async function changesBetween(git: Git, from: string, to: string, flags: string[] = []): Promise<Change[]> {
  return from === to ? [] : parseChanges(await git.records(["diff-tree", "-r", "-z", ...flags, from, to]));
}

/** The files that hold more conflict markers in `to` than they did in `from`. */
export async function newMarkers(git: Git, from: string, to: string): Promise<string[]> {
  const count = async (blob: string): Promise<number> =>
    (await git.run(["cat-file", "blob", blob])).match(new RegExp(MARKER, "gm"))?.length ?? 0;
  const files: string[] = [];
  for (const change of await changesBetween(git, from, to, ["-M", "--pickaxe-regex", `-S${MARKER}`])) {
    if (change.status === "deleted") continue;
    const before = change.status === "added" ? 0 : await count(change.before.id);
    if ((await count(change.after.id)) > before) files.push(change.path);
  }
  return files;
}

/** Merges two commits without touching a file or a ref. Where they conflict, the tree holds the markers. */
export async function merge(git: Git, ours: string, theirs: string): Promise<Merged> {
  const flags = ["--write-tree", "-z", "--name-only", "--allow-unrelated-histories"];
  const { yes: clean, stdout } = await git.ask(["merge-tree", ...flags, ours, theirs]);
  const [files = "", messages = ""] = stdout.split("\0\0");
  const [tree = "", ...conflicts] = files.split("\0").filter(Boolean);
  // Some conflicts between folders belong to no file, and only git's message names their place.
  if (!clean && conflicts.length === 0) conflicts.push(messages.split("\0")[1] ?? ".");
  return { tree, conflicts };
}
