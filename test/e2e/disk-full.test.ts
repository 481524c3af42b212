import { execFile, spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, onTestFinished, test } from "vitest";
import { openTeam, openTeamBoard } from "../../src/index.js";
import { call } from "../../src/testing.js";
import { CLI, cliProject } from "../support/cli.js";
import { commitFiles, git } from "../support/repository.js";
import { BRANCH, doTask, inOrder, startTeam, submit, tasks, write } from "../support/team.js";
import { tempFolder } from "../support/temp.js";

/** A real file system of 16 MB. Mounting takes a privilege, so without it the last test here stands in. */
function smallDisk(context) {
  const folder = tempFolder();
  if (spawnSync("mount", ["-t", "tmpfs", "-o", "size=16m", "tmpfs", folder]).status !== 0) {
    if (process.env.CI) throw new Error("CI must have the right to mount a tmpfs");
    context.skip("needs the right to mount a tmpfs");
  }
  onTestFinished(() => void spawnSync("umount", ["-l", folder]));
  const [cwd, ballast] = [join(folder, "project"), join(folder, "ballast")];
  mkdirSync(cwd);
  git(cwd, "init", "-b", "main");
  commitFiles(cwd, { "README.md": "# Sample\n" });
  return {
    cwd,
    env: { ...process.env, XDG_STATE_HOME: folder },
    fill: () => expect(() => writeFileSync(ballast, Buffer.alloc(17 << 20), { flag: "a" })).toThrow("ENOSPC"),
    free: () => rmSync(ballast, { force: true }),
  };
}

const FULL = /disk space|No space left/;
const changed = (change) => (event) => event.change === change;
const started = (type, name) => (event) => event.type === type && [event.tool, event.kind].includes(name);

const MOMENTS = {
  "the baseline": started("command_started", "baseline"),
  "the plan is loaded": changed("added"),
  "a claim": changed("started"),
  "a reply": (event) => event.type === "model_called",
  "a Write": started("tool_started", "Write"),
  "a submission": started("tool_started", "TaskUpdate"),
  "the merge": changed("submitted"),
  "the check": started("command_started", "check"),
  "the move of the branch": started("command_finished", "check"),
  "the next task": changed("completed"),
};

function fillAt(moment, session, fill) {
  session.on("event", function listener(event) {
    if (!MOMENTS[moment](event)) return;
    session.off("event", listener);
    fill();
  });
}

/** Writes its file, again if that failed, then hands it in. */
function patient({ taskId, step, messages }) {
  const written = messages.some(
    ({ name, failed, text }) => name === "Write" && !failed && text.includes(`${taskId}.txt`),
  );
  return step > 0 && written ? submit(taskId) : write(`${taskId}.txt`, `${taskId}\n`);
}

describe("disk-full", () => {
  const check = "echo built > build.log";

  test.for(Object.keys(MOMENTS))(
    "at %s: the run stops with the cause, and the next finishes",
    async (moment, context) => {
      const { cwd, env, fill, free } = smallDisk(context);
      const first = await startTeam(patient, { cwd, env, check, attempts: 1 });
      fillAt(moment, first.session, fill);
      const ending = await first.run("a", "b:a").catch(({ message }) => ({ outcome: "stopped", reason: message }));
      expect(ending).toMatchObject({ outcome: "stopped", reason: expect.stringMatching(FULL) });
      await first.session.close();

      free();
      const report = await (await startTeam(patient, { cwd, env, check, attempts: 1 })).run("a", "b:a");
      expect(report).toMatchObject({ outcome: "done", rescued: [], tasks: [{ attempts: 1 }, { attempts: 1 }] });
      expect(git(cwd, "log", "--format=%s", "--name-only", `main..${BRANCH}`)).toBe("Task b\n\nb.txt\nTask a\n\na.txt");
      git(cwd, "fsck", "--full");
    },
  );

  test.for(Object.keys(MOMENTS).slice(4, 8))(
    "of worktrees alone, at %s: no task is blamed",
    async (moment, context) => {
      const { env, fill, free } = smallDisk(context);
      const { session, run } = await startTeam(patient, { env, check, attempts: 1 });
      fillAt(moment, session, fill);
      expect(await run("a", "b:a")).toMatchObject({ outcome: "stopped", reason: expect.stringMatching(FULL) });
      free();
      expect((await run("a", "b:a")).outcome).toBe("done");
    },
  );

  test("an answer, a message or a task that cannot be stored is refused, and can be given again", async (context) => {
    const { cwd, env, fill, free } = smallDisk(context);
    const told = join(tempFolder(), "told");
    const script = inOrder(call("AskUser", { question: "Which?" }), doTask);
    const notify = `echo "$CREWBOARD_MESSAGE" >> ${told}`;
    const { session, run, model, until } = await startTeam(script, { cwd, env, attended: true, notify });
    const running = run("a");
    const { id } = (await until(({ type }) => type === "request_opened")).request;
    const [team, board] = [await openTeam({ cwd, env }), await openTeamBoard({ cwd, env })];
    onTestFinished(() => board.close());
    fill();
    await expect(team.command({ type: "answer", id, text: "Lost answer" })).rejects.toThrow(FULL);
    expect(await running).toMatchObject({ outcome: "stopped", requests: [{ id }] });
    await expect(team.command({ type: "send", to: "mate-1", text: "Lost mail ".repeat(1000) })).rejects.toThrow(FULL);
    await expect(board.add(tasks("lost"))).rejects.toThrow(FULL);
    await session.close();
    expect(readFileSync(told, "utf8")).toMatch(FULL);

    free();
    await team.command({ type: "answer", id, text: "The left one" });
    const next = await startTeam(script, { cwd, env, model });
    expect((await next.run("a")).tasks).toMatchObject([{ id: "a", status: "completed" }]);
    expect(model.requests.at(-1).text).toContain("The left one");
    expect(model.requests.at(-1).text).not.toContain("Lost");
  });

  test("under a limit on the size of files, the CLI exits 3 with the cause, and finishes without it", async () => {
    const script = inOrder(["Thinking aloud. ".repeat(10_000), ...doTask({ taskId: "a" })], doTask);
    const { repository, crewboard, run } = await cliProject(tasks("a"), script);
    const words = ["-c", 'ulimit -f 100; exec "$@"', "-", process.execPath, CLI, ...run];
    const limited = promisify(execFile)("bash", words, { cwd: repository, env: crewboard.env });
    await expect(limited).rejects.toMatchObject({ code: 3, stdout: expect.stringContaining("Could not write") });
    expect((await crewboard(...run)).code).toBe(0);
    expect(await crewboard.json("task", "show", "a")).toMatchObject({ status: "completed", attempts: 1 });
  });
});
