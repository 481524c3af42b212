import { expect, test } from "vitest";
import * as z from "zod";
import { defineTool } from "../../src/index.js";
import { call, latch } from "../../src/testing.js";
import {
  after,
  agentIs,
  byAgent,
  doTask,
  inOrder,
  outcomeOf,
  send,
  spawn,
  startTeam,
  taskIs,
} from "../support/team.js";

const wait = call("WaitAgent", {});
const createTeam = call("TeamCreate", {});
const start = (scripts, options = {}) => startTeam(byAgent(scripts), { isolation: "none", ...options });

test("a goal's run waits for its interrupted lead, and resume lets it go on", async () => {
  const held = latch();
  const team = await start({ lead: inOrder(after(held, "Never."), call("TaskCreate", { id: "a", subject: "A" })) });
  const running = team.session.run({ goal: "Go" });
  await held.reached;
  await team.session.team.command({ type: "interrupt", agent: "lead" });
  await team.session.team.command({ type: "resume" });

  expect(await running).toMatchObject({ outcome: "done", tasks: [{ id: "a", status: "completed" }] });
});

test("waiting-is-free: a teammate that waits for work ends its turn, and so can be given a task", async () => {
  const lead = inOrder([createTeam, spawn("ann")], call("TaskCreate", { id: "a", subject: "A" }));
  const team = await start({ lead, ann: inOrder(wait, doTask) }, { attended: true });
  await team.session.prompt("Go");
  await team.until(taskIs("a", "completed"));
  expect(team.requestsOf("ann")).toHaveLength(2);
});

test("waiting-is-free: an idle notice that is already there does not end a wait", async () => {
  const held = latch();
  const annRests = async () => {
    await team.until((event) => event.text === "Ready.");
    await expect.poll(() => team.session.view.agents.get("ann").state, { timeout: 60_000 }).toBe("idle");
  };
  const team = await start({
    lead: inOrder([createTeam, spawn("bob")], spawn("ann"), after(annRests, wait)),
    ann: after(() => expect.poll(() => team.requestsOf("lead").length, { timeout: 60_000 }).toBe(3), "Ready."),
    bob: inOrder(after(held, send("lead", "News"))),
  });
  const turn = team.session.prompt("Go");
  await Promise.race([turn, team.until(agentIs("lead", "waiting"))]);
  held.open();
  await turn;
  expect(team.requestsOf("lead")[3].latest).toMatch(/ann is idle[\s\S]*News/);
});

test("a person's next prompt ends the lead's wait", async () => {
  const team = await start({ lead: inOrder(wait, "First.", "Second.") }, { attended: true });
  const first = team.session.prompt("One");
  await team.until(agentIs("lead", "waiting"));
  expect(await Promise.all([first, team.session.prompt("Two")])).toEqual(["First.", "Second."]);
});

test("a prompt ends although its sub-agent waits for the lead, and the lead for nothing", async () => {
  const team = await start({ lead: inOrder(spawn("scout"), wait), scout: inOrder(send("lead", "Which file?"), wait) });
  expect(await team.session.prompt("Go")).toBe("Done.");
  for (const name of ["scout", "lead"]) expect(team.requestsOf(name)[2].latest).toContain("nothing more to wait for");
});

test("silence-cannot-hang: a teammate is woken when the sub-agent that it rests on is stopped", async () => {
  const held = latch();
  const helper = () => team.model.requests[1].agent;
  const team = await start({
    "mate-1": inOrder(
      call("Agent", { subagent_type: "explore", prompt: "Look" }),
      () => send(helper(), "Look again"),
      "I will wait.",
      doTask,
    ),
    other: inOrder("Nothing.", after(held, "Never.")),
  });
  const running = team.run("a");
  const { seq } = await team.until((event) => event.text === "I will wait.");
  await Promise.all([held.reached, team.until((event) => event.seq > seq && agentIs("mate-1", "idle")(event))]);
  await team.session.command({ type: "stop", target: helper() });
  expect(await running).toMatchObject({ outcome: "done" });
});

test("silence-cannot-hang: turns that a host's tool ends are reminded, then spend attempts", async () => {
  const run = () => ({ text: "Bye.", endsTurn: true });
  const tools = [defineTool({ name: "Quit", description: "Ends the turn", input: z.object({}), run })];
  const team = await start({ other: () => call("Quit", {}) }, { tools, attempts: 2 });
  expect(outcomeOf(await team.run("a"), "a")).toMatchObject({ status: "failed", setback: { kind: "stalled" } });
  expect(team.model.requests).toHaveLength(4);
});
