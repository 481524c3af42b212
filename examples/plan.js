// A plan taken to a branch, with a tool of the host's. For a real model, pass "provider/id" and leave the sandbox on.
import { createSession, defineTool } from "crewboard";
import { call, scriptedModel } from "crewboard/testing";
import * as z from "zod";
import { scratchRepository } from "./scratch-repository.js";

const greeting = defineTool({
  name: "Greeting",
  description: "Gives the approved greeting for a language.",
  input: z.object({ language: z.enum(["en", "fr"]) }),
  readOnly: true,
  run: ({ language }) => ({ en: "Hello", fr: "Bonjour" })[language],
});

const model = scriptedModel(({ taskId, step, latest }) =>
  step === 0
    ? call("Greeting", { language: taskId })
    : [
        call("Write", { file_path: `${taskId}.txt`, content: `${latest}\n` }),
        call("TaskUpdate", { taskId, status: "completed", summary: `${taskId}.txt holds the greeting.` }),
      ],
);

const cwd = scratchRepository();
const session = await createSession({ cwd, model, tools: [greeting], check: "! grep -qs TODO *.txt", sandbox: false });
session.on("event", (event) => {
  if (event.type === "task_changed") console.log(`${event.task.id}: ${event.change}`);
});
const report = await session.run({
  plan: [
    { id: "en", subject: "Greet in English" },
    { id: "fr", subject: "Greet in French", blockedBy: ["en"] },
  ],
});
await session.close();
console.log(`${report.outcome}: git -C ${cwd} log ${report.branch}`);
