import { spawnSync } from "node:child_process";
import { CrewboardError, hasCode } from "../core/errors.js";
import { gitEnvironment, gitMissing } from "./git.js";

export interface Repository {
  /** The top of the user's checkout. */
  root: string;
  /** The git folder that all worktrees share. */
  commonDir: string;
}

/**
 * Every command starts here, so this one call goes without simple-git, which takes longer to load than git to run.
 * It waits in place, which holds the thread hardly longer than starting a process does.
 */
export async function findRepository(cwd: string): Promise<Repository> {
  const args = ["-C", cwd, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"];
  const { error, status, stdout, stderr } = spawnSync("git", args, { env: gitEnvironment(), encoding: "utf8" });
  if (hasCode(error, "ENOENT")) throw gitMissing();
  if (status !== 0) {
    const reason = (error?.message ?? stderr).split("fatal: ").at(-1)?.trim();
    throw new CrewboardError(
      "setup_failed",
      reason?.startsWith("not a git repository")
        ? `${cwd} is not in a git repository. Go to one, or run "git init" and make a first commit.`
        : `Git cannot work in ${cwd}: ${reason}\nMend that, or go to a checkout of your repository.`,
    );
  }
  const [root = "", commonDir = ""] = stdout.split("\n");
  // A git that is too old to know an option prints it back.
  if (root.startsWith("--")) throw gitMissing();
  return { root, commonDir };
}
