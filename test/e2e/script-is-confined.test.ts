import { describe, expect, test } from "vitest";
import { workflowBench } from "../support/workflow.js";

const run = (source, setup) => workflowBench().run(source, setup);

describe("script-is-confined", () => {
  test("it has no way to a file, the network, a process or a timer", async () => {
    const { result } = await run(`
      const names = ["process", "require", "fetch", "std", "os", "setTimeout", "performance", "WebAssembly", "agent"];
      const outer = agent.constructor("return globalThis")();
      return [names.filter((name) => name in outer), await import("node:fs").then(() => "loaded", () => "refused")];`);
    expect(result).toEqual([["agent"], "refused"]);
  });

  test("it has no clock or randomness, but can work with dates", async () => {
    const { result, failures } = await run(`return parallel([
      () => Date.now(), () => new Date(), () => Date(), () => new (new Date(0).constructor)(), () => Math.random(),
      () => new Date("2020-01-02").toISOString()])`);
    expect(result).toEqual([null, null, null, null, null, "2020-01-02T00:00:00.000Z"]);
    expect(failures[0].error).toMatch(/line 2: Date.now\(\) .* through args/);
  });

  test.each([
    "while (true) try { while (true); } catch {}",
    "await agent('a'); while (true) await null",
    "/(a+)+$/.test('a'.repeat(80) + '!')",
  ])("its time is bounded: %s", async (source) => {
    const report = await run(source, { busyMs: 500 });
    expect(report).toMatchObject({ status: "failed", error: expect.stringContaining("endless loop") });
  });

  test.each([
    ["const all = []; while (true) all.push(new Uint8Array(1 << 24))", /out of memory/],
    ["const all = []; while (true) all.push('x'.repeat(1 << 16) + all.length)", /out of memory/],
    ["const dive = () => dive() + 1; dive()", /stack overflow/],
    ["JSON.parse('['.repeat(1e6))", /stack overflow/],
    ["while (true) try { log('again') } catch {}", /200,000 calls/],
  ])("its memory is bounded: %s", async (source, error) => {
    const report = await run(source, { busyMs: 60_000 });
    expect(report).toMatchObject({ status: "failed", error: expect.stringMatching(error) });
  });

  test("a script that spins can be stopped", async () => {
    const perform = () => {
      // The answer sets the script spinning, and the stop follows it.
      setTimeout(() => started.run.stop("Enough."), 50);
      return { value: "" };
    };
    const started = workflowBench().start("await agent('a'); while (true);", { perform, busyMs: 600_000 });
    expect(await started.finished).toMatchObject({ status: "stopped", error: "Enough." });
  });
});
