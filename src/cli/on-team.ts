import type { Command } from "commander";
import { openTeam, type Team } from "../index.js";
import { type Context, contextOf } from "./context.js";

export async function onTeam(command: Command, work: (team: Team, context: Context) => Promise<void>): Promise<void> {
  const context = contextOf(command);
  await work(await openTeam(context.place), context);
}
