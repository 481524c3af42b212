import { expect, test } from "vitest";
import { messageTokens } from "../../src/model/request-size.js";
import { call, latch } from "../../src/testing.js";
import { after, byAgent, doTask, inOrder, read, respond, spawn, startTeam, taskIs } from "../support/team.js";

const WINDOW = 12_000;
const files = Object.fromEntries(
  [1, 2, 3, 4].map((n) => [`${n}.txt`, `Line of file ${n}, to fill the window.\n`.repeat(250)]),
);
const readAll = () => Object.keys(files).map((file) => read(file));

test("small-window: teammate and lead still know their task, plan and roster, and can still shut down", async () => {
  const [known, landed] = [{}, latch()];
  const note = (step) => (request) => {
    known[request.agent] = request.text;
    return step(request);
  };
  const task = { id: "a", subject: "Paint the fence", description: "In racing green" };
  const leads = inOrder(
    [call("TaskCreate", task), spawn("ada", { mode: "plan" })],
    "Planned.",
    respond(true),
    ...readAll(),
    after(
      landed,
      note(() => call("StopAgent", { name: "ada" })),
    ),
    call("TeamDelete"),
  );
  const works = inOrder(call("ExitPlanMode", { plan: "Two coats" }), ...readAll(), note(doTask));
  const ada = (request) => {
    if (request.latest.includes('type="shutdown"')) return respond(true)(request);
    return request.taskId ? works(request) : "Ready.";
  };
  // The summary says nothing, so what they know must come from the runtime.
  const script = (request) =>
    request.latest.includes("Your context is nearly full") ? "Nothing." : byAgent({ lead: leads, ada })(request);
  const models = { "scripted/model": { contextWindow: WINDOW } };
  const { session, model, until, eventsOf } = await startTeam(script, { files, models });
  const running = session.run({ goal: "Make the garden fit for a party" });
  await until(taskIs("a", "completed"));
  landed.open();

  expect((await running).outcome).toBe("done");
  expect(known.ada).toMatch(/<summary>.*Paint the fence.*In racing green.*Two coats.*<roster>.*lead/s);
  expect(known.lead).toMatch(/<summary>.*fit for a party.*<roster>.*ada/s);
  for (const text of Object.values(known)) expect(text).not.toContain("Line of file 1");
  expect(Math.max(...model.requests.map(({ messages }) => messageTokens(messages)))).toBeLessThan(WINDOW);
  expect(eventsOf("tool_finished").filter(({ failed }) => failed)).toEqual([]);
  expect([...session.view.agents.keys()]).toEqual(["lead"]);
});
