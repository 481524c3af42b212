import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { CrewboardError, hasCode, messageOf } from "../core/errors.js";
import { gitEnvironment, gitMissing } from "./git.js";

export interface Repository {
  /** The top of the user's checkout. */
  root: string;
  /** The git folder that all worktrees share. */
  commonDir: string;
}

/** Every command starts here, so this one call goes without simple-git, which takes longer to load than git to run. */
export async function findRepository(cwd: string): Promise<Repository> {
  const args = ["-C", cwd, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"];
  const { stdout } = await promisify(execFile)("git", args, { env: gitEnvironment() }).catch((error: unknown) => {
    if (hasCode(error, "ENOENT")) throw gitMissing();
    const reason = messageOf(error).split("fatal: ").at(-1)?.trim();
    throw new CrewboardError(
      "setup_failed",
      reason?.startsWith("not a git repository")
        ? `${cwd} is not in a git repository. Go to one, or run "git init" and make a first commit.`
        : `Git cannot work in ${cwd}: ${reason}\nMend that, or go to a checkout of your repository.`,
    );
  });
  const [root = "", commonDir = ""] = stdout.split("\n");
  // A git that is too old to know an option prints it back.
  if (root.startsWith("--")) throw gitMissing();
  return { root, commonDir };
}
