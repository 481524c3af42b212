import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cliIn, cliProject } from "../support/cli.js";
import { git, makeRepository, writeFiles } from "../support/repository.js";
import { tempFolder } from "../support/temp.js";

const failures = ({ stdout }) => JSON.parse(stdout).flatMap(({ name, ok }) => (ok ? [] : [name]));

test("--help names every command, and --version is the package's", async () => {
  const crewboard = cliIn(tempFolder());
  const { code, stdout } = await crewboard("--help");
  expect(code).toBe(0);
  const commands = "run task demo status report log diff send approve reject answer interrupt pause resume stop init";
  for (const name of [...commands.split(" "), "doctor", "clean"])
    expect(stdout).toMatch(new RegExp(`^  ${name} `, "m"));
  expect((await crewboard("--version")).stdout.trim()).toBe(JSON.parse(readFileSync("package.json", "utf8")).version);
});

test("the manual names every option of run", async () => {
  const { stdout } = await cliIn(tempFolder())("run", "--help");
  const manual = readFileSync("docs/cli.md", "utf8");
  expect(stdout).toContain("--max-cost");
  expect(stdout.match(/--[a-z-]+/g).filter((flag) => !manual.includes(flag))).toEqual([]);
});

test("init proposes settings at the root, keeps those that are there, and leaves a broken file alone", async () => {
  const manifest = JSON.stringify({ scripts: { test: "vitest" } });
  const repository = makeRepository({ "package.json": manifest, "package-lock.json": "{}", "src/a.js": "" });
  const saved = () => readFileSync(join(repository, "crewboard.json"), "utf8");

  expect((await cliIn(join(repository, "src"))("init")).stdout).toContain("ANTHROPIC_API_KEY");
  expect(JSON.parse(saved())).toEqual({ setup: "npm ci", check: "npm test" });

  const crewboard = cliIn(repository, { OPENAI_API_KEY: "test-key-0123456789" });
  writeFiles(repository, { "crewboard.json": '\ufeff{\r\n"check": "make", "maxTime": "8h"\r\n}' });
  await crewboard.json("init");
  const model = expect.stringMatching(/^openai\//);
  expect(JSON.parse(saved())).toEqual({ check: "make", maxTime: "8h", setup: "npm ci", model });

  writeFiles(repository, { "crewboard.json": "{ broken" });
  expect((await crewboard("init")).code).toBe(2);
  expect(saved()).toBe("{ broken");
});

test.each(["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"])(
  "init picks a priced model for %s",
  async (key) => {
    const crewboard = cliIn(makeRepository(), { [key]: "test-key-0123456789" });
    await crewboard.json("init");
    const finding = (await crewboard.json("doctor", "--no-sandbox")).find(({ name }) => name === "model");
    expect(finding).toMatchObject({ ok: true, detail: expect.not.stringContaining("unknown") });
  },
);

test("a dry run tries set-up, the check and the plan, and changes nothing", async () => {
  const { repository, crewboard, run, requests } = await cliProject([{ subject: "First" }]);
  const refs = git(repository, "for-each-ref");

  const { code, stdout } = await crewboard(...run, "--dry-run", "--setup", "touch made", "--check", "test -e made");

  expect(code, stdout).toBe(0);
  expect(stdout).toMatch(/the plan adds 1.*touch made passed.*test -e made passed.*Ready to run/s);
  expect(requests).toEqual([]);
  expect(await crewboard.json("task", "list")).toEqual([]);
  expect(git(repository, "for-each-ref")).toBe(refs);
  expect(git(repository, "status", "--porcelain")).toBe("");
  expect(git(repository, "worktree", "list").split("\n")).toHaveLength(1);
});

test("doctor reports every fault that it can", async () => {
  const plans = {
    "loop.json": '[{"id":"a","subject":"A","blockedBy":["a"]}]',
    "role.json": '[{"subject":"A","agent":"x"}]',
  };
  const crewboard = cliIn(makeRepository(plans));
  const doctor = (...args) => crewboard("doctor", "--no-sandbox", "--json", ...args);

  const red = await doctor("--plan", "loop.json", "--check", "echo bro''ken; false");
  expect(red).toMatchObject({ code: 2, stdout: expect.stringContaining("broken") });
  expect(failures(red)).toEqual(["model", "graph", "check"]);
  expect(failures(await doctor("--check", "false", "--no-baseline"))).toEqual(["model"]);
  const unprepared = await doctor("--plan", "role.json", "--setup", "false", "--check", "true");
  expect(failures(unprepared)).toEqual(["model", "graph", "setup", "check"]);
  expect(failures(await cliIn(tempFolder())("doctor", "--json"))).toEqual(["git", "model"]);
});

test("doctor finds a missing key for a role's own model, and a missing outside agent, as a run does", async () => {
  const { crewboard, repository, run } = await cliProject([]);
  writeFiles(repository, {
    ".crewboard/agents/other.md": "---\nname: other\ndescription: Other\nmodel: openai/gpt-5\n---\n",
    ".crewboard/agents/far.md": "---\nname: far\ndescription: Far\ncommand: no-such-agent\n---\n",
  });
  for (const [agent, cause] of [
    ["other", "OPENAI_API_KEY"],
    ["far", "no-such-agent"],
  ]) {
    writeFiles(repository, { "plan.json": JSON.stringify([{ subject: "A", agent }]) });
    expect(await crewboard(...run, "--dry-run")).toMatchObject({ code: 2, stdout: expect.stringContaining(cause) });
    expect(await crewboard(...run)).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
  }
});
