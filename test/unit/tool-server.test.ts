import { Client, InMemoryTransport } from "@modelcontextprotocol/client";
import { expect, onTestFinished, test } from "vitest";
import * as z from "zod";
import { CrewboardError } from "../../src/core/errors.js";
import { toolServer } from "../../src/mcp/tool-server.js";

const greet = { name: "Greet", description: "Says hello.", input: z.object({ who: z.string() }) };

async function connect(call) {
  const [ours, theirs] = InMemoryTransport.createLinkedPair();
  const client = new Client({ name: "test", version: "1" });
  onTestFinished(() => client.close());
  await toolServer({ name: "tools", tools: [greet], call }).connect(ours);
  await client.connect(theirs);
  return client;
}

test("a client lists the tools and calls one", async () => {
  const client = await connect(async (name, { who }) => ({ text: `${name} ${who}` }));
  expect((await client.listTools()).tools).toMatchObject([{ name: "Greet", inputSchema: { required: ["who"] } }]);
  expect(await client.callTool({ name: "Greet", arguments: { who: "you" } })).toMatchObject({
    content: [{ type: "text", text: "Greet you" }],
    isError: false,
  });
});

test("a thrown error is a failed result that a model can read", async () => {
  const client = await connect(() => Promise.reject(new CrewboardError("claim_stale", "Not yours.")));
  expect(await client.callTool({ name: "Greet" })).toMatchObject({
    content: [{ text: "Error [claim_stale]: Not yours." }],
    isError: true,
  });
});
