import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { cliIn } from "../support/cli.js";
import { git } from "../support/repository.js";
import { tempFolder } from "../support/temp.js";

test("the demo repairs a conflict and a red check, and leaves a branch whose tests pass", async () => {
  const cwd = tempFolder();

  const { code, stdout, stderr } = await cliIn(cwd)("demo");

  expect(code, stderr).toBe(0);
  expect(stderr).toContain("scripted");
  expect(stderr.match(/(?<=sent back +)\S.*/g).sort()).toEqual([
    "discount: the check failed",
    "shipping: merge conflict",
  ]);
  expect(stdout).toContain("Done: 12 of 12 completed");
  expect(readdirSync(cwd)).toEqual([]);
  const [, repository] = /cd (\S+)/.exec(stdout);
  for (const [, words] of stdout.matchAll(/^ +crewboard (.*?) +#/gm)) {
    expect((await cliIn(repository)(...words.split(" "))).stdout).toContain("freeFrom");
  }
  git(repository, "merge", "--ff-only", "crewboard/team");
  expect(git(repository, "rev-list", "--count", "HEAD")).toBe("13");
  const tested = execFileSync("node", ["--test", "--test-reporter=tap"], { cwd: repository, encoding: "utf8" });
  expect(tested).toContain("# pass 13");
});
