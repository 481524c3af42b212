import { once } from "node:events";
import { onTestFinished } from "vitest";
import { WebSocket } from "ws";
import { ServerMessage, serve } from "../../src/server/index.js";
import { startTeam } from "./team.js";

export async function startServer(served) {
  const server = await serve(served);
  onTestFinished(() => server.close());
  return server;
}

/** A team behind a server, as `crewboard serve` sets it up. */
export async function serveTeam(script, options) {
  const team = await startTeam(script, { attended: true, ...options });
  const server = await startServer({ team: team.session.team, session: team.session });
  return { ...team, server, url: server.url };
}

/** A real client of the server at `url`, which checks each message against the protocol. Resolves once caught up. */
export async function connect(url, after = 0) {
  const socket = new WebSocket(`${url.replace("http", "ws")}&after=${after}`);
  onTestFinished(() => socket.terminate());
  const messages = [];
  const taken = new Set();
  socket.on("message", (data) => messages.push(ServerMessage.parse(JSON.parse(data))));
  let lastId = 0;

  /** The first message that matches and that no earlier call took. */
  async function next(matches) {
    for (let index = 0; ; index++) {
      while (index === messages.length) await once(socket, "message");
      if (taken.has(index) || !matches(messages[index])) continue;
      taken.add(index);
      return messages[index];
    }
  }

  function ask(message) {
    const id = message.id ?? ++lastId;
    socket.send(JSON.stringify({ ...message, id }));
    return next((answer) => answer.id === id && answer.type !== "entry");
  }

  return {
    socket,
    messages,
    next,
    ask,
    command: (command) => ask({ type: "command", command }),
    event: async (fits) => (await next(({ event }) => event && fits(event))).event,
    closed: new Promise((resolve) => socket.once("close", resolve)),
    logged: () => messages.flatMap(({ event }) => (event && event.type !== "text_delta" ? event : [])),
    state: await next(({ type }) => type === "state"),
  };
}
