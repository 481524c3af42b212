import { expect, test } from "vitest";
import { call, latch } from "../../src/testing.js";
import { cliProject } from "../support/cli.js";
import { doTask } from "../support/team.js";

const ONE = [{ id: "a", subject: "First" }];

test("a second terminal watches, messages, pauses and resumes a run", async () => {
  const held = latch();
  const { crewboard, run, requests } = await cliProject(ONE, async (request) => {
    if (request.step > 0) return doTask(request);
    await held.wait();
    return call("Read", { file_path: "plan.json" });
  });
  const running = crewboard.start(...run);
  await held.reached;
  const { agent } = requests[0];
  const watching = crewboard.start("status", "--watch");
  const following = crewboard.start("log", agent, "--follow");
  await Promise.all([watching.printed(/is running/), following.printed(/First/)]);

  expect((await crewboard("status")).stdout).toMatch(new RegExp(`${agent} +a `));
  await crewboard.json("send", agent, "Use", "tabs");
  expect((await crewboard("send", "nobody", "Hello")).stderr).toContain(agent);
  await crewboard.json("pause");
  expect((await crewboard.json("status")).paused).toBe(true);
  await crewboard.json("resume");
  held.open();

  expect((await running.exited).code).toBe(0);
  expect(requests.at(-1).text).toContain("Use tabs");
  await Promise.all([watching.printed(/landed +a/), following.printed(/TaskUpdate taskId=a/)]);
  for (const { child, exited } of [watching, following]) {
    child.kill("SIGINT");
    expect((await exited).code).toBe(0);
  }
});

test("status --watch notices a leader that was killed", async () => {
  const held = latch();
  const { crewboard, run } = await cliProject(ONE, () => held.wait().then(() => "Too late"));
  const running = crewboard.start(...run);
  await held.reached;
  const watching = crewboard.start("status", "--watch");
  await watching.printed(/is running/);

  running.child.kill("SIGKILL");

  await watching.printed(/is not running/);
  expect((await crewboard.json("status")).live).toBe(false);
  held.open();
});

test("status --watch sees the board change while no leader runs", async () => {
  const { crewboard } = await cliProject(ONE);
  await crewboard.json("task", "add", "First");
  const watching = crewboard.start("status", "--watch");
  await watching.printed(/has not run yet/);

  await crewboard.json("task", "add", "Second");

  await watching.printed(/board +0 of 2 completed/);
});

test("stop ends the run so that it can go on, and after an interrupt it waits for a message", async () => {
  const held = latch();
  const { crewboard, run, requests } = await cliProject(ONE, async (request) => {
    await held.wait();
    return doTask(request);
  });
  const running = crewboard.start(...run);
  await held.reached;

  await crewboard.json("stop");
  expect((await running.exited).code).toBe(130);

  const again = crewboard.start(...run);
  await expect.poll(() => requests.length, { timeout: 60_000 }).toBe(2);
  expect((await crewboard("interrupt", "nobody")).code).toBe(2);
  await crewboard.json("interrupt", requests[0].agent);
  await again.printed(/is interrupted/);

  held.open();
  await crewboard.json("send", requests[0].agent, "Use tabs");
  expect((await again.exited).code).toBe(0);
  expect(requests.at(-1).text).toContain("Use tabs");
});

test("a question parks the run, and the printed command answers it", async () => {
  const { crewboard, run } = await cliProject(ONE, (request) =>
    request.text.includes("Postgres") ? doTask(request) : call("AskUser", { question: "Which database?" }),
  );

  const { code, stdout } = await crewboard(...run);

  expect(code).toBe(3);
  const [, id] = /Which database\?\n +crewboard answer (\S+)/.exec(stdout);
  expect((await crewboard("answer", "wrong-id", "Postgres")).code).toBe(2);
  await crewboard.json("answer", id, "Postgres");
  expect((await crewboard(...run)).code).toBe(0);
});

test("a person rejects a plan, then approves the next", async () => {
  let approved = false;
  const { crewboard, run } = await cliProject(ONE, (request) => {
    if (approved) return doTask(request);
    return call("ExitPlanMode", { plan: request.text.includes("Too vague") ? "Write a.txt" : "Do things" });
  });
  const awaitedPlan = async (plan) => {
    const { code, stdout } = await crewboard(...run, "--plan-approval", "human");
    expect(code).toBe(3);
    return new RegExp(`${plan}\n +crewboard approve (\\S+)`).exec(stdout)[1];
  };

  await crewboard.json("reject", await awaitedPlan("Do things"), "Too vague");
  await crewboard.json("approve", await awaitedPlan("Write a.txt"));
  approved = true;

  expect((await crewboard(...run, "--plan-approval", "human")).code).toBe(0);
});
