import { execFileSync } from "node:child_process";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** A repository with one empty commit, so that the examples touch none of yours. */
export function scratchRepository() {
  const cwd = mkdtempSync(join(tmpdir(), "example-"));
  const identity = ["-c", "user.name=Example", "-c", "user.email=example@localhost", "-c", "commit.gpgsign=false"];
  execFileSync("git", ["init", "--quiet"], { cwd });
  execFileSync("git", [...identity, "commit", "--quiet", "--allow-empty", "-m", "Start"], { cwd });
  return cwd;
}
