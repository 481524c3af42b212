// A lead plans a goal, and the host decides on each teammate's plan before anything is written.
import { createSession } from "crewboard";
import { call, scriptedModel } from "crewboard/testing";
import { scratchRepository } from "./scratch-repository.js";

const scripts = {
  lead: [call("TaskCreate", { id: "notes", subject: "Add release notes" }), "Planned.", "The notes have landed."],
  "mate-1": [
    call("ExitPlanMode", { plan: "Rewrite the README." }),
    call("ExitPlanMode", { plan: "Add NOTES.md." }),
    call("Write", { file_path: "NOTES.md", content: "# 1.0\n" }),
    call("TaskUpdate", { taskId: "notes", status: "completed", summary: "NOTES.md has the notes." }),
  ],
};

const session = await createSession({
  cwd: scratchRepository(),
  model: scriptedModel(({ agent }) => scripts[agent].shift()),
  sandbox: false,
  planApproval: "human",
  approve({ agent, text }) {
    const approve = !text.includes("README");
    console.log(`${agent} plans: ${text} ${approve ? "Approved." : "Rejected."}`);
    return approve || { approve, feedback: "Leave the README alone." };
  },
});
const report = await session.run({ goal: "Write release notes" });
await session.close();
console.log(`${report.outcome}: ${report.summary}`);
