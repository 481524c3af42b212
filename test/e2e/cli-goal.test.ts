import { expect, test } from "vitest";
import { call } from "../../src/testing.js";
import { cliProject, jsonLines } from "../support/cli.js";
import { git } from "../support/repository.js";
import { BRANCH, byAgent, doTask, inOrder, read, respond, tasks, write } from "../support/team.js";

test.each(["anthropic", "openai"])(
  "a goal reaches the branch over %s's HTTP format, with a plan rejected and then approved",
  async (format) => {
    const plan = (text) => call("ExitPlanMode", { plan: text });
    const script = byAgent({
      lead: inOrder(
        read("plan.json"),
        call("TaskCreate", { tasks: tasks("login") }),
        "Planned.",
        respond(false, "Name the file"),
        "Rejected.",
        respond(true),
        "Approved.",
        "Login has landed.",
      ),
      other: inOrder(plan("Do things"), write("early.txt", "x"), plan("Write login.txt"), doTask),
    });
    const { crewboard, repository, requests, model } = await cliProject([], script, format);
    const options = ["--model", model, "--plan-approval", "lead", "--check", "test ! -e early.txt", "--no-sandbox"];

    const { code, stdout } = await crewboard("run", "Add a login", ...options, "--json");

    expect(code).toBe(0);
    const events = jsonLines(stdout);
    const decisions = events.filter(({ type }) => type === "request_closed").map(({ decision }) => decision.approve);
    expect(decisions).toEqual([false, true]);
    const heard = requests.filter(({ agent }) => agent === "mate-1").map(({ latest }) => latest);
    expect(heard.slice(1)).toEqual([
      expect.stringMatching(/rejected[\s\S]*Name the file/),
      expect.stringContaining("Error [plan_mode]"),
      expect.stringContaining("approved"),
    ]);
    expect(git(repository, "ls-tree", "--name-only", BRANCH).split("\n")).toEqual(["login.txt", "plan.json"]);
    expect(events.find(({ type }) => type === "run_finished").report.summary).toBe("Login has landed.");
  },
);
