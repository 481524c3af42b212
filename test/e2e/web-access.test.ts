import { once } from "node:events";
import { get } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { LIMITS } from "../../src/core/limits.js";
import { serve } from "../../src/server/index.js";
import { connect, serveTeam } from "../support/socket.js";
import { inOrder } from "../support/team.js";

function handshake(url, headers) {
  const socket = new WebSocket(url.replace("http", "ws"), { headers });
  onTestFinished(() => socket.terminate());
  return once(socket, "open").then(
    () => 101,
    ({ message }) => Number(message.match(/\d+$/)),
  );
}

async function fetchPage(url, headers) {
  const [response] = await once(get(url, { headers }), "response");
  return response.resume();
}

test("a missing or wrong token, a foreign Origin and a foreign Host are refused", async () => {
  const { url } = await serveTeam(inOrder());
  const { origin, port, hostname } = new URL(url);
  expect(hostname).toBe("127.0.0.1");
  const cases = [
    [401, `${origin}/`],
    [401, `${origin}/?token=`],
    [401, url.slice(0, -1)],
    [403, url, { Origin: "https://example.com" }],
    [403, url, { Origin: "http://127.0.0.1:1" }],
    [403, url, { Origin: "null" }],
    [403, url, { Host: `example.com:${port}` }],
    [403, url, { Host: `localhost.example.com:${port}`, Origin: `http://localhost.example.com:${port}` }],
  ];
  for (const [status, address, headers] of cases) {
    const statuses = [await handshake(address, headers), (await fetchPage(address, headers)).statusCode];
    expect(statuses, JSON.stringify([address, headers])).toEqual([status, status]);
  }
  expect(await handshake(url, { Origin: origin })).toBe(101);
  expect(await handshake(url, { Host: "localhost:8080", Origin: "http://localhost:8080" })).toBe(101);
  expect(await handshake(`${url}&after=soon`)).toBe(400);
  expect(await fetchPage(url)).toMatchObject({
    statusCode: 200,
    headers: {
      "referrer-policy": "no-referrer",
      "cache-control": "no-store",
      "content-security-policy": expect.stringContaining("default-src 'none'"),
    },
  });
});

test("a bad message gets an error, and only one past a limit ends the connection", async () => {
  const { url } = await serveTeam(inOrder());
  const client = await connect(url);
  client.socket.send("{not json");
  expect(await client.next(({ type }) => type === "error")).toMatchObject({ code: "invalid_input" });
  expect(await client.command({ type: "prompt" })).toMatchObject({
    id: 1,
    message: expect.stringContaining("command.text"),
  });
  const tooLong = "\u0001".repeat(LIMITS.messageBytes + 1);
  expect(await client.command({ type: "prompt", text: tooLong })).toMatchObject({ code: "limit_exceeded" });
  client.socket.send("x".repeat(LIMITS.socketMessageBytes + 1));
  expect(await client.closed).toBe(1009);

  const greedy = await connect(url);
  for (let id = 0; id <= LIMITS.socketRequests; id++) {
    greedy.socket.send(JSON.stringify({ type: "transcript", id, agent: "lead", follow: true }));
  }
  expect(await greedy.closed).toBe(1008);
  expect(await (await connect(url)).command({ type: "pause" })).toMatchObject({ type: "reply" });
});

test("a port that is taken or impossible is named in the error", async () => {
  const { url, session } = await serveTeam(inOrder());
  const port = Number(new URL(url).port);
  await expect(serve({ team: session.team, port })).rejects.toThrow(`Cannot serve on port ${port}`);
  await expect(serve({ team: session.team, port: 70_000 })).rejects.toThrow("The port");
});
