import { chmodSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { planOf } from "../../bench/replay/history.js";
import { commitFiles, git, makeRepository, writeFiles } from "../support/repository.js";
import { tempFolder } from "../support/temp.js";

const replay = (...args) =>
  execa("bench/replay/main.ts", [...args, "--no-sandbox"], { env: { TMPDIR: tempFolder() }, reject: false, all: true });

const lines = (change = {}) => Array.from({ length: 30 }, (_, n) => `${change[n] ?? `line ${n}`}\n`).join("");

test("a history with every kind of change is replayed to the same tree", async () => {
  const repository = makeRepository({
    "a.txt": lines(),
    "old/only.txt": "x\n",
    "dos.txt": "a\r\nb\r\n",
    run: "true\n",
  });
  commitFiles(repository, { "a.txt": lines({ 2: "costs $& more", 25: "später" }), "it's new.txt": "no line end" });
  commitFiles(repository, { "logo.bin": Buffer.from([0, 255, 1]), "dos.txt": "a\nb\n" });
  rmSync(join(repository, "old"), { recursive: true });
  chmodSync(join(repository, "run"), 0o755);
  symlinkSync("a.txt", join(repository, "link"));
  commitFiles(repository, { old: "a file now\n" });
  git(repository, "commit", "--allow-empty", "-m", "Nothing");
  git(repository, "checkout", "-b", "side");
  rmSync(join(repository, "link"));
  commitFiles(repository, { link: "a file too\n", "a.txt": lines({ 2: "again" }) });
  git(repository, "checkout", "main");
  git(repository, "merge", "--no-ff", "side", "-m", "Merge");

  const { exitCode, all } = await replay(repository, "--commits", "5");
  expect(all).toContain(`Same tree: ${git(repository, "rev-parse", "HEAD^{tree}")}`);
  expect(all).toContain("Edit: 4");
  expect(exitCode).toBe(0);
  expect(git(repository, "branch", "--list", "crewboard/*")).toBe("");
});

test("a run that ends with another tree fails", async () => {
  const repository = makeRepository({ ".gitignore": "*.log\n" });
  writeFiles(repository, { "forced.log": "No teammate can land an ignored file.\n" });
  git(repository, "add", "--force", "forced.log");
  commitFiles(repository, { "a.txt": "a\n" });

  const { exitCode, all } = await replay(repository, "--commits", "1");
  expect(all).toMatch(/The trees differ:\n forced\.log/);
  expect(exitCode).toBe(1);
});

test("a task is blocked by earlier ones that touch its files, or by the last in a chain", () => {
  const touched = { a: ["x", "d/1"], b: ["y"], c: ["x"], d: ["d"], e: [".gitignore"], f: ["z"] };
  const commits = Object.entries(touched).map(([id, paths]) => ({ id, changes: paths.map((path) => ({ path })) }));
  const blockers = (chain) => planOf(commits, chain).map(({ blockedBy }) => blockedBy.join(""));
  expect(blockers(false)).toEqual(["", "", "a", "a", "abcd", "e"]);
  expect(blockers(true)).toEqual(["", "a", "b", "c", "d", "e"]);
});
