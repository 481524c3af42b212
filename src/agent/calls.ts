import { isDeepStrictEqual } from "node:util";
import type { ToolCall } from "../core/conversation.js";
import { headline } from "../core/text.js";
import { failure, type ToolResult } from "../core/tool.js";
import type { TurnOutcome } from "../core/turn.js";
import { MAY_HAVE_RUN, NEVER_STARTED, resultMessage } from "./history.js";
import type { Turn } from "./turn.js";

const FAILURES_BEFORE_WARNING = 3;
const WARNING = `This same call has failed ${FAILURES_BEFORE_WARNING} times in a row. Once more ends your turn as a failure, so try another way.`;

/** Gives each call of the last reply its result. */
export class CallRunner {
  #lastFailed: ToolCall | undefined;
  #failures = 0;
  /** Repeats within one reply count once: the model has not yet seen the first of them fail. */
  #counted = false;

  constructor(private readonly turn: Turn) {}

  /** Closes the calls that an earlier turn left open. Only the first batch of them can have been started. */
  closeUnanswered(): void {
    const { transcript } = this.turn;
    const started = this.#nextBatch().length;
    const results = transcript.history.unanswered.map((call, index) => ({
      message: resultMessage(call, index < started ? MAY_HAVE_RUN : NEVER_STARTED),
    }));
    transcript.append(...results);
  }

  /** Runs the open calls in order. Gives an outcome when one of them ends the turn. */
  async runUnanswered(): Promise<TurnOutcome | undefined> {
    const { transcript, signal } = this.turn;
    let outcome: TurnOutcome | undefined;
    this.#counted = false;
    for (let batch = this.#nextBatch(); batch.length > 0; batch = this.#nextBatch()) {
      const skip = outcome !== undefined || signal.aborted;
      const running = batch.map((call) => ({ call, pending: skip ? NEVER_STARTED : this.#run(call) }));
      for (const { call, pending } of running) {
        const result = await pending;
        const failures = skip || signal.aborted ? 0 : this.#countFailures(call, result);
        const text = failures === FAILURES_BEFORE_WARNING ? `${result.text}\n\n${WARNING}` : result.text;
        transcript.append({ id: result.inputId, message: resultMessage(call, { ...result, text }) });
        if (result.endsTurn) outcome = { kind: "yielded" };
        if (failures > FAILURES_BEFORE_WARNING) {
          const message = `The same ${call.name} call failed ${failures} times in a row: ${headline(result.text, 200)}`;
          outcome ??= { kind: "failed", cause: "looping", message };
        }
      }
    }
    return outcome;
  }

  /** The next open call, and those after it that may run beside it. */
  #nextBatch(): ToolCall[] {
    const calls = this.turn.transcript.history.unanswered;
    const serial = calls.findIndex((call) => !this.turn.job.parallelTools.includes(call.name));
    return serial < 0 ? calls : calls.slice(0, Math.max(serial, 1));
  }

  async #run(call: ToolCall): Promise<ToolResult> {
    const { host, workspace, signal } = this.turn;
    try {
      const answer = await host.callTool(call);
      if (!("cleared" in answer)) return answer;
      const result = signal.aborted ? NEVER_STARTED : await workspace.run(call);
      await host.reportTool(call.id, result);
      return result;
    } catch (error) {
      return failure(error);
    }
  }

  /** How many times in a row this very call has now failed. */
  #countFailures(call: ToolCall, { failed }: ToolResult): number {
    const isRepeat = this.#lastFailed?.name === call.name && isDeepStrictEqual(this.#lastFailed.input, call.input);
    if (failed && isRepeat && this.#counted) return 0;
    this.#counted = true;
    this.#lastFailed = failed ? call : undefined;
    this.#failures = failed ? 1 + (isRepeat ? this.#failures : 0) : 0;
    return this.#failures;
  }
}
