import { expect, test } from "vitest";
import { openTeam, openTeamBoard } from "../../src/index.js";
import { call, latch } from "../../src/testing.js";
import { connect, serveTeam, startServer } from "../support/socket.js";
import {
  agentIs,
  byAgent,
  doTask,
  inOrder,
  requestOf,
  startTeam,
  submit,
  taskIs,
  tasks,
  write,
} from "../support/team.js";

const ASK_TO_WRITE = { ask: ["Write"] };
const hireWriter = call("Agent", { name: "writer", subagent_type: "general", description: "Write", prompt: "Write." });
const addNotes = call("TaskCreate", { id: "notes", subject: "Notes", agent: "writer" });
const finished = (name) => (event) => event.type === "tool_finished" && event.tool === name;

async function logOf(team) {
  const events = [];
  for await (const event of team.events()) events.push(event);
  return events;
}

test("a client sees a team formed, allows a write, hears the summary, and sees the team shut down and deleted", async () => {
  const summary = "The writer reports: the notes are written.";
  const windUp = [call("StopAgent", { name: "writer" }), call("TeamDelete"), "The team is gone."];
  const lead = inOrder(call("TeamCreate", { team_name: "team" }), hireWriter, addNotes, "At work.");
  let windingUp = false;
  const team = await serveTeam(
    byAgent({
      lead(request) {
        windingUp ||= request.latest.includes("Wind up.");
        if (windingUp) return windUp.shift() ?? "Done.";
        return request.latest.includes("The notes are written.") ? summary : lead(request);
      },
      writer({ latest, taskId, step }) {
        const request_id = latest.match(/request_id="([^"]+)"/)?.[1];
        if (request_id) return call("Respond", { request_id, approve: true });
        const report = call("SendMessage", { to: "lead", message: "The notes are written." });
        return (taskId && [write("notes.txt", "hello\n"), report, submit(taskId)][step]) ?? "Ready.";
      },
    }),
    ASK_TO_WRITE,
  );
  const client = await connect(team.url);
  expect(client.messages[0]).toEqual({ type: "hello", protocol: 1, team: "team" });

  expect(await client.command({ type: "prompt", text: "Have notes written." })).toEqual({ type: "reply", id: 1 });
  await client.event(agentIs("writer", "running"));
  const { request } = await client.event(requestOf("permission"));
  expect(request).toMatchObject({ agent: "writer", tool: "Write", input: { file_path: "notes.txt" } });
  expect(await client.command({ type: "approve", id: request.id })).toMatchObject({ type: "reply" });
  expect(await client.event(finished("Write"))).toMatchObject({ agent: "writer", failed: false });
  expect(await client.event(({ type }) => type === "mail_sent")).toMatchObject({ from: "writer", to: "lead" });
  await client.event(({ type, text }) => type === "text_delta" && text === summary);
  await client.event(({ type, text }) => type === "agent_said" && text === summary);
  await client.event(taskIs("notes", "completed"));
  expect(team.landed("notes.txt")).toBe("hello");

  await client.command({ type: "prompt", text: "Wind up." });
  const shutdown = (await client.event(requestOf("shutdown"))).request;
  expect(await client.event(({ type, id }) => type === "request_closed" && id === shutdown.id)).toMatchObject({
    decision: { approve: true },
  });
  expect(await client.event(finished("Respond"))).toMatchObject({ agent: "writer", failed: false });
  await client.event(agentIs("writer", "stopped"));
  expect(await client.event(finished("TeamDelete"))).toMatchObject({ failed: false });
  expect([...team.session.view.agents.keys()]).toEqual(["lead"]);
});

test("permission-has-an-owner: a client interrupts the pending request, and the same teammate tries again", async () => {
  const writer = inOrder(write("notes.txt", "first\n"), write("notes.txt", "second\n"), submit("notes"));
  const team = await serveTeam(
    byAgent({
      lead: inOrder(call("TeamCreate"), hireWriter, addNotes),
      writer: (request) => (request.taskId ? writer(request) : "Ready."),
    }),
    ASK_TO_WRITE,
  );
  const client = await connect(team.url);
  await client.command({ type: "prompt", text: "Have notes written." });
  const first = (await client.event(requestOf("permission"))).request;

  await client.command({ type: "interrupt", agent: "writer" });
  expect(await client.event(({ type }) => type === "request_closed")).toMatchObject({
    id: first.id,
    decision: { approve: false },
  });
  expect(await client.command({ type: "approve", id: first.id })).toMatchObject({
    type: "error",
    code: "request_unknown",
  });

  await client.command({ type: "send", to: "writer", text: "Try again." });
  const second = (await client.event(requestOf("permission"))).request;
  expect(second).toMatchObject({ agent: "writer", input: { content: "second\n" } });
  await client.command({ type: "approve", id: second.id });
  expect((await client.event(taskIs("notes", "completed"))).task).toMatchObject({ owner: "writer", attempts: 1 });
  expect(team.landed("notes.txt")).toBe("second");
  expect(team.requestsOf("writer").at(-1).text).toContain("Try again.");
});

