import { lstatSync, readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { CrewboardError, hasCode } from "../core/errors.js";

/** The folders that an agent's file tools may touch. */
export interface Places {
  root: string;
  scratch: string;
}

/**
 * The real path of a file that need not exist yet. Use the path returned, never the one given: only that was checked.
 * @throws path_outside unless it lies in the worktree or the scratch folder, and in no `.git` there.
 */
export function resolveInside(context: Places, path: string, access: "read" | "write"): string {
  if (path.includes("\0")) throw new CrewboardError("invalid_input", "A path cannot hold a NUL character.");
  const refusal = (reason: string): CrewboardError =>
    new CrewboardError("path_outside", `Cannot ${access} ${path}: ${reason}`);

  const real = realPathOf(resolve(context.root, path));
  const inner = pathWithin(realPathOf(context.root), real) ?? pathWithin(realPathOf(context.scratch), real);
  if (inner === undefined) {
    throw refusal(`it leads out of your worktree. Use a path under ${context.root}.`);
  }
  // The given name counts too: a `.git` that is itself a link leads to a folder of another name.
  const given = pathWithin(context.root, resolve(context.root, path)) ?? "";
  if (`${inner}${sep}${given}`.split(sep).some((name) => name.toLowerCase() === ".git")) {
    throw refusal(".git holds git's own data. Use git commands to look at the repository.");
  }
  return real;
}

/** `path` relative to `folder`, or undefined when it lies outside. */
export function pathWithin(folder: string, path: string): string | undefined {
  const inner = relative(folder, path);
  return inner === ".." || inner.startsWith(`..${sep}`) || isAbsolute(inner) ? undefined : inner;
}

/** As many links as Linux follows in one path. */
const MAX_LINKS = 40;

/** Like `realpath`, but a missing tail is kept, and a dangling link leads to where a write through it would land. */
export function realPathOf(path: string, links = 0): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (!hasCode(error, "ENOENT", "ENOTDIR", "ELOOP")) throw error;
  }
  const folder = realPathOf(dirname(path), links);
  const entry = join(folder, basename(path));
  if (!isLink(entry)) return entry;
  if (links >= MAX_LINKS) throw new CrewboardError("invalid_input", `${path} is a loop of symbolic links.`);
  return realPathOf(resolve(folder, readlinkSync(entry)), links + 1);
}

function isLink(path: string): boolean {
  try {
    return lstatSync(path).isSymbolicLink();
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTDIR")) return false;
    throw error;
  }
}
