import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { createSession } from "../../src/index.js";
import { call, scriptedModel } from "../../src/testing.js";
import { git, makeRepository } from "./repository.js";
import { tempFolder } from "./temp.js";

export const BRANCH = "crewboard/team";

export const write = (file_path, content) => call("Write", { file_path, content });
export const read = (file_path) => call("Read", { file_path });
export const submit = (taskId, summary = `Did ${taskId}.`) =>
  call("TaskUpdate", { taskId, status: "completed", summary });

/** The least that a teammate can do: a file named after its task, handed in. */
export const doTask = ({ taskId }) => [write(`${taskId}.txt`, `${taskId}\n`), submit(taskId)];

/** `tasks("a", "b:a", "c:a,b")`: ids, each with its blockers after a colon. */
export function tasks(...specs) {
  return specs.map((spec) => {
    const [id, blockers] = spec.split(":");
    return { id, subject: `Task ${id}`, blockedBy: blockers?.split(",") ?? [] };
  });
}

/** A script that plays its steps in order, then says "Done.". A step may be a function of the request. */
export function inOrder(...steps) {
  return (request) => {
    const step = steps.length > 0 ? steps.shift() : "Done.";
    return typeof step === "function" ? step(request) : step;
  };
}

/** One script for each agent, by name. `other` plays the rest. */
export function byAgent({ other = doTask, ...scripts }) {
  return (request) => (scripts[request.agent] ?? other)(request);
}

/** A real session on a real repository, with only the model scripted. It is closed when the test ends. */
export async function startTeam(script, { files, cwd = makeRepository(files), ...options } = {}) {
  const env = options.env ?? { ...process.env, XDG_STATE_HOME: tempFolder() };
  const model = scriptedModel(script);
  const session = await createSession({ cwd, model, sandbox: false, threads: 1, ...options, env });
  onTestFinished(() => session.close());
  const events = [];
  session.on("event", (event) => events.push(event));
  const branch = `crewboard/${options.team ?? "team"}`;
  return {
    session,
    model,
    cwd,
    env,
    events,
    run: (...specs) => session.run({ plan: tasks(...specs) }),
    requestsOf: (agent) => model.requests.filter((request) => request.agent === agent),
    eventsOf: (type) => events.filter((event) => event.type === type),
    /** The first event that fits, whether it has happened yet or not. */
    until: (fits) =>
      events.find(fits) ?? new Promise((resolve) => session.on("event", (event) => fits(event) && resolve(event))),
    landed: (path) => git(cwd, "show", `${branch}:${path}`),
    landedFiles: () => git(cwd, "ls-tree", "-r", "--name-only", branch).split("\n"),
  };
}

export const taskIs = (id, change) => (event) =>
  event.type === "task_changed" && event.task.id === id && event.change === change;
export const agentIs = (name, state) => (event) =>
  event.type === "agent_changed" && event.agent.name === name && event.agent.state === state;
export const requestOf = (kind) => (event) => event.type === "request_opened" && event.request.kind === kind;

export const outcomeOf = (report, id) => report.tasks.find((task) => task.id === id);
export const statusesOf = (report) => Object.fromEntries(report.tasks.map(({ id, status }) => [id, status]));

/** One list of steps for each task, played across all of its assignments. Other tasks get `doTask`. */
export function byTask(steps) {
  const scripts = new Map(Object.entries(steps).map(([id, list]) => [id, inOrder(...list)]));
  return (request) => (scripts.get(request.taskId) ?? doTask)(request);
}

/** A step that is held until `gate`, a latch or a function that gives a promise, lets it go. */
export const after = (gate, step) => async (request) => {
  await (gate.wait ? gate.wait() : gate());
  return typeof step === "function" ? step(request) : step;
};

export const spawn = (name, more = {}) =>
  call("Agent", { name, subagent_type: "general", prompt: `Be ${name}.`, ...more });
export const background = (name, more = {}) =>
  spawn(name, { subagent_type: "explore", run_in_background: true, ...more });
export const send = (to, message, wake = undefined) => call("SendMessage", { to, message, wake });
export const requestIdIn = (text) => [...text.matchAll(/request_id="([^"]+)"/g)].at(-1)?.[1];
export const respond =
  (approve, feedback = undefined) =>
  (request) =>
    call("Respond", { request_id: requestIdIn(request.text), approve, feedback });

/** The results of the calls in the model's last reply. */
export const resultsIn = ({ messages }) =>
  messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1).filter(({ role }) => role === "tool");

/** A shell command that waits until the test calls `open`. */
export function shellLatch() {
  const path = join(tempFolder(), "open");
  return { command: `until test -e ${path}; do sleep 0.02; done`, open: () => writeFileSync(path, "") };
}

/** "ok" or the error's code, for each call in the model's last reply. */
export const codesIn = (request) => resultsIn(request).map(({ text }) => /^Error \[(\w+)\]/.exec(text)?.[1] ?? "ok");
