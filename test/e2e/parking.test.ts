import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openTeam } from "../../src/index.js";
import { call, latch } from "../../src/testing.js";
import { cliProject, jsonLines } from "../support/cli.js";
import { after, byAgent, byTask, doTask, inOrder, requestOf, startTeam, statusesOf, tasks } from "../support/team.js";
import { tempFolder } from "../support/temp.js";

const ask = (question = "Which colour?") => call("AskUser", { question });

/** Closes the session and opens the team's next one, with the same model. */
async function reopen({ session, cwd, env, model }, options = {}) {
  await session.close();
  return startTeam(doTask, { cwd, env, model, ...options });
}

test("a question parks one task, the run exits 3, and an answer given meanwhile reaches the next run", async () => {
  const script = byTask({ a: [ask("Red, or $(touch pwned)?"), doTask] });
  const { crewboard, run, requests } = await cliProject(tasks("a", "b", "c:a"), script, "openai-compatible");
  const told = join(tempFolder(), "told");
  const args = [
    ...run,
    "--teammates",
    "1",
    "--json",
    "--notify",
    `echo "$CREWBOARD_EVENT $CREWBOARD_MESSAGE" >> ${told}`,
  ];
  const parked = await crewboard(...args);
  const { report } = jsonLines(parked.stdout).at(-1);
  expect([parked.code, statusesOf(report)]).toEqual([3, { a: "in_progress", b: "completed", c: "pending" }]);
  const [{ id }] = report.requests;
  expect(readFileSync(told, "utf8").trim().split("\n").sort()).toEqual([
    `request_opened mate-1 waits for you (question ${id}): Red, or $(touch pwned)?`,
    `run_finished The run is over: stopped. Waiting for your decision on ${id}.`,
  ]);

  expect((await crewboard(...args)).code).toBe(3);
  expect(requests).toHaveLength(2);
  await crewboard.json("answer", id, "Green");
  expect((await crewboard("answer", id, "Blue")).code).toBe(2);
  expect((await crewboard(...args)).code).toBe(0);
  expect(requests[2].latest).toContain("The user answers: Green");
});

test("plans for a person each park their task, and a rejection and an approval reach the next run", async () => {
  const plan = (text) => call("ExitPlanMode", { plan: text });
  const script = byTask({ a: [plan("A"), doTask], b: [plan("B"), doTask, plan("Better B")] });
  const first = await startTeam(script, { planApproval: "human", teammates: 1 });
  const { requests } = await first.run("a", "b");
  await first.session.close();
  const idOf = (task) => requests.find(({ taskId }) => taskId === task).id;
  await first.session.team.command({ type: "approve", id: idOf("a") });
  await first.session.team.command({ type: "reject", id: idOf("b"), feedback: "Too bold" });

  const second = await reopen(first, { planApproval: "human", teammates: 1 });
  expect(await second.run("a", "b")).toMatchObject({ outcome: "stopped", requests: [{ text: "Better B" }] });
  expect(second.landedFiles()).toEqual(["README.md", "a.txt"]);
  expect(first.model.requests.findLast(({ taskId }) => taskId === "b").text).toContain("Too bold");
});

test("an answer that the model has not yet seen survives the end of the run, and is not repeated", async () => {
  const [held, stop] = [latch(), new AbortController()];
  const first = await startTeam(inOrder(ask(), after(held, "Never sent."), doTask), { attended: true });
  const running = first.session.run({ plan: tasks("a"), signal: stop.signal });
  const { request } = await first.until(requestOf("question"));
  await first.session.command({ type: "answer", id: request.id, text: "Green" });
  await held.reached;
  stop.abort();
  await running;

  expect((await (await reopen(first)).run("a")).outcome).toBe("done");
  expect(first.model.requests.at(-1).text.match(/Green/g)).toHaveLength(1);
});

test("a lead that waits for an answer is not called until it has one", async () => {
  const lead = inOrder(ask(), "Thanks.");
  const first = await startTeam(byAgent({ lead }));
  const [{ id }] = (await first.session.run({ goal: "Paint" })).requests;
  const { session } = await reopen(first);
  expect(await session.run({ goal: "Paint" })).toMatchObject({ requests: [{ id }], spend: { calls: 0 } });
  await session.close();
  await session.team.command({ type: "answer", id, text: "Green" });
  expect(await (await reopen(first)).session.run({ goal: "Paint" })).toMatchObject({
    outcome: "done",
    summary: "Thanks.",
  });
});

test("a question does not outlive its task when a message lets the teammate finish", async () => {
  const first = await startTeam(inOrder(ask(), ask("Again: which?"), doTask));
  await first.run("a");
  const nudge = async (last) => {
    await last.session.close();
    await last.session.team.command({ type: "send", to: "mate-1", text: "Pick one yourself" });
    return reopen({ ...last, model: first.model });
  };
  const second = await nudge(first);
  expect((await second.run("a")).requests).toMatchObject([{ text: "Again: which?" }]);
  expect(await (await nudge(second)).run("a")).toMatchObject({ outcome: "done", requests: [] });
});

test("a message to a run that is starting is taken at once, and calls no model before the baseline", async () => {
  const { session, cwd, env, model, until } = await startTeam(doTask, { check: "sleep 600" });
  const running = session.run({ plan: tasks("a") });
  await session.command({ type: "send", to: "lead", text: "Early" });
  await until(({ type }) => type === "command_started");
  await (await openTeam({ cwd, env })).command({ type: "send", to: "lead", text: "Later" });
  expect(model.requests).toEqual([]);
  await session.close();
  expect((await running).outcome).toBe("interrupted");
});

test("a notify command that fails is reported, and changes nothing", async () => {
  const { run, until } = await startTeam(doTask, { notify: "echo No route; exit 1", isolation: "none" });
  expect((await run("a")).outcome).toBe("done");
  expect((await until(({ type }) => type === "notice")).text).toContain("No route");
});
