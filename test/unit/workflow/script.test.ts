import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import * as z from "zod";
import { findScript } from "../../../src/workflow/sources.js";
import { echo, workflowBench } from "../../support/workflow.js";

const run = (main, setup) => workflowBench().run(main, setup);
const AsyncFunction = (async () => {}).constructor;
const asFunction = (source) =>
  new AsyncFunction("{ agent, parallel, pipeline, phase, log, args, budget, workflow }", source);

function withSaved(files) {
  const bench = workflowBench();
  const folder = join(bench.root, ".crewboard/workflows");
  mkdirSync(folder, { recursive: true });
  for (const [name, source] of Object.entries(files)) writeFileSync(join(folder, name), source);
  return bench;
}

describe.each([
  ["a script", (source) => source],
  ["a host's function", asFunction],
])("%s", (_kind, form) => {
  test("gets its args and its agents' answers, and reports phases and logs", async () => {
    const source = `phase("Ask"); log("got", args, budget.total); return await agent(args.q)`;
    const report = await run(form(source), { args: { q: "é\u0000😀" }, limits: { maxTokens: 50 } });
    expect(report).toMatchObject({ status: "completed", result: "<é\u0000😀>" });
    expect(report.events).toMatchObject([
      { type: "workflow_started", name: "test.js" },
      { type: "workflow_phase", title: "Ask" },
      { type: "workflow_log", text: 'got {"q":"é\\u0000😀"} 50' },
      { type: "workflow_call", status: "completed" },
      { type: "workflow_finished", runId: "wf-test", result: "<é\u0000😀>" },
    ]);
  });

  test("a failed item gives null, is reported, and leaves the rest", async () => {
    const report = await run(
      form(`return [
        await parallel([() => agent("a"), () => agent("fail 1"), () => { throw new Error("oops") }]),
        await pipeline(["b", "fail 2"], (item) => agent(item), (last, item, index) => agent(last + item + index)),
      ]`),
    );
    expect(report.result).toEqual([
      ["<a>", null, null],
      ["<<b>b0>", null],
    ]);
    expect(report.failures).toEqual([
      { label: "parallel item 3", error: expect.stringContaining("oops") },
      { label: "fail 1", error: "It went wrong." },
      { label: "fail 2", error: "It went wrong." },
    ]);
  });

  test("a pipeline has no barrier between its stages", async () => {
    let release: () => void;
    const held = new Promise((resolve) => (release = resolve));
    const perform = async (call) => {
      if (call.prompt === "slow") await held;
      if (call.prompt === "<quick>") release();
      return echo(call);
    };
    const source = `return pipeline(["slow", "quick"], (item) => agent(item), (last) => agent(last))`;
    expect((await run(form(source), { perform })).result).toEqual(["<<slow>>", "<<quick>>"]);
  });

  test("calls a saved workflow, which shares the run and cannot call another", async () => {
    const bench = withSaved({
      "twice.js": "return agent(await agent(args))",
      "deep.js": `return workflow("twice", "x")`,
    });
    const report = await bench.run(
      form(`return parallel([() => workflow("twice", "a"), () => workflow("deep"), () => workflow("../../journal")])`),
    );
    expect(report.result).toEqual(["<<a>>", null, null]);
    expect(report.failures.map(({ error }) => error).sort()).toEqual([
      expect.stringMatching(/There is no workflow "..\/..\/journal".*deep, twice/),
      expect.stringMatching(/deep.js: line 1: .*one level deep/),
    ]);
    expect(await bench.run(form(`return workflow("twice", "a")`))).toMatchObject({ result: "<<a>>", prompts: [] });
  });

  test("a loop that outlives the cap on agents is stopped", async () => {
    const report = await run(form(`while (true) await agent("again")`), { limits: { maxCalls: 3 } });
    expect(report).toMatchObject({ status: "stopped", error: expect.stringContaining("limit of 3 agents") });
    expect(report.prompts).toHaveLength(3);
  });

  test("agents that it leaves behind are stopped", async () => {
    const perform = (call, { signal }) =>
      call.prompt === "quick"
        ? echo(call)
        : new Promise((resolve) => signal.addEventListener("abort", () => resolve({ failure: "Stopped." })));
    const report = await run(form(`return Promise.race([agent("slow"), agent("quick")])`), { perform });
    expect(report).toMatchObject({ status: "completed", result: "<quick>", failures: [] });
    expect(report.events.at(-2)).toMatchObject({ label: "slow", status: "skipped" });
  });
});

