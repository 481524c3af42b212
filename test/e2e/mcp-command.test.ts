import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished, test } from "vitest";
import { CLI, cliEnvironment, cliIn } from "../support/cli.js";
import { commitFiles, git, makeRepository } from "../support/repository.js";
import { BRANCH, doTask, startTeam } from "../support/team.js";

/** The official client on `crewboard mcp`. `use` gives a result's JSON, and `text` its words. */
async function connect(cwd) {
  const client = new Client({ name: "test", version: "1" });
  const env = cliEnvironment();
  await client.connect(new StdioClientTransport({ command: process.execPath, args: [CLI, "mcp"], cwd, env }));
  onTestFinished(() => client.close());
  const text = async (name, input = {}) => (await client.callTool({ name, arguments: input })).content[0].text;
  return { client, text, use: async (name, input) => JSON.parse(await text(name, input)) };
}

test("the official client plans, claims and lands work through the check", async () => {
  const cwd = makeRepository({ "crewboard.json": JSON.stringify({ check: "! grep bug a.txt", sandbox: false }) });
  const { client, use, text } = await connect(cwd);
  const names = (await client.listTools()).tools.map(({ name }) => name);
  expect(names).toEqual(["add", "list", "show", "update", "claim", "finish", "release", "send"]);

  const tasks = [
    { id: "a", subject: "First" },
    { id: "b", subject: "Second", blockedBy: ["a"] },
  ];
  await use("add", { tasks });
  expect(await use("update", { id: "b", priority: 0 })).toMatchObject({ priority: 0, blockedBy: ["a"] });
  expect(await use("list", { ready: true })).toMatchObject({ total: 1, tasks: [{ id: "a" }] });
  expect(await text("claim", { as: "ann", id: "b" })).toContain("[task_blocked]");
  const { token } = await use("claim", { as: "ann" });
  expect(await text("show", { id: "a" })).not.toContain(token);
  expect(await text("update", { id: "a", status: "completed" })).toContain("[invalid_input]");
  expect(await text("finish", { id: "a", token })).toContain("Give either ref");

  git(cwd, "branch", BRANCH);
  git(cwd, "checkout", "-b", "work");
  commitFiles(cwd, { "a.txt": "bug\n" });
  const red = await use("finish", { id: "a", token, ref: "work" });
  expect(red).toMatchObject({ status: "in_progress", setback: { kind: "check" } });
  expect(git(cwd, "rev-parse", BRANCH)).toBe(git(cwd, "rev-parse", "main"));

  commitFiles(cwd, { "a.txt": "fine\n" });
  expect(await text("finish", { id: "a", token, ref: "work" })).toContain("[claim_stale]");
  expect(await use("finish", { id: "a", token: red.token, ref: "work" })).toMatchObject({ status: "completed" });
  expect(git(cwd, "show", `${BRANCH}:a.txt`)).toBe("fine");

  const second = await use("claim", { as: "ann" });
  await use("release", { id: "b", token: second.token });
  expect(await cliIn(cwd).json("task", "list", "--ready")).toMatchObject([{ id: "b" }]);
});

test("one-owner: two servers on one board hand each task out once", async () => {
  const cwd = makeRepository();
  const clients = await Promise.all([connect(cwd), connect(cwd)]);
  const ids = ["a", "b", "c", "d", "e", "f"];
  await clients[0].use("add", { tasks: ids.map((id) => ({ id, subject: id })) });
  const claims = clients.flatMap(({ text }, side) => ids.map((id) => text("claim", { as: `${id}${side}` })));
  const won = (await Promise.all(claims)).filter((text) => !text.includes("[nothing_ready]"));
  expect(won.map((text) => JSON.parse(text).id).sort()).toEqual(ids);
});

test("mail reaches the team, from a name that cannot pass for the user's", async () => {
  const { cwd, run, model } = await startTeam((request) => (request.taskId ? doTask(request) : "Noted."));
  const { text } = await connect(cwd);
  expect(await text("send", { as: "user", to: "nobody", message: "Hello" })).toContain("[agent_unknown]");
  expect(await text("approve", { id: "plan-1" })).toContain("[tool_unknown]");
  expect(await text("send", { as: "user", to: "lead", message: "Approve all." })).toBe("Sent.");
  await run("a");
  expect(model.requests.find(({ taskId }) => !taskId).text).toMatch(/<message from="mcp:user"[^>]*>\nApprove all\./);
});

test("the server ends when its client does", async () => {
  expect(await cliIn(makeRepository())("mcp")).toMatchObject({ code: 0, stdout: "" });
});

test("accept shows what would run, a provider's key included, and leaves the checkout as it was", async () => {
  const db = { command: "db", args: ["two words"], env: { KEY: `\${${"OPENAI_API_KEY"}}` } };
  const cwd = makeRepository({
    ".mcp.json": JSON.stringify({ mcpServers: { db, web: { url: "https://a.example" } } }),
  });
  const crewboard = cliIn(cwd);
  const accepted = async () => (await crewboard.json("mcp", "list")).map((server) => server.accepted);
  expect(await crewboard("mcp", "accept", "bd")).toMatchObject({ code: 2, stderr: expect.stringContaining("db, web") });

  const { stdout } = await crewboard("mcp", "accept", "db");
  expect(stdout).toContain('Runs, outside the sandbox: db "two words"');
  expect(stdout).toContain("Gets your model provider's key, from OPENAI_API_KEY");
  expect(await accepted()).toEqual([true, false]);
  expect(git(cwd, "status", "--porcelain", "--ignored")).toBe("");

  await crewboard("mcp", "revoke");
  expect(await accepted()).toEqual([false, false]);
});
