import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { cliEnvironment } from "../support/cli.js";
import { makeRepository } from "../support/repository.js";
import { tempFolder } from "../support/temp.js";

/** A copy of the CLI that has never run. */
function installed() {
  const home = tempFolder();
  cpSync("dist/cli.cjs", join(home, "cli.cjs"));
  cpSync("dist/cli", join(home, "cli"), { recursive: true, filter: (path) => !path.endsWith(".cache") });
  symlinkSync(resolve("node_modules"), join(home, "node_modules"));
  const script = readdirSync(join(home, "cli")).find((name) => name.endsWith(".js"));
  const options = { cwd: makeRepository(), env: cliEnvironment(), stdio: "pipe" };
  const crewboard = (...args) => String(execFileSync(process.execPath, [join(home, "cli.cjs"), ...args], options));
  return { crewboard, folder: join(home, "cli", `${script}.cache`) };
}

test("a command that succeeds keeps its compiled code once, and anew when V8 refuses it", () => {
  const { crewboard, folder } = installed();
  expect(() => crewboard("nonsense")).toThrow("unknown command");
  crewboard("task", "add", "First");
  expect(readdirSync(folder)).toEqual([`task-add-${process.version}-${process.arch}`]);
  const cache = join(folder, readdirSync(folder)[0]);
  const { ino } = statSync(cache);

  expect(crewboard("task", "add", "Second")).toBe("Added second: Second\n");
  expect(statSync(cache).ino).toBe(ino);

  writeFileSync(cache, "From another V8");
  expect(crewboard("task", "add", "Third")).toBe("Added third: Third\n");
  expect(readFileSync(cache, "latin1")).not.toBe("From another V8");
});

test("the CLI works where it can keep nothing", () => {
  const { crewboard, folder } = installed();
  writeFileSync(folder, "");

  expect(crewboard("task", "add", "Déjà vu")).toContain(": Déjà vu\n");
});
