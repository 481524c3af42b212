import { expect, test } from "vitest";
import { call } from "../../src/testing.js";
import { after, agentIs, byAgent, inOrder, startTeam } from "../support/team.js";
import { echoJob, forever, jobOf } from "../support/workflow.js";

const script = "return pipeline(args, (item) => agent(item))";
const runIdIn = ({ text }) => /wf-\w+/.exec(text)[0];

test("the lead mends a syntax error, starts a workflow, and the run waits for its result", async () => {
  const lead = inOrder(
    call("Workflow", { script: "\nreturn (" }),
    call("Workflow", { script, args: ["a", "b"] }),
    call("WaitAgent"),
  );
  const other = after(() => until(agentIs("lead", "waiting")), echoJob);
  const { session, requestsOf, until } = await startTeam(byAgent({ lead, other }));
  expect(await session.run({ goal: "Audit." })).toMatchObject({ outcome: "done" });
  const [, afterError, , afterWait] = requestsOf("lead");
  expect(afterError.latest).toContain("line 2: syntax error");
  expect(afterWait.latest).toMatch(/<result path="\/root\/wf-\w+" status="completed".*\n\["A","B"\]/);
});

test("a workflow's result stays out of a later turn, and then opens one of its own", async () => {
  let release: (text: string) => void;
  const held = new Promise((resolve) => (release = resolve));
  const lead = inOrder(
    call("Workflow", { script, args: ["a"] }),
    "Started.",
    async () => {
      release("late");
      await team.until(({ type }) => type === "workflow_finished");
      return call("ListAgents");
    },
    "Second.",
    "Heard.",
  );
  const team = await startTeam(byAgent({ lead, other: () => held }));
  await team.session.prompt("One.");
  expect(await team.session.prompt("Two.")).toBe("Second.");
  await team.until(({ type, text }) => type === "agent_said" && text === "Heard.");
  expect(team.requestsOf("lead").map(({ text }) => text.includes('["late"]'))).toEqual([
    false,
    false,
    false,
    false,
    true,
  ]);
});

test("the lead stops a run by its id, hears nothing of it, and resumes it without the script", async () => {
  let stopped = false;
  const lead = inOrder(
    call("Workflow", { script, args: ["a", "b"] }),
    async (request) => {
      await team.until(({ status }) => status === "completed");
      return call("StopAgent", { name: runIdIn(request) });
    },
    (request) => {
      stopped = true;
      return call("Workflow", { resume: runIdIn(request) });
    },
    call("WaitAgent"),
  );
  const other = (request) => (jobOf(request) === "b" && !stopped ? forever() : echoJob(request));
  const team = await startTeam(byAgent({ lead, other }));
  await team.session.run({ goal: "Audit." });
  expect(
    team
      .requestsOf("lead")
      .at(-1)
      .text.match(/<result .*\n.*/g),
  ).toEqual([expect.stringContaining('["A","B"]')]);
  expect(team.model.requests.filter((request) => jobOf(request) === "a")).toHaveLength(1);
});

test("the lead's workflow cannot use, or learn of, a type of agent that the lead may not spawn", async () => {
  const lead = inOrder(call("Workflow", { script: `return agent("a", { agentType: "explore" })` }));
  const roles = [{ name: "secret", description: "Hidden." }];
  const team = await startTeam(byAgent({ lead, other: echoJob }), { roles, agentTypes: ["general"] });
  await team.session.run({ goal: "Audit." });
  expect(team.requestsOf("lead").at(-1).latest).toMatch(/1 item failed: .*Valid: general\.\)/);
});
