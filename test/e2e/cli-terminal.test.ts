import { execFileSync, spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { latch } from "../../src/testing.js";
import { CLI, cliProject } from "../support/cli.js";
import { doTask } from "../support/team.js";
import { tempFolder } from "../support/temp.js";

const hasTmux = spawnSync("tmux", ["-V"]).status === 0;
const WAIT = { timeout: 60_000 };

test.for([
  ["in colour", {}],
  ["under NO_COLOR", { NO_COLOR: "1" }],
])("a run's live display survives a resize, and leaves only the log and report, %s", async ([, extra], { skip }) => {
  skip(!hasTmux && !process.env.CI, "tmux is not installed");
  const held = latch();
  const { repository, crewboard, run } = await cliProject([{ id: "a", subject: "First" }], async (request) => {
    await held.wait();
    return doTask(request);
  });
  const socket = join(tempFolder(), "tmux");
  const env = { ...crewboard.env, ...extra };
  const tmux = (...args) => execFileSync("tmux", ["-u", "-S", socket, ...args], { env, encoding: "utf8" });
  const screen = (...flags) => tmux("capture-pane", "-p", "-J", "-S", "-", ...flags);
  const command = ["sh", "-c", '"$@"; echo "exit $?"; read _', "sh", process.execPath, CLI, ...run];
  tmux("new-session", "-d", "-x", "80", "-y", "24", "-c", repository, ...command);
  onTestFinished(() => void tmux("kill-server"));

  await expect.poll(screen, WAIT).toMatch(/mate-1 +a +\d+s +thinking *\n.*0 of 1 completed, 1 working/);
  tmux("resize-window", "-x", "24");
  await expect.poll(screen, WAIT).toContain("░ 0 of 1 com…");
  tmux("resize-window", "-x", "80");
  held.open();

  await expect.poll(screen, WAIT).toContain("exit 0");
  expect(screen()).toMatch(/landed +a .*Done: 1 of 1 completed/s);
  expect(screen()).not.toMatch(/thinking|░/);
  expect(screen("-e").includes("\x1b[32m")).toBe(!extra.NO_COLOR);
});
