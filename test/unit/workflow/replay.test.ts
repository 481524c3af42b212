import { appendFileSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { NO_SPEND } from "../../../src/core/spend.js";
import { echo, workflowBench } from "../../support/workflow.js";

/** Identical prompts, chains under a plain Promise.all, and a last prompt that records the order of arrival. */
const TANGLE = async ({ agent, pipeline }) => {
  const arrived = [];
  const chain = async (item) => {
    await agent(`look at ${item}`);
    arrived.push(await agent(`${item} got ${await agent("pick a number")}`));
  };
  const stages = [(item) => agent(`look at ${item}`), () => agent("pick a number")];
  const [piped] = await Promise.all([pipeline(["x", "y"], ...stages), ...["a", "b", "c"].map(chain)]);
  return [piped, await agent(`sum up ${arrived}`)];
};

test.each([
  ["function", TANGLE, 30],
  ["script", `return (${TANGLE})({ agent, pipeline })`, 5],
])("a %s replays to the same result with no agent, whatever order its calls finished in", async (_, main, numRuns) => {
  const property = fc.asyncProperty(fc.array(fc.nat(20), { minLength: 14, maxLength: 14 }), async (delays) => {
    const bench = workflowBench();
    let count = 0;
    const perform = async ({ prompt }) => {
      const number = count++;
      for (let ticks = delays[number] * 20; ticks > 0; ticks--) await new Promise(setImmediate);
      return { value: `${prompt} #${number}` };
    };
    const first = await bench.run(main, { perform });
    expect(first.prompts).toHaveLength(14);
    expect(await bench.run(main)).toMatchObject({ status: "completed", result: first.result, prompts: [] });
  });
  await fc.assert(property, { seed: 7, numRuns });
});

test("a success that fills a gap does not move the calls after it", async () => {
  const source = `
    const found = (await parallel(["a", "b", "c"].map((item) => () => agent(item)))).filter(Boolean);
    return parallel(found.map((item, index) => () => agent("check " + item, { label: "check " + index })));`;
  const bench = workflowBench();
  await bench.run(source, { perform: (call) => (call.prompt === "a" ? { failure: "No." } : echo(call)) });
  expect((await bench.run(`// edited\n${source}`)).prompts).toEqual(["a", "check <a>"]);
});

test("each option that decides an answer makes a call a new one", async () => {
  const bench = workflowBench();
  for (const args of [
    {},
    { model: "m" },
    { agentType: "t" },
    { isolation: "worktree" },
    { schema: { type: "string" } },
  ]) {
    expect((await bench.run(({ agent }) => agent("a", args))).prompts).toEqual(["a"]);
  }
});

test("a loop on the budget takes the same path when replayed", async () => {
  const source = `const all = []; while (budget.remaining() > 10) all.push([await agent("more"), budget.spent()]); return all`;
  const perform = (call, { budgets }) => {
    for (const budget of budgets) budget.spent = { ...NO_SPEND, inputTokens: budget.spent.inputTokens + 15 };
    return echo(call);
  };
  const bench = workflowBench();
  const first = await bench.run(source, { perform, limits: { maxTokens: 50 } });
  expect(first.result.map(([, spent]) => spent)).toEqual([15, 30, 45]);
  expect(await bench.run(source, { limits: { maxTokens: 50 } })).toMatchObject({ result: first.result, prompts: [] });
});

test("a success is in the journal before the script sees it, and a torn line loses no other", async () => {
  const bench = workflowBench();
  const peek = async ({ agent }) => [await agent("a"), readFileSync(bench.journalPath, "utf8")];
  expect((await bench.run(peek)).result[1]).toContain('"<a>"');
  appendFileSync(bench.journalPath, '{"kind":"succ');
  const both = async ({ agent }) => [await agent("a"), await agent("b")];
  expect((await bench.run(both)).prompts).toEqual(["b"]);
  expect((await bench.run(both)).prompts).toEqual([]);
});

test("a success that cannot be journaled is not shown to the script", async () => {
  const full = {
    begin() {},
    close() {},
    nextTurn: () => 0,
    earlierSuccess() {},
    record: () => 0,
    sync: () => Promise.reject(new Error("The disk is full.")),
  };
  const report = await workflowBench().run(`log(await agent("a"))`, { journal: full });
  expect(report).toMatchObject({ status: "failed", error: "The disk is full." });
  expect(report.events.map(({ type }) => type)).not.toContain("workflow_log");
});

test("no more agents work at once than the limit allows", async () => {
  const working = { now: 0, most: 0 };
  const perform = async (call) => {
    working.most = Math.max(working.most, ++working.now);
    await new Promise(setImmediate);
    working.now--;
    return echo(call);
  };
  const source = `return pipeline([..."abcdefghij"], (item) => agent(item))`;
  const report = await workflowBench().run(source, { perform, limits: { concurrency: 3 } });
  expect(report.prompts).toHaveLength(10);
  expect(working.most).toBe(3);
});
