import type { Command } from "commander";
import { interruptible } from "../exit.js";
import { onTeam } from "../on-team.js";
import { transcriptLines } from "../render/transcript.js";

export function register(program: Command): void {
  const log = program
    .command("log <agent>")
    .description("show an agent's transcript")
    .option("-f, --follow", "keep showing it, until Ctrl-C");
  log.action((agent: string, { follow }: { follow?: boolean }) =>
    onTeam(log, (team, { show }) =>
      interruptible(async (signal) => {
        for await (const entry of team.transcript(agent, { follow: follow ? signal : undefined })) {
          if (signal.aborted) break;
          show(entry, () => transcriptLines(entry, agent));
        }
      }),
    ),
  );
}
