import { expect, test } from "vitest";
import { call, latch } from "../../src/testing.js";
import {
  after,
  agentIs,
  byAgent,
  doTask,
  inOrder,
  respond,
  resultsIn,
  spawn,
  startTeam,
  taskIs,
  tasks,
} from "../support/team.js";

const OPTIONS = { isolation: "none", planApproval: "lead" };
const plan = call("ExitPlanMode", { plan: "Add a file." });
const create = call("TaskCreate", { tasks: tasks("a") });
const scout = call("Agent", { subagent_type: "explore", description: "Find the bug", prompt: "Look" });
const said = (text) => (event) => event.type === "agent_said" && event.text === text;

test("approval-cannot-deadlock: a request sends the lead's foreground sub-agent to the background, and its result still comes once", async () => {
  const held = latch();
  const team = await startTeam(
    byAgent({
      lead: inOrder(create, scout, respond(true), "Approved."),
      "mate-1": inOrder(plan, doTask),
      other: after(held, "It is in a.ts."),
    }),
    OPTIONS,
  );
  const running = team.session.run({ goal: "Go" });
  await Promise.all([team.until(taskIs("a", "completed")), team.until(said("Approved."))]);
  held.open();

  expect((await running).outcome).toBe("done");
  const requests = team.requestsOf("lead");
  expect(requests[2].latest).toMatch(/goes on in the background.*<request type="plan"/s);
  expect(requests[4].latest).toMatch(/<result [^>]*answers="Find the bug">\nIt is in a\.ts\./);
  expect(requests.at(-1).text.match(/It is in a\.ts/g)).toHaveLength(1);
});

test("approval-cannot-deadlock: a lead that has read a request may ask a sub-agent about it, and gets the answer in place", async () => {
  const lead = inOrder(create, "Planned.", scout, respond(true));
  const script = byAgent({ lead, "mate-1": inOrder(plan, doTask), other: () => "The plan is sound." });
  const { session, requestsOf } = await startTeam(script, OPTIONS);

  expect((await session.run({ goal: "Go" })).outcome).toBe("done");
  expect(resultsIn(requestsOf("lead")[3])[0].text).toContain("The plan is sound.");
});

/** The lead asks ann, who is busy, to leave. Then bob submits a plan, and finishes while ann has yet to answer. */
async function askBusyAnnToLeave(annsAnswer, ...leadsNextSteps) {
  const busy = latch();
  const forBob = call("TaskCreate", { id: "a", subject: "A", agent: "bob" });
  const asked = () => team.until((event) => event.request?.kind === "shutdown");
  const team = await startTeam(
    byAgent({
      lead: inOrder(
        [spawn("ann"), spawn("bob"), forBob],
        after(() => busy.reached, call("StopAgent", { name: "ann" })),
        respond(true),
        ...leadsNextSteps,
        "Approved.",
      ),
      ann: inOrder(after(busy, "Ready."), annsAnswer),
      bob: inOrder("Ready.", after(asked, plan), doTask),
    }),
    { ...OPTIONS, shutdownDeadline: "1h" },
  );
  const running = team.session.run({ goal: "Go" });
  await Promise.all([team.until(taskIs("a", "completed")), team.until(said("Approved."))]);
  return { ...team, busy, running };
}

test.each([
  ["leaves", respond(true), "Stopped ann.", false],
  ["refuses", respond(false, "Not yet"), "ann stays: Not yet", true],
])(
  "a request ends the lead's wait in StopAgent, and it hears later that the teammate %s",
  async (_, answer, word, stays) => {
    const { busy, running, requestsOf, events } = await askBusyAnnToLeave(answer);
    busy.open();

    expect((await running).outcome).toBe("done");
    expect(requestsOf("lead")[4].latest).toContain(word);
    expect(events.some(agentIs("ann", "stopped"))).toBe(!stays);
  },
);

test("a lead that has stopped waiting for a teammate's answer is not told that it stays once it is gone", async () => {
  const force = call("StopAgent", { name: "ann", force: true });
  const { running, requestsOf } = await askBusyAnnToLeave(respond(true), force);

  expect((await running).outcome).toBe("done");
  expect(requestsOf("lead").at(-1).text).not.toContain("ann stays");
});

test("approval-cannot-deadlock: a shutdown request that nobody waits for ends with the run", async () => {
  const { session, running, events } = await askBusyAnnToLeave(respond(true));
  await session.command({ type: "stop" });

  expect(await running).toMatchObject({ outcome: "interrupted" });
  expect([session.view.requests.size, events.some(agentIs("ann", "stopped"))]).toEqual([0, false]);
});

test("approval-cannot-deadlock: a request ends the lead's wait for a person, whose answer then comes by mail", async () => {
  const lead = inOrder(create, call("AskUser", { question: "Which colour?" }), respond(true), "Approved.");
  const team = await startTeam(byAgent({ lead, other: inOrder(plan, doTask) }), { ...OPTIONS, attended: true });
  const running = team.session.run({ goal: "Go" });
  await Promise.all([team.until(taskIs("a", "completed")), team.until(said("Approved."))]);
  const [id] = team.session.view.requests.keys();
  await team.session.command({ type: "answer", id, text: "Green" });

  expect((await running).outcome).toBe("done");
  expect(team.requestsOf("lead")[4].latest).toContain("The user answers: Green");
});

test("a question whose answer is to come by mail stays open when the lead asks another, and not when it asks again", async () => {
  const ask = (question) => call("AskUser", { question });
  const questions = [ask("Which colour?"), ask("Which size?"), ask("Which size?")];
  const lead = inOrder(create, questions, respond(true), "Approved.");
  const team = await startTeam(byAgent({ lead, other: inOrder(plan, doTask) }), { ...OPTIONS, attended: true });
  const running = team.session.run({ goal: "Go" });
  await Promise.all([team.until(taskIs("a", "completed")), team.until(said("Approved."))]);
  const open = [...team.session.view.requests.values()];
  expect(open.map(({ text }) => text)).toEqual(["Which colour?", "Which size?"]);
  for (const [place, text] of ["Green", "Large"].entries()) {
    await team.session.command({ type: "answer", id: open[place].id, text });
  }

  expect((await running).outcome).toBe("done");
  expect(team.requestsOf("lead").at(-1).text).toMatch(/answers: Green.*answers: Large/s);
});
