import { randomUUID } from "node:crypto";
import { runTurn } from "../../agent/loop.js";
import { Transcript } from "../../agent/transcript.js";
import type { Message } from "../../core/conversation.js";
import { hasCode, messageOf } from "../../core/errors.js";
import { Recent } from "../../core/recent.js";
import type { TurnOutcome } from "../../core/turn.js";
import { openWorkspace } from "../../tools/files.js";
import { RemoteHost } from "./remote-host.js";
import type { TurnTask } from "./wire.js";

/** Runs turns on one thread, and keeps their transcripts in memory so that an agent's next turn reads nothing. */
class TurnThread {
  readonly #transcripts = new Recent<Transcript>();
  readonly #names = new WeakMap<Message[], string>();

  async run(task: TurnTask): Promise<TurnOutcome> {
    const { job, resumption } = task;
    const host = new RemoteHost(task, (history) => this.#nameOf(history));
    const { signal } = host;
    let transcript: Transcript | undefined;
    try {
      const recent = this.#transcripts.take(job.transcript);
      transcript = recent?.isCurrent() ? recent : new Transcript(job.transcript);
      const workspace = openWorkspace(job, transcript, signal);
      const outcome = await runTurn({ job, host, transcript, workspace, signal, resumption });
      // Not after an error: memory may then be ahead of the disk.
      this.#transcripts.put(job.transcript, transcript);
      return outcome;
    } catch (error) {
      const isStorage = !transcript || hasCode(error, "write_failed", "format_too_new");
      return { kind: "failed", cause: isStorage ? "storage" : "crashed", message: messageOf(error) };
    } finally {
      transcript?.close();
    }
  }

  #nameOf(history: Message[]): string {
    const name = this.#names.get(history) ?? randomUUID();
    this.#names.set(history, name);
    return name;
  }
}

const thread = new TurnThread();

/** The entry that piscina calls. */
export default function run(task: TurnTask): Promise<TurnOutcome> {
  return thread.run(task);
}
