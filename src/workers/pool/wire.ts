import type { MessagePort } from "node:worker_threads";
import type { Resumption } from "../../agent/turn.js";
import type { Message, ToolCall } from "../../core/conversation.js";
import type { ErrorCode } from "../../core/errors.js";
import type { ToolResult } from "../../core/tool.js";
import type { Input, TurnJob } from "../../core/turn.js";

/** The start of a history that the leader has a copy of. A history only grows, so those messages need not cross again. */
export interface Prefix {
  history: string;
  length: number;
}

/** The piscina job. Its result is the `TurnOutcome`. */
export interface TurnTask {
  job: TurnJob;
  port: MessagePort;
  aborted: boolean;
  resumption: Resumption | undefined;
  known: Prefix | undefined;
  /** The answer to its first `takeInput`, which saves a trip to the leader. */
  input: Input[] | undefined;
  /** Shared memory: 1 while the turn works on its thread, 0 while it waits for the leader. */
  busy: Uint8Array;
}

export type Question =
  | { method: "takeInput" }
  | { method: "callModel"; after: Prefix; messages: Message[]; purpose: "step" | "summary" }
  | { method: "callTool"; call: ToolCall }
  | { method: "briefing" };

export type ToLeader =
  | { type: "ask"; id: number; question: Question }
  | { type: "report"; callId: string; result: ToolResult }
  | { type: "pong" };

export type ToThread =
  | { type: "answer"; id: number; value: unknown }
  /** An `Error` would lose its class and code on the way. */
  | { type: "error"; id: number; code: ErrorCode; message: string }
  | { type: "cancel" }
  | { type: "ping" };
