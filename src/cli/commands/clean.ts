import type { Command } from "commander";
import { onTeam } from "../on-team.js";

export function register(program: Command): void {
  const clean = program.command("clean").description("remove worktrees that hold no unlanded work");
  clean.action(() =>
    onTeam(clean, async (team, { show }) => {
      const cleaned = await team.clean();
      const lines = [
        ...cleaned.removed.map((path) => `Removed ${path}`),
        ...cleaned.kept.map(({ path, reason }) => `Kept ${path}: ${reason}`),
      ];
      show(cleaned, () => (lines.length > 0 ? lines : ["Nothing to remove."]));
    }),
  );
}
