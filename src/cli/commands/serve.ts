import type { Command } from "commander";
import { hasCode } from "../../core/errors.js";
import { createSession, readSettings } from "../../index.js";
import { contextOf, using } from "../context.js";
import { EXIT, interruptible } from "../exit.js";
import { onTeam } from "../on-team.js";
import { note } from "../output.js";
import { addRunOptions, sessionOptionsOf } from "../run-options.js";
import { number } from "../values.js";
import { watchSession } from "../watch-session.js";
import { openPage, type PageOptions, untilAborted, withPage } from "../web.js";

const BUSY = "The team already has a leader, so the page follows and steers that one.";
const NO_MODEL = "No model is set, so the page shows the team but starts no work. Pass --model to talk to the lead.";

export function register(program: Command): void {
  const command = program
    .command("serve")
    .summary("talk to the lead and watch the team in a browser")
    .description("Serves a session until Ctrl-C. With another leader running, or no model, it follows the team's log.")
    .option("--port <n>", "on 127.0.0.1 (default: a free one)", number);
  addRunOptions(command).action(async ({ port }: { port?: number }) => {
    const { show } = contextOf(command);
    const page: PageOptions = { port, announce: (url) => show({ type: "serving", url }, () => [url]) };
    const obstacle = await lead(command, page);
    if (obstacle) {
      note(obstacle);
      await onTeam(command, (team) =>
        interruptible((signal) => using(openPage({ team }, page), () => untilAborted(signal))),
      );
    }
    process.exitCode = EXIT.interrupted;
  });
}

/** Serves a session of its own until Ctrl-C, or gives the reason why it cannot have one. */
async function lead(command: Command, page: PageOptions): Promise<string | undefined> {
  const options = { ...sessionOptionsOf(command), attended: true };
  if (!options.model && !(await readSettings(options.cwd)).model) return NO_MODEL;
  try {
    await withPage(
      page,
      () => createSession(options),
      (open) => watchSession(open, contextOf(command).json, (_, signal) => untilAborted(signal)),
    );
    return undefined;
  } catch (error) {
    if (hasCode(error, "team_busy")) return BUSY;
    throw error;
  }
}
