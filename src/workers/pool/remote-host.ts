import type { Message, ModelResult, ToolCall } from "../../core/conversation.js";
import { CrewboardError } from "../../core/errors.js";
import type { ToolResult } from "../../core/tool.js";
import type { Clearance, Input, TurnHost } from "../../core/turn.js";
import type { Prefix, Question, ToLeader, ToThread, TurnTask } from "./wire.js";

/** The leader, as a turn on a thread sees it. */
export class RemoteHost implements TurnHost {
  readonly #cancel = new AbortController();
  readonly #waiting = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>();
  #questions = 0;
  #known: Prefix | undefined;
  #firstInput: Input[] | undefined;

  /** `nameOf` gives each history a name of its own, the same in every turn. */
  constructor(
    private readonly task: TurnTask,
    private readonly nameOf: (history: Message[]) => string,
  ) {
    this.#known = task.known;
    this.#firstInput = task.input;
    task.busy[0] = 1;
    if (task.aborted) this.#cancel.abort();
    task.port.on("message", (message: ToThread) => this.#hear(message));
  }

  get signal(): AbortSignal {
    return this.#cancel.signal;
  }

  async takeInput(): Promise<Input[]> {
    const first = this.#firstInput;
    this.#firstInput = undefined;
    return first ?? this.#ask({ method: "takeInput" });
  }

  callModel(messages: Message[], purpose: "step" | "summary"): Promise<ModelResult> {
    const history = this.nameOf(messages);
    const after = this.#known?.history === history ? this.#known : { history, length: 0 };
    this.#known = { history, length: messages.length };
    return this.#ask({ method: "callModel", after, messages: messages.slice(after.length), purpose });
  }

  callTool(call: ToolCall): Promise<ToolResult | Clearance> {
    return this.#ask({ method: "callTool", call });
  }

  /** Needs no round trip: the leader deals with a report before the next question. */
  async reportTool(callId: string, result: ToolResult): Promise<void> {
    this.#post({ type: "report", callId, result });
  }

  briefing(): Promise<string> {
    return this.#ask({ method: "briefing" });
  }

  #ask<Answer>(question: Question): Promise<Answer> {
    return new Promise((resolve, reject) => {
      const id = this.#questions++;
      this.#waiting.set(id, { resolve, reject });
      this.#post({ type: "ask", id, question });
      this.task.busy[0] = 0;
    });
  }

  #hear(message: ToThread): void {
    if (message.type === "ping") this.#post({ type: "pong" });
    else if (message.type === "cancel") this.#cancel.abort();
    else {
      this.task.busy[0] = 1;
      const waiter = this.#waiting.get(message.id);
      this.#waiting.delete(message.id);
      if (message.type === "answer") waiter?.resolve(message.value);
      else waiter?.reject(new CrewboardError(message.code, message.message));
    }
  }

  #post(message: ToLeader): void {
    this.task.port.postMessage(message);
  }
}
