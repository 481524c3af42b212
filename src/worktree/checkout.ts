import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Git, MOST_PATHS, onlyPaths } from "./git.js";
import type { Snapshot } from "./team-branch.js";
import type { Change } from "./trees.js";

/** What git keeps of a merge, rebase or cherry-pick that was left half done. */
const UNFINISHED = [
  "MERGE_HEAD",
  "CHERRY_PICK_HEAD",
  "REVERT_HEAD",
  "MERGE_MSG",
  "rebase-merge",
  "rebase-apply",
  "sequencer",
];

/**
 * Detaches HEAD at `target` and puts `tree` in the index and the files, over whatever is there. A checkout looks at every
 * file, which can be spared when the caller knows that `changes` are all that the worktree lacks.
 */
export async function checkOut(git: Git, target: Snapshot, tree: string, changes?: Change[]): Promise<void> {
  resetGitFiles(git);
  if (changes && changes.length <= MOST_PATHS && changes.every(standsAlone)) {
    const steps = await Promise.allSettled([
      changes.length > 0 && git.run(["checkout", "--quiet", tree, ...onlyPaths(changes.map(({ path }) => path))]),
      git.run(["update-ref", "--no-deref", "HEAD", target.commit]),
    ]);
    // Some files cannot be named to git, such as one whose name is not UTF-8.
    if (steps.every(({ status }) => status === "fulfilled")) return;
  }
  await git.run(["checkout", "--quiet", "--force", "--detach", target.commit]);
  if (tree !== target.tree) await git.run(["read-tree", "--reset", "-u", tree]);
}

/** A deletion may make way for another file, as in a change of letter case, and attributes say how others are written. */
function standsAlone({ status, path }: Change): boolean {
  return status !== "deleted" && !path.endsWith(".gitattributes");
}

/** Gives the agent's own git commands a sound start. */
function resetGitFiles({ folder, gitDir = "" }: Git): void {
  const paths = [join(folder, ".git"), ...UNFINISHED.map((name) => join(gitDir, name))];
  for (const path of paths) rmSync(path, { recursive: true, force: true });
  writeFileSync(join(folder, ".git"), `gitdir: ${gitDir}\n`, { flag: "wx" });
}
