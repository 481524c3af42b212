import { expect, test } from "vitest";
import { call } from "../../src/testing.js";
import {
  background,
  byAgent,
  byTask,
  codesIn,
  doTask,
  inOrder,
  resultsIn,
  send,
  spawn,
  startTeam,
  statusesOf,
  tasks,
} from "../support/team.js";

const create = (...specs) => call("TaskCreate", { tasks: tasks(...specs) });
const update = (taskId, fields) => call("TaskUpdate", { taskId, ...fields });
const start = (scripts, options = {}) => startTeam(byAgent(scripts), { isolation: "none", ...options });

test("bad-graph-refused: a model's bad graph runs no hook and no check", async () => {
  const told = [];
  const lead = inOrder([create("a:b", "b:a"), create("a:nothing"), update("a", { status: "pending" })]);
  const hooks = { TaskCreated: (input) => void told.push(input) };
  const { session, requestsOf, eventsOf } = await startTeam(byAgent({ lead }), { check: "true", hooks });
  await session.prompt("Go");

  expect(codesIn(requestsOf("lead")[1])).toEqual(["graph_invalid", "graph_invalid", "task_unknown"]);
  expect([told, eventsOf("command_started")]).toEqual([[], []]);
});

test("links under a wrong name are refused with the valid names, and not dropped", async () => {
  const lead = inOrder([
    call("TaskCreate", { tasks: [{ subject: "B", dependencies: ["a"] }] }),
    call("TaskCreate", { tasks: tasks("b"), blockedBy: ["a"] }),
    update("b", { blockedBy: ["a"] }),
  ]);
  const { session, requestsOf } = await start({ lead });
  await session.prompt("Go");

  expect(resultsIn(requestsOf("lead")[1]).map(({ text }) => text)).toEqual([
    expect.stringMatching(/^Error \[invalid_input\].*no field dependencies.*blockedBy/),
    expect.stringMatching(/^Error \[invalid_input\].*tasks alone/),
    expect.stringMatching(/^Error \[invalid_input\].*no field blockedBy.*addBlockedBy/),
  ]);
  expect(session.view.tasks.size).toBe(0);
});

test("an update that is refused in part changes nothing", async () => {
  const lead = inOrder(create("a"), "Planned.", update("a", { priority: 0, status: "cancelled" }));
  const { session, requestsOf } = await start({ lead });
  await session.run({ goal: "Go" });

  expect(codesIn(requestsOf("lead")[3])).toEqual(["task_state_invalid"]);
  expect(session.view.tasks.get("a").priority).toBe(2);
});

test("a task cannot be kept for a path, or for a role whose model has no key", async () => {
  const roles = [{ name: "remote", description: "Needs a key", model: "openai-compatible/none" }];
  const lead = inOrder(spawn("ann"), [
    call("TaskCreate", { subject: "A", agent: "/root/ann" }),
    call("TaskCreate", { subject: "B", agent: "remote" }),
    update("a", { owner: "/root/ann" }),
  ]);
  const { session, requestsOf } = await start({ lead, ann: () => "Ready." }, { roles });

  expect(await session.run({ goal: "Go" })).toMatchObject({ outcome: "done", tasks: [] });
  expect(codesIn(requestsOf("lead")[2])).toEqual(["agent_type_invalid", "setup_failed", "agent_unknown"]);
});

test("one-name-one-agent: a model's name that differs only in case does not stop the hiring", async () => {
  const lead = inOrder(background("Mate-1"), call("TaskCreate", { id: "a", subject: "A" }));
  const { session } = await start({ lead, "Mate-1": () => "Ready." });
  expect(await session.run({ goal: "Go" })).toMatchObject({ outcome: "done", tasks: [{ owner: "mate-2" }] });
});

test.each(["pending", "failed"])("a teammate may block its task and call it %s in one update", async (status) => {
  const block = (more) => update("a", { addBlockedBy: ["first"], ...more });
  const other = byTask({ a: [[create("first"), block({ status: "completed" })], block({ status }), doTask] });
  const { run, eventsOf } = await start({ other }, { teammates: 1 });

  expect(statusesOf(await run("a"))).toEqual({ a: "completed", first: "completed" });
  const refusals = eventsOf("tool_finished").filter(({ failed }) => failed);
  expect(refusals.map(({ summary }) => summary)).toEqual([expect.stringContaining("[invalid_input]")]);
});

test("a teammate can start from a fork of the lead's history", async () => {
  const lead = inOrder([spawn("ann", { fork: true }), spawn("bob")]);
  const { session, requestsOf } = await start({ lead, other: () => "Ready." });
  await session.run({ goal: "The password is plum" });
  expect(["ann", "bob"].map((name) => requestsOf(name)[0].text.includes("plum"))).toEqual([true, false]);
});

test("a named agent that only reads is a teammate too, and both sides are told how its answer comes back", async () => {
  const lead = inOrder([call("TeamCreate", { team_name: "team" }), spawn("scout", { subagent_type: "explore" })]);
  const { session, requestsOf } = await start({ lead, scout: inOrder(send("lead", "Found it.")) });
  await session.run({ goal: "Go" });

  expect(resultsIn(requestsOf("lead")[1])[1].text).toContain("No <result> comes from a teammate");
  expect(requestsOf("scout")[0].system).toContain("answer it with SendMessage");
  expect(requestsOf("lead").at(-1).text).toMatch(/from="scout"[^>]*>\nFound it\./);
});
