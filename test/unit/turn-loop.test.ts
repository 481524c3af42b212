import { existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { deliveredIds, Transcript } from "../../src/agent/transcript.js";
import { CrewboardError } from "../../src/core/errors.js";
import { call, FakeAgent, makeRunner, reply } from "../support/turns.js";

const texts = (messages) => messages.map((message) => message.text ?? message.role);
const cutShort = (...parts) => ({ reply: { ...reply(...parts).reply, cutShort: true } });

test("calls run in order, and input that arrives meanwhile is in the next request", async () => {
  const ann = new FakeAgent(makeRunner());
  ann.tools.Bash = ({ n }) => {
    ann.inbox.push({ text: `mail ${n}` });
    return { text: `ran ${n}` };
  };
  const outcome = await ann.turn("Start", [reply(call("Bash", { n: 1 }), call("Bash", { n: 2 })), reply("All done")]);
  expect(outcome).toEqual({ kind: "finished", text: "All done" });
  expect(texts(ann.requests[1])).toEqual(["Start", "assistant", "ran 1", "ran 2", "mail 1", "mail 2"]);
  expect(ann.story().slice(0, -1)).toEqual(ann.requests[1]);
});

test("neighbouring parallel calls overlap, and their results keep the order of the calls", async () => {
  const ann = new FakeAgent(makeRunner());
  const second = new Promise((resolve) => {
    ann.tools.Agent = async ({ n }) => {
      if (n === 1) await second;
      else setImmediate(resolve);
      return { text: `child ${n}` };
    };
  });
  ann.tools.Bash = () => ({ text: `after ${ann.results().length}` });
  await ann.turn("Start", [reply(call("Agent", { n: 1 }), call("Agent", { n: 2 }), call("Bash")), reply("Done")]);
  expect(ann.results()).toEqual(["child 1", "child 2", "after 2"]);
});

test("input delivered twice is read once, and no new input means no model call", async () => {
  const ann = new FakeAgent(makeRunner());
  const mail = { id: "m1", text: "Hello" };
  await ann.turn([mail, mail], [reply("Hi")]);
  expect(await ann.turn(mail)).toEqual({ kind: "finished", text: "Hi" });
  expect(ann.requests.map(texts)).toEqual([["Hello"]]);
  expect(deliveredIds(ann.job.transcript)).toEqual(new Set(["m1"]));
});

test("a tool that ends the turn leaves the later calls unstarted", async () => {
  const ann = new FakeAgent(makeRunner());
  ann.tools.Submit = () => ({ text: "Submitted", endsTurn: true });
  expect(await ann.turn("Start", [reply(call("Submit"), call("Bash"))])).toEqual({ kind: "yielded" });
  expect(ann.calls).toHaveLength(1);
  expect(ann.results()).toEqual(["Submitted", expect.stringContaining("never started")]);
});

test("a reply that was cut short runs nothing and is no final answer", async () => {
  const ann = new FakeAgent(makeRunner());
  const outcome = await ann.turn("Start", [cutShort(call("Bash")), cutShort("Half a"), reply("Whole")]);
  expect(outcome).toEqual({ kind: "finished", text: "Whole" });
  expect(ann.calls).toEqual([]);
  expect(ann.requests.slice(1).map((request) => request.at(-1))).toMatchObject([
    { role: "tool", failed: true, text: expect.stringContaining("cut off") },
    { role: "user", text: expect.stringContaining("cut off") },
  ]);
});

test("the third identical failure warns and the fourth ends the turn; another call starts the count again", async () => {
  const ann = new FakeAgent(makeRunner());
  ann.tools.Bash = () => ({ text: "No", failed: true });
  const script = [..."aabaaaaa"].map((command) => reply(call("Bash", { command })));
  expect(await ann.turn("Start", script)).toMatchObject({ kind: "failed", cause: "looping" });
  expect(ann.results().map((text) => text.includes("3 times in a row"))).toEqual([0, 0, 0, 0, 0, 1, 0].map(Boolean));
});

test("an abort answers every call, and the agent can go on", async () => {
  const ann = new FakeAgent(makeRunner());
  ann.tools.Bash = () => {
    ann.inbox.push({ text: "Later" });
    ann.abort.abort();
    return { text: "Stopped", failed: true };
  };
  const write = call("Write", { file_path: "a", content: "" });
  expect(await ann.turn("Start", [reply(call("Bash"), write)])).toEqual({ kind: "interrupted" });
  expect(ann.results()).toEqual(["Stopped", expect.stringContaining("never started")]);
  expect(existsSync(join(ann.job.root, "a"))).toBe(false);
  await ann.turn(undefined);
  expect(ann.requests.at(-1).at(-1).text).toBe("Later");
});

test("input taken at the moment of an abort is kept", async () => {
  const ann = new FakeAgent(makeRunner());
  ann.takeInput = async () => {
    ann.abort.abort();
    return [{ text: "Just in time" }];
  };
  expect(await ann.turn(undefined)).toEqual({ kind: "interrupted" });
  expect(texts(ann.story())).toEqual(["Just in time"]);
  expect(ann.requests).toEqual([]);
});

test("calls that a dead process left open are closed, never run", async () => {
  const ann = new FakeAgent(makeRunner());
  const transcript = new Transcript(ann.job.transcript);
  transcript.append({ message: { role: "assistant", parts: [call("Agent"), call("Agent"), call("Bash")] } });
  transcript.close();
  await ann.turn(undefined);
  expect(ann.calls).toEqual([]);
  expect(ann.results().map((text) => /may have had effects|never started/.exec(text)[0])).toEqual([
    "may have had effects",
    "may have had effects",
    "never started",
  ]);
});

test("a model fault, a host's error and a full stop of storage are outcomes", async () => {
  const ann = new FakeAgent(makeRunner());
  const fault = { kind: "provider", message: "Bad key" };
  expect(await ann.turn("Start", [{ fault }])).toEqual({ kind: "fault", fault });
  expect(await ann.turn("Again", [])).toEqual({ kind: "failed", cause: "crashed", message: "The script has run out" });

  ann.tools.Bash = () => Promise.reject(new CrewboardError("vetoed", "Not now"));
  expect(await ann.use("Bash")).toBe("Error [vetoed]: Not now");

  rmSync(ann.job.transcript, { recursive: true });
  writeFileSync(ann.job.transcript, "");
  expect(await ann.turn("Start")).toMatchObject({ kind: "failed", cause: "storage" });
});

test("a restart empties the history, and a fork copies the parent's with its open call closed", async () => {
  const runner = makeRunner();
  const [ann, child] = [new FakeAgent(runner), new FakeAgent(runner)];
  await ann.turn("Old");
  ann.tools.Agent = async () => child.turn("Child", [reply("Result")], { restart: { forkOf: ann.job.transcript } });
  await ann.turn("New", [reply(call("Agent")), reply("Done")], { restart: {} });
  expect(texts(child.requests[0])).toEqual(["New", "assistant", expect.stringContaining("forked"), "Child"]);
  expect(texts(ann.story())).toEqual(["Old", "assistant", "New", "assistant", "Result", "assistant"]);
  expect(readdirSync(ann.job.transcript)).toHaveLength(2);
});

test("a history in memory is not trusted once another thread has written to it", async () => {
  const [here, there] = [makeRunner(), makeRunner()];
  const ann = new FakeAgent(here);
  for (const [index, runner] of [here, there, here, here].entries()) {
    ann.runner = runner;
    await ann.turn(`Turn ${index}`);
    expect(ann.requests.at(-1)).toEqual(ann.story().slice(0, -1));
  }
  expect(ann.requests.at(-1)).toHaveLength(7);
});

test("closing the runner interrupts its turns and refuses new ones", async () => {
  const ann = new FakeAgent(makeRunner());
  const hang = () => ann.runner.close().then(() => new Promise(() => {}));
  expect(await ann.turn("Start", [hang])).toEqual({ kind: "interrupted" });
  expect(await ann.turn("Again")).toEqual({ kind: "interrupted" });
});