test.each([
  ["await agent('a');\n\nconst = 1;", /^test.js, line 3: syntax error/],
  ["await agent('a');\r\nif (true) {\r\n", /line 2: syntax error/],
  ["// files\nimport fs from 'node:fs';", /line 2: .*no import or export/],
])("a syntax error names its line and runs nothing: %j", async (source, message) => {
  const events = [];
  await expect(run(source, { emit: (event) => events.push(event) })).rejects.toThrow(message);
  expect(events).toEqual([]);
});

test.each([
  ["\nnull.x", /^test.js: line 2: .*null/],
  ["\n\nawait agent()", /line 3: agent\(\): prompt/],
  ["await agent('a', { isolated: true })", /line 1: agent\(\).*"isolated"/],
  ["await agent('a', { schema: { name: 'string' } })", /has no "type"/],
  ["await agent('a', { schema: { type: 'text' } })", /schema cannot be used/],
  ["await parallel([1])", /line 1: parallel\(\) takes a list of functions/],
  ["await pipeline(args, (item) => item)", /pipeline\(\) takes a list/],
  ["return [Promise.resolve(1)]", /Add an await/],
  ["await new Promise(() => {})", /nothing will settle/],
  ["throw { why: 1 }", /{"why":1}/],
])("a mistake fails the run with its cause: %j", async (source, error) => {
  expect(await run(source)).toMatchObject({ status: "failed", error: expect.stringMatching(error), prompts: [] });
});

test("a script may use the API's names for its own, and open with a shebang and meta", async () => {
  const source = `#!/usr/bin/env crewboard\nexport const meta = { name: "x" };\nconst log = [meta.name]; return log`;
  expect((await run(source)).result).toEqual(["x"]);
});

test("a host's zod schema is enforced whole, and transforms first and replayed answers alike", async () => {
  const schema = z.object({
    day: z.iso
      .date()
      .refine((day) => day > "2000")
      .transform((day) => new Date(day)),
  });
  const perform = (call) => {
    expect(call.schema.safeParse({ day: "1999-01-01" }).success).toBe(false);
    return { value: call.schema.parse({ day: "2020-01-02" }) };
  };
  const bench = workflowBench();
  const main = ({ agent }) => agent("When?", { schema });
  const result = { day: new Date("2020-01-02") };
  expect(await bench.run(main, { perform })).toMatchObject({ result, prompts: ["When?"] });
  expect(await bench.run(main, { perform })).toMatchObject({ result, prompts: [] });
});

test("a script is found by path or saved name, however it was saved", () => {
  const { root } = withSaved({
    "windows.js": "\uFEFFlog(1)\r\nlog(2)\r",
    "wide.js": Buffer.from("\uFEFFlog(1)", "utf16le"),
    "empty.js": "\n",
  });
  const find = (name) => findScript(name, { cwd: join(root, ".crewboard"), root });
  expect(find("windows")).toEqual({ name: "windows.js", source: "log(1)\nlog(2)\n" });
  expect(find("workflows/windows.js")).toEqual(find("windows"));
  expect(() => find("wide")).toThrow("Save it as UTF-8");
  expect(() => find("empty")).toThrow("is empty");
  expect(() => find("gone.js")).toThrow("does not exist");
  expect(() => find("gone")).toThrow("empty, wide, windows");
});
