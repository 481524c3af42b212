import { cpSync, readdirSync, renameSync } from "node:fs";
import { expect, test } from "vitest";
import { diagnose, openTeamBoard } from "../../src/index.js";
import { commitFiles, git } from "../support/repository.js";
import { BRANCH, doTask, inOrder, startTeam, submit, tasks, write } from "../support/team.js";

/** Lands a and b, lets the user `take` them, deletes the branch, and opens the next session. */
async function afterDeletion(take) {
  const { cwd, env, run, session } = await startTeam(doTask);
  await run("a", "b:a");
  await session.close();
  const tip = git(cwd, "rev-parse", BRANCH);
  take(cwd);
  git(cwd, "branch", "-D", BRANCH);
  return { ...(await startTeam(doTask, { cwd, env })), tip };
}

test("no run builds on, or calls done, work that was deleted with the team's branch", async () => {
  const { cwd, env, model, run, session, tip, landedFiles } = await afterDeletion(() => {});
  const restore = `git branch ${BRANCH} ${tip.slice(0, 12)}`;
  await expect(run("a", "b:a")).rejects.toThrow(restore);
  await expect(run("c:b")).rejects.toThrow(restore);
  await expect(session.run({ plan: [{ subject: "Task a" }] })).rejects.toThrow(restore);
  const findings = await diagnose({ cwd, env, model, sandbox: false, plan: tasks("c:b") });
  expect(findings.filter(({ ok }) => !ok)).toMatchObject([{ name: "graph", detail: expect.stringContaining(restore) }]);
  expect(model.requests).toEqual([]);

  git(cwd, ...restore.split(" ").slice(1));
  await run("c:b");
  expect(landedFiles()).toEqual(expect.arrayContaining(["a.txt", "b.txt", "c.txt"]));
});

test("a plan that needs nothing of a deleted branch runs", async () => {
  expect((await (await afterDeletion(() => {})).run("c")).outcome).toBe("done");
});

test.each([["--ff-only"], ["--squash"]])(
  "a run goes on from a branch that was merged with %s and deleted",
  async (how) => {
    const { run, landedFiles } = await afterDeletion((cwd) => {
      git(cwd, "merge", how, BRANCH);
      commitFiles(cwd, { "mine.txt": "mine\n" });
      commitFiles(cwd, { "a.txt": "edited\n" });
    });
    expect((await run("c:b")).outcome).toBe("done");
    expect(landedFiles()).toEqual(expect.arrayContaining(["b.txt", "c.txt", "mine.txt"]));
  },
);

test("work in progress follows a repository that is moved, and not a copy of it", async () => {
  const stop = new AbortController();
  const interrupt = () => new Promise(() => stop.abort());
  const { cwd, env, session } = await startTeam(inOrder(write("half.txt", "half"), interrupt));
  expect((await session.run({ plan: tasks("a"), signal: stop.signal })).outcome).toBe("interrupted");
  await session.close();
  cpSync(cwd, `${cwd}-copy`, { recursive: true });
  await (await startTeam(doTask, { cwd: `${cwd}-copy`, env })).session.close();
  renameSync(cwd, `${cwd}-moved`);

  const moved = await startTeam(() => submit("a"), { cwd: `${cwd}-moved`, env });
  await moved.run("a");
  await moved.session.close();
  expect(moved.landed("half.txt")).toBe("half");
  expect(git(moved.cwd, "worktree", "list").split("\n")).toHaveLength(1);
  expect(readdirSync(`${env.XDG_STATE_HOME}/crewboard/worktrees`)).toEqual([]);
});

test("a report offers no branch that is gone, and calls no board done that has new tasks", async () => {
  const { cwd, env, run, session } = await afterDeletion((cwd) => git(cwd, "merge", BRANCH));
  expect(await run("a", "b:a")).toMatchObject({ outcome: "done", branch: undefined });
  await session.close();
  const board = await openTeamBoard({ cwd, env });
  await board.add(tasks("c"));
  await board.close();
  expect((await session.team.report()).outcome).toBe("unfinished");
});
