import { execFileSync } from "node:child_process";
import { posix } from "node:path";
import type { TaskDraft } from "../../src/core/task.js";

/** A file as a tree holds it. */
export interface Entry {
  mode: string;
  blob: string;
}

export interface Change {
  path: string;
  before?: Entry;
  after?: Entry;
}

export interface Commit {
  id: string;
  subject: string;
  changes: Change[];
}

export interface History {
  /** The commit before the first, where the team starts. */
  base: string;
  /** Oldest first. */
  commits: Commit[];
}

const SUBMODULE = "160000";

export function gitBytes(cwd: string, ...args: string[]): Buffer {
  return execFileSync("git", args, { cwd, stdio: "pipe", maxBuffer: Number.POSITIVE_INFINITY });
}

export function git(cwd: string, ...args: string[]): string {
  return gitBytes(cwd, ...args)
    .toString()
    .trimEnd();
}

/** The last `count` first-parent commits up to `until`. A merge counts as one change to its first parent. */
export function readHistory(cwd: string, until: string, count: number): History {
  const lines = git(cwd, "log", "--first-parent", `--max-count=${count + 1}`, "--format=%H %s", until, "--");
  const logged = lines
    .split("\n")
    .reverse()
    .map((line) => ({ hash: line.split(" ", 1).join(), subject: line.replace(/^\w+ ?/, "") }));
  const [first, ...rest] = logged;
  if (!first || rest.length < count) {
    throw new Error(`Only ${rest.length} commits follow the first one. Lower --commits.`);
  }
  const commits = rest.map(({ hash, subject }) => ({
    id: hash.slice(0, 12),
    subject: subject || "No subject",
    changes: changesOf(cwd, hash),
  }));
  return { base: first.hash, commits };
}

function changesOf(cwd: string, hash: string): Change[] {
  const raw = git(cwd, "diff-tree", "-r", "-z", "--no-renames", `${hash}^`, hash);
  return [...raw.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]+)\0/g)].map(([, from, to, old, now, path = ""]) => {
    if (from === SUBMODULE || to === SUBMODULE) {
      throw new Error(`${hash} changes the submodule ${path}. Choose commits without one, with --until.`);
    }
    return { path, before: entryOf(from, old), after: entryOf(to, now) };
  });
}

function entryOf(mode = "", blob = ""): Entry | undefined {
  return Number(mode) === 0 ? undefined : { mode, blob };
}

/** A task waits for the earlier ones that touch its files or, in a chain, for the one before it. */
export function planOf(commits: Commit[], chain: boolean): TaskDraft[] {
  const lastAt = new Map<string, string>();
  const below = new Map<string, Set<string>>();
  return commits.map(({ id, subject, changes }, index) => {
    const places = changes.map(({ path }) => reachOf(path));
    const touching = places.flatMap((place) => [
      ...[place, ...foldersOf(place)].flatMap((path) => lastAt.get(path) ?? []),
      ...(below.get(place) ?? []),
    ]);
    for (const place of places) {
      lastAt.set(place, id);
      below.delete(place);
      for (const folder of foldersOf(place)) below.set(folder, (below.get(folder) ?? new Set<string>()).add(id));
    }
    const blockedBy = chain ? commits.slice(Math.max(index - 1, 0), index).map((it) => it.id) : [...new Set(touching)];
    return { id, subject, description: `Make the changes of commit ${id}.`, blockedBy };
  });
}

/** These two files decide what git stores of everything in their folder. */
function reachOf(path: string): string {
  return /^\.git(ignore|attributes)$/.test(posix.basename(path)) ? posix.dirname(path) : path;
}

function foldersOf(path: string): string[] {
  return path === "." ? [] : [posix.dirname(path), ...foldersOf(posix.dirname(path))];
}
