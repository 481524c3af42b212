import type { Command } from "commander";
import { openTeam, type Team } from "../index.js";
import { type Context, contextOf, using } from "./context.js";

export function onTeam(command: Command, work: (team: Team, context: Context) => Promise<void>): Promise<void> {
  const context = contextOf(command);
  return using(openTeam(context.place), (team) => work(team, context));
}
