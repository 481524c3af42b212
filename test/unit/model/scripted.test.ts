import { expect, test } from "vitest";
import * as z from "zod";
import { overheadTokens, toolSchema } from "../../../src/model/client.js";
import { call, latch, scriptedModel } from "../../../src/testing.js";
import { clientFor, READ_TOOL, user } from "../../support/model-calls.js";

const read = { type: "tool-call", name: "Read", input: { file_path: "a" } };
const hello = { type: "text", text: "Hello" };

test.each([
  ["Hello", [hello]],
  [call("Read", read.input), [read]],
  [
    ["Hello", call("Read", read.input), call("Read", '{"file')],
    [hello, read, { ...read, input: '{"file' }],
  ],
  [{ text: "Hello", calls: [call("Read", read.input)], cutShort: true }, [hello, read]],
  ["", []],
])("the step %j becomes a reply", async (step, parts) => {
  const { reply } = await (await clientFor(scriptedModel(() => step))).ask();
  expect(reply).toMatchObject({ parts, cutShort: step.cutShort ?? false, spend: { inputTokens: 1, unpricedCalls: 1 } });
});

test("a request tells the script who asks, for which task and at which step", async () => {
  const model = scriptedModel(() => "Done");
  const messages = [
    user('<identity name="ada">'),
    user('<assignment task_id="old">'),
    { role: "assistant", parts: [hello] },
    user('<assignment task_id="new">'),
    { role: "assistant", parts: [{ ...read, id: "c1" }] },
    { role: "tool", callId: "c1", name: "Read", text: '<assignment task_id="quoted">', failed: true },
    user("Mail"),
  ];
  await (await clientFor(model)).ask({ system: "Be brief.", tools: [READ_TOOL], messages });
  const [request] = model.requests;
  expect(request).toMatchObject({ system: "Be brief.", tools: ["Read"], agent: "ada", taskId: "new", step: 1 });
  expect(request.messages).toEqual(messages);
  expect(request.latest).toBe('<assignment task_id="quoted">\nMail');
  expect(request.text).toContain('"old">\nHello\n');
});

test("recording can be turned off", async () => {
  const model = scriptedModel(({ agent, step }) => `${agent} ${step}`, { record: false });
  expect((await (await clientFor(model)).ask()).reply.parts).toEqual([{ type: "text", text: "undefined 0" }]);
  expect(model.requests).toEqual([]);
});

test("a script that returns nothing is told so", async () => {
  const { fault } = await (await clientFor(scriptedModel(() => {}))).ask();
  expect(fault.message).toContain("The script gave no reply");
});

test("a held script is ended by the signal", async () => {
  const gate = latch();
  const interrupt = new AbortController();
  const held = scriptedModel(gate.wait).doStream({ prompt: [], abortSignal: interrupt.signal });
  await gate.reached;
  interrupt.abort(new Error("Stop"));
  await expect(held).rejects.toThrow("Stop");
});

test("a tool's schema is made once, and describes what the model must write", () => {
  const tool = { ...READ_TOOL, input: z.object({ path: z.string(), depth: z.number().default(1) }) };
  expect(toolSchema(tool)).toEqual({
    type: "object",
    properties: { path: { type: "string" }, depth: { type: "number", default: 1 } },
    required: ["path"],
  });
  expect(toolSchema(tool)).toBe(toolSchema(tool));
  expect(overheadTokens("x".repeat(350), [tool])).toBeGreaterThan(130);
});
