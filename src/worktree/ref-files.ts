import { closeSync, constants, existsSync, openSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/*
 * A look at git's files costs a hundredth of starting git. These functions answer only where the files leave no doubt,
 * and leave packed refs, reftables and links for git to read.
 */

const OBJECT_ID = /^[0-9a-f]{40,64}$/;

/** The object that a ref names, if the ref has a file of its own. Such a file overrides the packed refs. */
export function looseRef(commonDir: string, ref: string): string | undefined {
  const text = textOf(join(commonDir, ref));
  return text !== undefined && OBJECT_ID.test(text) ? text : undefined;
}

/** False when every checkout of the repository is detached or on another branch. */
export function mayBeCheckedOut(commonDir: string, ref: string): boolean {
  const linked = join(commonDir, "worktrees");
  const gitDirs = [commonDir, ...(existsSync(linked) ? readdirSync(linked) : []).map((name) => join(linked, name))];
  return gitDirs.some((gitDir) => {
    const head = textOf(join(gitDir, "HEAD")) ?? "";
    const branch = head.replace("ref: ", "");
    return !OBJECT_ID.test(head) && (branch === ref || !looseRef(commonDir, branch));
  });
}

function textOf(path: string): string | undefined {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW);
    return readFileSync(descriptor, "utf8").trimEnd();
  } catch {
    return undefined;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