test("a client that reconnects in mid-run gets each later event once, and the last ones before the server stops", async () => {
  const held = latch();
  const team = await serveTeam(async (request) => {
    if (request.taskId === "c") await held.wait();
    return doTask(request);
  });
  const first = await connect(team.url);
  const run = team.run("a", "b:a", "c:b", "d:c");
  const { seq } = await first.event(taskIs("a", "started"));
  first.socket.terminate();
  await held.reached;
  held.open();
  const second = await connect(team.url, seq);
  await run;
  await team.server.close();

  expect(await second.closed).toBe(1001);
  expect(second.logged()).toEqual((await logOf(team.session.team)).slice(seq));
  expect(second.logged().map(({ type }) => type)).toContain("run_finished");
});

test("a client that stops reading holds nobody up, is kept a bounded backlog, and then misses nothing", async () => {
  const team = await serveTeam(inOrder());
  const listeners = new Set();
  const { session } = team;
  const spied = {
    view: session.view,
    on: (name, listener) => listeners.add(listener) && session.on(name, listener) && spied,
    off: (name, listener) => listeners.delete(listener) && session.off(name, listener),
  };
  const slow = await connect((await startServer({ team: session.team, session: spied })).url);
  slow.socket.pause();
  expect(listeners.size).toBe(1);

  // Far more than the sockets' own buffers hold.
  const settled = Array.from({ length: 3000 }, (_, n) => ({
    subject: `Old ${n}`,
    description: "x".repeat(8000),
    status: "completed",
  }));
  await session.run({ plan: settled });
  expect(await session.prompt("Still there?")).toBe("Done.");
  expect(listeners.size).toBe(0);

  slow.socket.resume();
  await slow.event(({ type }) => type === "agent_said");
  const seqs = slow.logged().map(({ seq }) => seq);
  expect(seqs.length).toBeGreaterThan(3000);
  expect(seqs).toEqual(seqs.map((_, index) => index + 1));
});

test("queries give the report, a diff and a transcript, which is followed until it is cancelled", async () => {
  const team = await serveTeam(byAgent({ lead: inOrder("One.", "Two.") }));
  await team.run("a");
  const client = await connect(team.url);
  expect((await client.ask({ type: "report" })).report).toMatchObject({ outcome: "done", tasks: [{ id: "a" }] });
  expect((await client.ask({ type: "diff", taskId: "a" })).diff).toContain("+++ b/a.txt");
  expect(await client.ask({ type: "diff", taskId: "z" })).toMatchObject({ type: "error", code: "task_unknown" });
  expect(await client.ask({ type: "transcript", agent: "../x" })).toMatchObject({ code: "agent_unknown" });

  const said = (text) => client.next(({ id, message }) => id === "live" && message?.parts?.[0].text === text);
  await team.session.prompt("First?");
  const following = client.ask({ type: "transcript", id: "live", agent: "lead", follow: true });
  await said("One.");
  await team.session.prompt("Second?");
  await said("Two.");
  await client.ask({ type: "cancel", target: "live" });
  expect(await following).toEqual({ type: "reply", id: "live" });
});

test("with no session the server follows another leader's run, steers it, and then shows the true board", async () => {
  const team = await startTeam(doTask, { attended: true, ...ASK_TO_WRITE });
  const { url } = await startServer({ team: await openTeam({ cwd: team.cwd }) });
  const client = await connect(url);
  expect(client.state.live).toBe(true);
  const run = team.run("a");
  const { request } = await client.event(requestOf("permission"));
  await client.command({ type: "approve", id: request.id });
  expect(await run).toMatchObject({ outcome: "done" });
  await team.session.close();
  await client.event(({ type }) => type === "session_closed");

  const board = await openTeamBoard({ cwd: team.cwd });
  await board.add(tasks("later"));
  await board.close();
  const truth = { live: false, tasks: [{ id: "a", status: "completed" }, { id: "later" }] };
  expect(await client.next(({ tasks }) => tasks?.length === 2)).toMatchObject(truth);
  expect((await connect(url)).state).toMatchObject(truth);
  expect(await client.command({ type: "pause" })).toMatchObject({ code: "team_not_running" });
});
