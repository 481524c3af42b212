// Runs the real Claude Code, Codex, opencode and Gemini CLI as one team, against a scripted model on loopback.
// Usage: npm run real-agents -- [FOLDER]. They are installed in FOLDER, and run in a network namespace. Linux only.
import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { networkInterfaces, tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { type ChatCompletionRequest, LLMock } from "@copilotkit/aimock";

const PACKAGES = [
  "@agentclientprotocol/claude-agent-acp@0.117",
  "@zed-industries/codex-acp@0.16",
  "opencode-ai@1.19",
  "@google/gemini-cli@0.72",
];
const KEY = "dummy-key-0123456789";

type Call = [name: string, input: object];

interface RealAgent {
  program: string;
  /** Points it at `url`, and turns its telemetry and updates off. */
  home(url: string): { env?: Record<string, string>; files?: Record<string, string> };
  /** How it calls the team's tool TaskGet, and runs a command. */
  calls(taskId: string, command: string): Call[];
}

const AGENTS: Record<string, RealAgent> = {
  claude: {
    program: "claude-agent-acp",
    home: (url) => ({ env: { ANTHROPIC_BASE_URL: url, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" } }),
    calls: (taskId, command) => [
      ["mcp__crewboard__TaskGet", { taskId }],
      ["Bash", { command }],
    ],
  },
  codex: {
    program: "codex-acp",
    home: (url) => ({
      files: {
        ".codex/config.toml": `model = "gpt-5.5"
          model_provider = "mock"
          check_for_update_on_startup = false
          analytics.enabled = false
          model_providers.mock = { name = "mock", base_url = "${url}/v1", env_key = "OPENAI_API_KEY" }`,
      },
    }),
    calls: (taskId, cmd) => [
      ["mcp__crewboard__TaskGet", { taskId }],
      ["exec_command", { cmd }],
    ],
  },
  opencode: {
    program: "opencode",
    home: (url) => ({
      env: {
        OPENCODE_DISABLE_AUTOUPDATE: "1",
        OPENCODE_DISABLE_MODELS_FETCH: "1",
        OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
      },
      files: {
        ".config/opencode/opencode.json": JSON.stringify({
          model: "mock/model",
          share: "disabled",
          provider: {
            mock: {
              npm: "@ai-sdk/openai-compatible",
              options: { baseURL: `${url}/v1`, apiKey: KEY },
              models: { model: {} },
            },
          },
        }),
      },
    }),
    calls: (taskId, command) => [
      ["crewboard_TaskGet", { taskId }],
      ["bash", { command, description: "Adds the file" }],
    ],
  },
  gemini: {
    program: "gemini",
    home: (url) => ({
      env: { GOOGLE_GEMINI_BASE_URL: url, GEMINI_MODEL: "gemini-2.5-flash" },
      files: {
        ".gemini/settings.json": JSON.stringify({
          privacy: { usageStatisticsEnabled: false },
          telemetry: { enabled: false },
          general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
        }),
      },
    }),
    calls: (taskId, command) => [
      ["mcp_crewboard_TaskGet", { taskId }],
      ["run_shell_command", { command }],
    ],
  },
};
const NAMES = Object.keys(AGENTS);

function put(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text, { mode: 0o700 });
}

/** Each agent's task copies the file that the one before it landed, and adds its own name. */
function reply(name: string, { messages, tools = [] }: ChatCompletionRequest): object {
  const before = NAMES[NAMES.indexOf(name) - 1] ?? "start";
  const command = `cat ${before}.txt > ${name}.txt && echo ${name} >> ${name}.txt`;
  const made = messages.filter(({ role }) => role === "tool").length;
  // A request with no tools asks for a title.
  const call = tools.length > 0 ? AGENTS[name]?.calls(name, command)[made] : undefined;
  if (!call) return { content: `Added ${name}.txt.` };
  return { toolCalls: [{ name: call[0], arguments: JSON.stringify(call[1]) }] };
}

/** Codex wants an MCP call's server in a field of its own, which aimock cannot write. */
async function withNamespaces(url: string): Promise<string> {
  const relay = createServer(async (request, response) => {
    const body = request.method === "POST" ? await text(request) : undefined;
    const answer = await fetch(url + request.url, { method: request.method, body });
    response.writeHead(answer.status, { "content-type": answer.headers.get("content-type") ?? "" });
    response.end((await answer.text()).replaceAll('"name":"mcp__crewboard__', '"namespace":"mcp__crewboard","name":"'));
  });
  await once(relay.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${(relay.address() as AddressInfo).port}`;
}

/** Gives the agent a model and a home of its own, behind a program of its usual name in `work`/bin. */
async function prepare(name: string, { program, home }: RealAgent, folder: string, work: string): Promise<LLMock> {
  const mock = new LLMock({ host: "127.0.0.1", port: 0, logLevel: "silent" });
  mock.addFixture({ match: { predicate: () => true }, response: (request) => reply(name, request) });
  const url = await mock.start();
  const { env, files = {} } = home(name === "codex" ? await withNamespaces(url) : url);
  const HOME = join(work, name);
  mkdirSync(HOME);
  for (const [path, text] of Object.entries(files)) put(join(HOME, path), text);
  const variables = Object.entries({ HOME, ...env }).map(([key, value]) => `${key}='${value}'`);
  const real = join(folder, "node_modules/.bin", program);
  put(join(work, "bin", program), `#!/bin/sh\n${variables.join(" ")} exec '${real}' "$@"\n`);
  return mock;
}

async function runTeam(folder: string): Promise<void> {
  assert.deepEqual(
    Object.keys(networkInterfaces()),
    ["lo"],
    "The agents run only where there is nothing but loopback.",
  );
  const work = mkdtempSync(join(folder, "run-"));
  const cwd = join(work, "project");
  const keys = { ANTHROPIC_API_KEY: KEY, OPENAI_API_KEY: KEY, GEMINI_API_KEY: KEY };
  const env = { PATH: `${join(work, "bin")}:${process.env.PATH}`, HOME: work, ...keys };
  const git = (...args: string[]): string => execFileSync("git", args, { cwd, env, encoding: "utf8" }).trim();
  const mocks = await Promise.all(Object.entries(AGENTS).map(([name, agent]) => prepare(name, agent, folder, work)));
  const tasks = NAMES.map((id, at) => ({ id, subject: `Add ${id}.txt`, agent: id, blockedBy: NAMES.slice(0, at) }));
  put(join(work, "plan.json"), JSON.stringify(tasks));
  put(join(cwd, "start.txt"), "start\n");
  git("init", "-q");
  git("add", ".");
  git("-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-qm", "Start");

  const flags = ["--agent", "claude", "--allow", "Bash", "--check", "test -s start.txt", "--max-time", "5m", "--json"];
  const argv = [resolve("dist/cli.cjs"), "run", "--plan", join(work, "plan.json"), ...flags];
  const run = spawn(process.execPath, argv, { cwd, env, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(run, "exit");
  const usedTeamTool = new Set<string>();
  for await (const line of createInterface(run.stdout)) {
    const { type, agent, tool, failed, summary, ending } = JSON.parse(line);
    if (type === "tool_finished") console.log(`${agent} ${tool}${failed ? " failed" : ""}: ${summary}`);
    if (type === "tool_finished" && tool === "TaskGet" && !failed) usedTeamTool.add(agent);
    if (type === "run_finished") console.log(ending);
  }
  const [exitCode] = await exited;
  await Promise.all(mocks.map((mock) => mock.stop()));

  console.log(`${git("log", "--reverse", "--format=%h %s", "crewboard/team")}\nThe run's files are in ${work}.`);
  assert.equal(exitCode, 0);
  assert.deepEqual(git("show", `crewboard/team:${NAMES.at(-1)}.txt`).split("\n"), ["start", ...NAMES]);
  assert.equal(usedTeamTool.size, NAMES.length, "Each agent calls a team tool over MCP.");
  console.log(`Landed, each on the work of the one before: ${NAMES.join(", ")}.`);
}

function installAndConfine(folder: string): void {
  if (!existsSync(join(folder, "node_modules/.package-lock.json"))) {
    mkdirSync(folder, { recursive: true });
    execFileSync("npm", ["install", "--prefix", folder, "--no-audit", "--no-fund", ...PACKAGES], { stdio: "inherit" });
  }
  const self = [process.execPath, ...process.execArgv, process.argv[1] ?? "", folder, "--confined"];
  const confine = ["--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"];
  process.exitCode = spawnSync("unshare", [...confine, ...self], { stdio: "inherit" }).status ?? 1;
}

const [folder = join(tmpdir(), "crewboard-real-agents"), confined] = process.argv.slice(2);
if (confined) await runTeam(folder);
else installAndConfine(resolve(folder));
