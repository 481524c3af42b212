import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { type Line, type Reply, replyTo } from "./agents.js";
import type { Dice } from "./dice.js";
import type { Scenario } from "./scenario.js";

interface Chat {
  tools: { function: { name: string } }[];
  messages: {
    role: string;
    content: string | { text: string }[] | null;
    tool_call_id?: string;
    tool_calls?: { id: string; function: { name: string; arguments: string } }[];
  }[];
}

export interface Provider {
  url: string;
  calls: number;
  faults: number;
  /** The `word-…` marks in all the input that the model has been sent. */
  words: Set<string>;
  close(): void;
}

export const WORD = /word-[\w-]+/g;

const STREAM = { "content-type": "text/event-stream" };
const FAULTS: ((response: ServerResponse) => void)[] = [
  (response) => response.writeHead(500).end('{"error":{"message":"Internal error"}}'),
  (response) => response.writeHead(429, { "retry-after-ms": "50" }).end('{"error":{"message":"Slow down"}}'),
  (response) => response.destroy(),
  (response) => response.writeHead(200, STREAM).write(chunk({ content: "Let me" }), () => response.destroy()),
];

/** A Chat Completions server on loopback that fails one call in five. */
export async function startProvider(scenario: Scenario, dice: Dice): Promise<Provider> {
  const server = createServer(async (request, response) => {
    // A client that is killed leaves half a request.
    const chat = (await json(request).catch(() => undefined)) as Chat | undefined;
    if (!chat) return;
    provider.calls++;
    if (dice.oneIn(5)) {
      provider.faults++;
      return dice.pick(FAULTS)(response);
    }
    const history = historyOf(chat);
    for (const word of history.flatMap(({ text }) => text.match(WORD) ?? [])) provider.words.add(word);
    const tools = chat.tools.map((tool) => tool.function.name);
    response.writeHead(200, STREAM).end(streamOf(replyTo(history, tools, scenario)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const provider: Provider = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    calls: 0,
    faults: 0,
    words: new Set(),
    close: () => server.close().closeAllConnections(),
  };
  return provider;
}

function historyOf({ messages }: Chat): Line[] {
  const calls = new Map(messages.flatMap(({ tool_calls = [] }) => tool_calls).map((call) => [call.id, call.function]));
  return messages
    .filter(({ role }) => role === "user" || role === "tool")
    .flatMap(({ content, tool_call_id = "" }) => {
      const called = calls.get(tool_call_id);
      const texts = Array.isArray(content) ? content.map(({ text }) => text) : [content ?? ""];
      return texts.map((text) => ({
        text,
        call: called && { name: called.name, input: JSON.parse(called.arguments) },
      }));
    });
}

function streamOf(reply: Reply): string {
  if (typeof reply === "string") return chunk({ content: reply }, "stop");
  const tool_calls = reply.map(({ name, input }, index) => ({
    index,
    id: `call_${randomUUID()}`,
    function: { name, arguments: JSON.stringify(input) },
  }));
  return chunk({ tool_calls }, "tool_calls");
}

function chunk(delta: object, finish_reason: string | null = null): string {
  return `data: ${JSON.stringify({ id: "chat", choices: [{ index: 0, delta, finish_reason }] })}\n\n`;
}
