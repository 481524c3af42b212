import type { Command } from "commander";
import { onTeam } from "../on-team.js";
import { note } from "../output.js";
import { harmless, type Line, type Style, styled } from "../render/line.js";

const STYLES: Record<string, Style> = { "+": "green", "-": "red", "@": "cyan", d: "bold" };

export function register(program: Command): void {
  const diff = program.command("diff <id>").description("show a task's landed commit or saved work");
  diff.action((id: string) =>
    onTeam(diff, async (team, { show, json }) => {
      const patch = await team.diff(id);
      if (patch === "" && !json) note(`Task ${id} has no landed commit and no saved work.`);
      // A file or a pipe gets the patch unchanged, so that `git apply` takes it.
      else if (!json && !process.stdout.isTTY) process.stdout.write(patch);
      else show({ id, patch }, () => harmless(patch).trimEnd().split("\n").map(colored));
    }),
  );
}

function colored(row: string): Line {
  const style = STYLES[row.charAt(0)];
  return style ? [styled(style, row)] : row;
}
