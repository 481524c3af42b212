import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { eventually } from "../support/commands.js";
import { call, FakeAgent, makeRunner, reply } from "../support/turns.js";
import "../support/fragile-pool.js";

/** A healthy thread has five of these to answer, also on a busy machine. */
const BEAT_MS = 600;

function faultOnce(agent, kind, when = "before") {
  const fuse = join(agent.folder, "fuse");
  writeFileSync(fuse, "");
  return `FAULT ${kind} ${when} ${fuse}`;
}

/** Holds a host call open from `reached` until `release`. */
function hold(answer) {
  const held = {};
  const released = new Promise((resolve) => Object.assign(held, { release: resolve }));
  held.reached = new Promise((resolve) => {
    held.call = () => {
      resolve();
      return released.then(() => answer);
    };
  });
  return held;
}

function watchThreads() {
  const threads = [];
  const note = (worker) => threads.push(worker);
  process.on("worker", note);
  onTestFinished(() => process.off("worker", note));
  return threads;
}

/** Two turns that wait on the thread, one for the model and one for a tool. The result checks how they end. */
async function startNeighbours(runner) {
  const [thinker, worker] = [new FakeAgent(runner), new FakeAgent(runner)];
  const [thought, work] = [hold(reply("Thought")), hold({ text: "Worked" })];
  worker.tools.Bash = work.call;
  const outcomes = Promise.all([
    thinker.turn("Think", [thought.call], { restart: {} }),
    worker.turn("Work", [reply(call("Bash"), call("Grep")), reply("Done")]),
  ]);
  await Promise.all([thought.reached, work.reached]);
  return async () => {
    thought.release();
    work.release();
    expect(await outcomes).toEqual(["Thought", "Done"].map((text) => ({ kind: "finished", text })));
    expect(thinker.requests).toHaveLength(1);
    expect(thinker.story()).toHaveLength(2);
    expect(worker.calls.map(({ name }) => name)).toEqual(["Bash", "Grep"]);
    expect(worker.results()).toEqual(["Worked", "ok"]);
  };
}

describe("dead-worker-is-replaced", () => {
  test.each([
    ["throws", "threw: Boom"],
    ["exits", "exited with code 7"],
    ["spins", "stopped answering"],
  ])("a thread that %s is replaced, and its neighbours lose nothing", async (kind, reason) => {
    const reasons = [];
    const runner = makeRunner({
      heartbeatMs: kind === "spins" ? BEAT_MS : undefined,
      onReplaced: (r) => reasons.push(r),
    });
    const checkNeighbours = await startNeighbours(runner);
    const ann = new FakeAgent(runner);
    expect(await ann.turn(faultOnce(ann, kind))).toEqual({ kind: "finished", text: "Done" });
    await checkNeighbours();
    expect(reasons).toEqual([expect.stringContaining(reason)]);
  });

  const moments = ["input", "reply", "result", "last result"].flatMap((what) => [
    ["before", what, "a new", {}],
    ["after", what, "a new", {}],
  ]);
  moments.push(["before", "input", "the last", undefined], ["after", "input", "the last", undefined]);
  test.each(moments)(
    "a death %s the %s is written to %s history loses and repeats nothing",
    async (when, what, _, restart) => {
      const reasons = [];
      const ann = new FakeAgent(makeRunner({ onReplaced: (reason) => reasons.push(reason) }));
      const text = (name) => (name === what ? faultOnce(ann, "exits", when) : name);
      ann.tools = {
        Bash: () => ({ text: text("result") }),
        Submit: () => ({ text: text("last result"), endsTurn: true }),
      };
      const script = [reply(text("reply"), call("Bash")), reply(call("Submit"))];
      expect(await ann.turn(text("input"), script, { restart })).toEqual({ kind: "yielded" });
      expect(reasons).toHaveLength(1);
      expect(ann.story().map(({ role }) => role)).toEqual(["user", "assistant", "tool", "assistant", "tool"]);
      expect(ann.story().filter(({ failed }) => failed)).toEqual([]);
      expect(ann.requests).toEqual([ann.story().slice(0, 1), ann.story().slice(0, 3)]);
      expect(ann.calls).toHaveLength(2);
    },
  );

  test("a turn that keeps killing threads fails alone, and closing leaves no thread", async () => {
    const threads = watchThreads();
    const runner = makeRunner();
    const checkNeighbours = await startNeighbours(runner);
    const outcome = await new FakeAgent(runner).turn("FAULT throws before always");
    expect(outcome).toEqual({ kind: "failed", cause: "crashed", message: expect.stringContaining("Boom") });
    await checkNeighbours();
    await runner.close();
    await eventually(() => expect(threads.filter(({ threadId }) => threadId !== -1)).toEqual([]));
    expect(threads.length).toBeGreaterThan(2);
  });

  test("input is written even when the turn is aborted as its thread dies", async () => {
    const ann = new FakeAgent(makeRunner({ onReplaced: () => ann.abort.abort() }));
    const text = faultOnce(ann, "throws");
    expect(await ann.turn(text)).toEqual({ kind: "interrupted" });
    expect(ann.story()).toEqual([{ role: "user", text }]);
  });

  test("an idle thread that dies is replaced, and what its agent had read still counts", async () => {
    const threads = watchThreads();
    const ann = new FakeAgent(makeRunner(), { files: { a: "one" } });
    await ann.use("Read", { file_path: "a" });
    await threads[0].terminate();
    expect(await ann.use("Edit", { file_path: "a", old_string: "one", new_string: "two" })).toMatch(/^Replaced/);
  });

  test("a stalled leader does not take a healthy thread for dead", async () => {
    const reasons = [];
    const ann = new FakeAgent(makeRunner({ heartbeatMs: BEAT_MS, onReplaced: (reason) => reasons.push(reason) }));
    const stall = async () => {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 7 * BEAT_MS);
      await new Promise((resolve) => setTimeout(resolve, 7 * BEAT_MS));
      return reply("Done");
    };
    expect(await ann.turn("Start", [stall])).toEqual({ kind: "finished", text: "Done" });
    expect(reasons).toEqual([]);
  });
});
