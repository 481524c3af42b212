import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { readTranscript } from "../../src/agent/transcript.js";
import { NO_SPEND } from "../../src/core/spend.js";
import { FILE_TOOLS } from "../../src/tools/files.js";
import { ThreadRunner } from "../../src/workers/pool/thread-runner.js";
import { writeFiles } from "./repository.js";
import { tempFolder } from "./temp.js";

let callCount = 0;

export function call(name, input = {}) {
  return { type: "tool-call", id: `call-${callCount++}`, name, input };
}

/** A model's answer, from texts and calls. */
export function reply(...parts) {
  const asPart = (part) => (typeof part === "string" ? { type: "text", text: part } : part);
  return { reply: { parts: parts.map(asPart), cutShort: false, spend: NO_SPEND } };
}

export function makeRunner(options = {}) {
  const runner = new ThreadRunner({ threads: 1, ...options });
  onTestFinished(() => runner.close());
  return runner;
}

/** An agent with folders of its own, and a host that plays the leader and records what it is asked. */
export class FakeAgent {
  inbox = [];
  /** Answers to the next steps: results, or functions of the messages. */
  script = [];
  tools = {};
  summarise = () => reply("SUMMARY");
  requests = [];
  summaries = [];
  calls = [];
  reports = [];
  abort = new AbortController();

  constructor(runner, { files = {}, window = 100_000 } = {}) {
    this.runner = runner;
    this.folder = tempFolder();
    const [root, scratch, transcript] = ["work", "scratch", "transcript"].map((name) => join(this.folder, name));
    for (const folder of [root, scratch]) mkdirSync(folder);
    writeFiles(root, files);
    this.job = { agent: "ann", root, scratch, transcript, window, parallelTools: ["Agent"] };
  }

  /** Runs a turn on this input, with these answers from the model. */
  turn(input, script = [reply("Done")], job = {}) {
    this.inbox.push(...[input ?? []].flat().map((one) => (typeof one === "string" ? { text: one } : one)));
    this.script = [...script];
    this.abort = new AbortController();
    return this.runner.run({ ...this.job, ...job }, this, this.abort.signal);
  }

  /** Makes one call in a turn of its own, and gives the result that the model saw. */
  async use(name, input) {
    await this.turn("Go on", [reply(call(name, input)), reply("Done")]);
    return this.requests.at(-1).at(-1).text;
  }

  story() {
    return [...readTranscript(this.job.transcript)].map(({ message }) => message);
  }

  results() {
    return this.story().flatMap((message) => (message.role === "tool" ? [message.text] : []));
  }

  async takeInput() {
    return this.inbox.splice(0);
  }

  async callModel(messages, purpose) {
    // As the real host does: the question can cross the cancel on its way.
    if (this.abort.signal.aborted) return { fault: { kind: "aborted", message: "Interrupted" } };
    (purpose === "step" ? this.requests : this.summaries).push(messages);
    const answer = purpose === "step" ? this.script.shift() : this.summarise;
    if (!answer) throw new Error("The script has run out");
    return typeof answer === "function" ? answer(messages) : answer;
  }

  async callTool(made) {
    this.calls.push(made);
    if (FILE_TOOLS.some(({ name }) => name === made.name)) return { cleared: true };
    return this.tools[made.name]?.(made.input) ?? { text: "ok" };
  }

  async reportTool(callId, result) {
    this.reports.push({ callId, ...result });
  }

  async briefing() {
    return "BRIEFING";
  }
}
