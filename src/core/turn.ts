import type { Message, ModelFault, ModelResult, ToolCall } from "./conversation.js";
import type { ToolResult } from "./tool.js";

/** Something for an agent to read. */
export interface Input {
  /** Input with an id that the transcript already holds is dropped, so delivering it twice is safe. */
  id?: string;
  text: string;
  /** Marks the start of new work. A long history is replaced by this text before the input is added. */
  recap?: string;
}

/** One stretch of an agent's work, as plain data that can cross threads. */
export interface TurnJob {
  agent: string;
  /** The folder of the agent's transcript. */
  transcript: string;
  /** Starts a new history: empty, or a copy of the one in the folder `forkOf`. Otherwise the last one goes on. */
  restart?: { forkOf?: string };
  root: string;
  scratch: string;
  /** Tokens left for messages once the system prompt and tool list are counted. */
  window: number;
  /** Provider keys, which are masked in what the agent reads from files. */
  secrets?: string[];
  /** Consecutive calls of these tools in one reply run at the same time. */
  parallelTools: string[];
}

/** The gate's answer to a call of a tool that runs on the agent's own thread. */
export interface Clearance {
  cleared: true;
}

/** All that a turn may ask of the leader. */
export interface TurnHost {
  /** What has arrived for the agent. Asked before every model call. */
  takeInput(): Promise<Input[]>;
  /** The leader adds the system prompt and tools. A `summary` call is not shown as the agent's speech. */
  callModel(messages: Message[], purpose: "step" | "summary"): Promise<ModelResult>;
  callTool(call: ToolCall): Promise<ToolResult | Clearance>;
  /** Says how a cleared call went. */
  reportTool(callId: string, result: ToolResult): Promise<void>;
  /** The agent's name, task, plan and roster from runtime state, to restate after compaction. */
  briefing(): Promise<string>;
}

export type TurnOutcome =
  /** The model replied without calling a tool. */
  | { kind: "finished"; text: string }
  /** A tool ended the turn. */
  | { kind: "yielded" }
  | { kind: "interrupted" }
  | { kind: "fault"; fault: ModelFault }
  /** The turn cannot go on: it repeats a failing call, or its transcript cannot be written. */
  | { kind: "failed"; cause: "looping" | "storage" | "crashed"; message: string };

export const INTERRUPTED: TurnOutcome = { kind: "interrupted" };

/** A way to run turns. It never rejects: whatever happens is an outcome. */
export interface TurnRunner {
  run(job: TurnJob, host: TurnHost, signal: AbortSignal): Promise<TurnOutcome>;
  /** Frees what it keeps for an agent that has stopped. */
  release?(agent: string): Promise<void>;
  close(): Promise<void>;
}
