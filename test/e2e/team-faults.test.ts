import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import * as z from "zod";
import { call, latch, providerError, scriptedModel } from "../../src/testing.js";
import { after, byTask, doTask, inOrder, outcomeOf, startTeam, statusesOf, submit, write } from "../support/team.js";
import { tempFolder } from "../support/temp.js";
import { REPLIES, refuses, startWire, streams } from "../support/wire.js";
import "../support/fragile-pool.js";

const QUICK = { baseDelayMs: 1, maxDelayMs: 5 };
const fails = (status, options) => () => Promise.reject(providerError(status, options));

describe("dead-worker-is-replaced", () => {
  const poison = (text) => ({ name: "Poison", description: "Kills a thread", input: z.object({}), run: () => text });

  test.each(["throws", "exits", "spins"])("a team loses no step when its one thread %s", async (kind) => {
    const fuse = join(tempFolder(), "fuse");
    writeFileSync(fuse, "");
    const neighbour = latch();
    const recovers = (request) => {
      neighbour.open();
      return doTask(request);
    };
    const a = [after(() => neighbour.reached, call("Poison")), recovers];
    const script = byTask({ a, b: [write("b.txt", "b\n"), () => neighbour.wait().then(() => submit("b"))] });
    const { run, model, eventsOf, landedFiles } = await startTeam(script, {
      tools: [poison(`FAULT ${kind} before ${fuse}`)],
    });
    const report = await run("a", "b");

    expect(report.tasks).toMatchObject([1, 1].map((attempts) => ({ status: "completed", attempts })));
    expect(landedFiles()).toEqual(["README.md", "a.txt", "b.txt"]);
    expect(model.requests).toHaveLength(4);
    expect(eventsOf("notice").map(({ text }) => text)).toEqual([expect.stringContaining("thread was replaced")]);
  });

  test("a task that kills every thread fails alone", async () => {
    const script = (request) => (request.taskId === "a" ? call("Poison") : doTask(request));
    const { run } = await startTeam(script, { tools: [poison("FAULT exits before always")], attempts: 1 });
    const report = await run("a", "b");
    expect(statusesOf(report)).toEqual({ a: "failed", b: "completed" });
    expect(outcomeOf(report, "a").setback.detail).toContain("keeps bringing down its worker thread");
  });
});

describe("provider-faults", () => {
  test("a 5xx, a reset, a cut stream and a stalled one spend no attempt", async () => {
    const tool_calls = doTask({ taskId: "a" }).map(({ name, input }, index) => ({
      index,
      id: `call_${index}`,
      function: { name, arguments: JSON.stringify(input) },
    }));
    const opening = REPLIES["openai-compatible"].slice(0, 2);
    const { formats, requests } = await startWire(
      refuses(503, "Overloaded"),
      (response) => response.destroy(),
      streams(opening, (response) => response.destroy()),
      streams(opening, () => {}),
      streams([{ id: "chat", choices: [{ index: 0, delta: { tool_calls }, finish_reason: "tool_calls" }] }]),
    );
    const { model, env } = formats["openai-compatible"];
    const { run, eventsOf, landed } = await startTeam(doTask, {
      model,
      env: { ...env, PATH: process.env.PATH, XDG_STATE_HOME: tempFolder() },
      retry: { ...QUICK, idleTimeoutMs: 2000 },
      attempts: 1,
    });

    expect((await run("a")).tasks).toMatchObject([{ status: "completed", attempts: 1 }]);
    expect(landed("a.txt")).toBe("a");
    expect(requests.at(-1).body.messages).toEqual(requests[0].body.messages);
    expect(eventsOf("provider_waiting")[0].reason).toContain("unavailable");
  });

  test("a 429 that three teammates meet together pauses the team once", async () => {
    const together = latch();
    let calls = 0;
    const { run, eventsOf } = await startTeam(async (request) => {
      if (++calls > 3) return doTask(request);
      if (calls === 3) together.open();
      await together.wait();
      throw providerError(429, { retryAfterMs: 600 });
    });
    expect((await run("a", "b", "c")).tasks.map(({ attempts }) => attempts)).toEqual([1, 1, 1]);
    expect([eventsOf("provider_waiting").length, eventsOf("provider_resumed").length, calls]).toEqual([1, 1, 6]);
  });

  test.each([
    [401, "invalid x-api-key"],
    [402, "Insufficient Balance"],
  ])("a %i stops the run with its cause, fails no task, and the next run goes on", async (status, message) => {
    let broken = true;
    const script = (request) => {
      if (request.step === 0) return write(`${request.taskId}.txt`, "kept\n");
      return broken ? fails(status, { message })() : submit(request.taskId);
    };
    const { run, landed } = await startTeam(script, { attempts: 1, teammates: 2 });
    const report = await run("a", "b", "c");
    expect(report).toMatchObject({ outcome: "stopped", reason: expect.stringContaining(message) });
    expect(report.tasks.map(({ attempts }) => attempts)).toEqual([0, 0, 0]);

    broken = false;
    expect((await run("a", "b", "c")).outcome).toBe("done");
    expect(landed("a.txt")).toBe("kept");
  });

  test("an outage that outlasts the wait stops the run, and fails no task", async () => {
    const { run } = await startTeam(fails(503), { attempts: 1, retry: { ...QUICK, maxOutageMs: 50 } });
    expect(await run("a")).toMatchObject({ outcome: "stopped", tasks: [{ status: "in_progress", attempts: 0 }] });
  });

  test("an outage does not run down a task's time limit", async () => {
    const script = inOrder(fails(503, { retryAfterMs: 7000 }), doTask);
    const { run } = await startTeam(script, { attempts: 1, taskMaxTime: "6s", isolation: "none" });
    expect((await run("a")).outcome).toBe("done");
  });

  test("a reviewer's bad key stops the run, and neither lands the work nor spends an attempt", async () => {
    const model = scriptedModel((request) =>
      request.tools.includes("StructuredOutput") ? fails(401)() : doTask(request),
    );
    const { run, landedFiles } = await startTeam(doTask, { model, review: true, attempts: 1 });
    expect(await run("a")).toMatchObject({ outcome: "stopped", tasks: [{ status: "landing", attempts: 0 }] });
    expect(landedFiles()).toEqual(["README.md"]);
  });
});
