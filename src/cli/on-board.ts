import type { Command } from "commander";
import { type Board, openTeamBoard } from "../index.js";
import { type Context, contextOf, using } from "./context.js";

export function onBoard(command: Command, work: (board: Board, context: Context) => Promise<void>): Promise<void> {
  const context = contextOf(command);
  return using(openTeamBoard(context.place), (board) => work(board, context));
}
