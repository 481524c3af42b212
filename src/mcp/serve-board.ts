import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import type { Board } from "../board/board.js";
import { CrewboardError } from "../core/errors.js";
import { parse } from "../core/parse.js";
import { listOf } from "../core/text.js";
import { resultOf, type ToolResult } from "../core/tool.js";
import { type BoardTeam, boardTools } from "./board-tools.js";
import { BOARD_SERVER } from "./servers.js";
import { toolServer } from "./tool-server.js";

const INSTRUCTIONS = `A task board that you share with a team of coding agents. To work on it: claim a task, commit the \
work to git, then finish it. A task is completed only once its work has landed on the team's branch.`;

/** Serves the board on stdin and stdout, until the client leaves. */
export async function serveBoard(board: Board, team: BoardTeam): Promise<void> {
  const tools = boardTools(board, team);
  async function call(name: string, input: unknown): Promise<ToolResult> {
    const tool = tools.find((candidate) => candidate.name === name);
    if (tool) return resultOf(() => tool.run(parse(tool.input, input, `Bad arguments for ${name}`)));
    const valid = listOf(tools.map((each) => each.name));
    throw new CrewboardError("tool_unknown", `There is no tool named "${name}". Valid: ${valid}.`);
  }

  const server = toolServer({ name: BOARD_SERVER, tools, call, instructions: INSTRUCTIONS });
  const left = new Promise<void>((resolve) => {
    server.onclose = resolve;
  });
  await server.connect(new StdioServerTransport());
  await left;
}
