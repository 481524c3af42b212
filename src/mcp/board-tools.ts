import * as z from "zod";
import type { Board } from "../board/board.js";
import type { Command } from "../core/commands.js";
import { CrewboardError } from "../core/errors.js";
import { Name } from "../core/ids.js";
import { type Task, TaskFields, TaskId, TaskStatus } from "../core/task.js";
import type { Tool, ToolResult } from "../core/tool.js";

const PAGE = 200;

export type BoardTool = Tool<unknown, void>;

/** What the tools need of a team, beside its board. */
export interface BoardTeam {
  readonly name: string;
  finish(id: string, options: { token: string; ref?: string; summary?: string }): Promise<Task>;
  command(command: Extract<Command, { type: "send" }>): Promise<void>;
}

const id = TaskId.describe("The task's id");
const token = z.string().describe("From claim");
const as = Name.describe("Your name; keep to one");

/** The `task` commands and `send`, for an agent that is no part of the team. None of them decides a request. */
export function boardTools(board: Board, team: BoardTeam): BoardTool[] {
  return [...planningTools(board), ...claimingTools(board, team), sendTool(team)];
}

function planningTools(board: Board): BoardTool[] {
  return [
    tool(
      "add",
      "Adds tasks, all or none. They may block each other. A running team takes them up by itself.",
      { tasks: z.array(z.strictObject({ id: TaskId.optional(), ...TaskFields.shape })).min(1) },
      async ({ tasks }) => json((await board.add(tasks)).map(brief)),
    ),
    tool(
      "list",
      `Lists tasks in brief, ${PAGE} at a time.`,
      {
        ready: z.boolean().optional().describe("Only those that can start now, most urgent first"),
        status: TaskStatus.optional(),
        offset: z.int().min(0).default(0).describe("How many to skip"),
      },
      async ({ ready, status, offset }) => {
        const tasks = (await (ready ? board.ready() : board.list())).filter((it) => !status || it.status === status);
        return json({ total: tasks.length, tasks: tasks.slice(offset, offset + PAGE).map(brief) });
      },
    ),
    tool("show", "Shows all of one task, with its summary once it is completed.", { id }, async ({ id }) =>
      json(withoutToken(await board.get(id))),
    ),
    tool(
      "update",
      "Changes a task's fields or links. A held task that gains an unfinished blocker goes back to pending.",
      {
        id,
        ...TaskFields.partial().shape,
        addBlockedBy: z.array(TaskId).optional(),
        removeBlockedBy: z.array(TaskId).optional(),
      },
      async ({ id, ...patch }) => json(withoutToken(await board.update(id, patch))),
    ),
  ];
}

function claimingTools(board: Board, team: BoardTeam): BoardTool[] {
  return [
    tool(
      "claim",
      `Takes a task, or without an id the most urgent one that is ready, and gives it with its token. Do the work on \
a branch of your own, cut from crewboard/${team.name} if that exists. Commit it, then call finish.`,
      { as, id: id.optional() },
      async ({ as, id }) => {
        const claim = await board.claim(as, { id });
        if (!claim) throw new CrewboardError("nothing_ready", "No task is ready. list shows what each waits for.");
        return json(claim.task);
      },
    ),
    tool(
      "finish",
      `Merges your commit onto the team's branch if the team's check passes there, which can take minutes. After a \
conflict or a red check you get the task back with the setback and a new token: mend the work and call this again.`,
      {
        id,
        token,
        ref: z.string().optional().describe("The commit or branch that holds the work"),
        noChanges: z.boolean().optional().describe("In place of ref, for a task that needed no change"),
        summary: z.string().optional().describe("What those who build on this task need to know"),
      },
      async ({ id, noChanges = false, ...options }) => {
        if (noChanges !== (options.ref === undefined)) {
          throw new CrewboardError("invalid_input", "Give either ref, which holds the work, or noChanges.");
        }
        const task = await team.finish(id, options);
        return { ...json(task), failed: task.status !== "completed" };
      },
    ),
    tool("release", "Gives a claimed task back, for somebody else to do.", { id, token }, async ({ id, token }) =>
      json(await board.release({ task: { id }, token })),
    ),
  ];
}

function sendTool(team: BoardTeam): BoardTool {
  return tool(
    "send",
    "Sends a message to the team. If it is not running, the message waits for its next run. No reply comes back here.",
    { as, to: z.string().min(1).describe("A teammate's name, lead, or * for all"), message: z.string().min(1) },
    async ({ as, to, message }) => {
      // No agent's name has a colon, so the sender cannot pass for one, or for the user.
      await team.command({ type: "send", from: `mcp:${as}`, to, text: message });
      return { text: "Sent." };
    },
  );
}

function tool<Shape extends z.ZodRawShape>(
  name: string,
  description: string,
  shape: Shape,
  run: (input: z.output<z.ZodObject<Shape, z.core.$strict>>) => Promise<ToolResult>,
): BoardTool {
  return { name, description, input: z.strictObject(shape), run };
}

function json(value: unknown): ToolResult {
  return { text: JSON.stringify(value) };
}

function brief({ id, subject, status, owner, priority, blockedBy }: Task): Partial<Task> {
  return { id, subject, status, owner, priority, blockedBy };
}

/** A token is for the one who claimed. */
function withoutToken({ token: _, ...task }: Task): Task {
  return task;
}
