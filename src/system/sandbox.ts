import { randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { CrewboardError, messageOf } from "../core/errors.js";
import { headline } from "../core/text.js";
import { type CommandResult, CommandRunner } from "./commands.js";
import { explainDenial } from "./sandbox-denials.js";
import { SandboxLink } from "./sandbox-link.js";
import { type Confinement, type SandboxOptions, SandboxPolicy } from "./sandbox-policy.js";

export { SandboxSettings } from "./sandbox-settings.js";

/** Where sandbox-runtime's proxy answers inside a Linux sandbox. */
const PROXY_PORT = 3128;
/** A socket that was to be hidden went away first. The command has not started. */
const MOUNT_RACE = /^bwrap: Can't (create file|mkdir|find source|bind mount)[^\n]*\n$/;
const MOUNT_TRIES = 3;

const WAYS_ON =
  process.platform === "linux"
    ? 'Install bubblewrap and socat (on Debian or Ubuntu: "sudo apt install bubblewrap socat") and allow them user namespaces'
    : "Use macOS, or Linux or WSL 2 with bubblewrap and socat installed";

/** Proves by one command that the sandbox works here. */
export async function openSandbox(options: SandboxOptions): Promise<Sandbox> {
  let sandbox: Sandbox | undefined;
  try {
    const { rgPath } = await import("@vscode/ripgrep");
    sandbox = new Sandbox(options, rgPath);
    await sandbox.probe();
    return sandbox;
  } catch (cause) {
    await sandbox?.close();
    const reason = headline(messageOf(cause instanceof CrewboardError ? (cause.cause ?? cause) : cause), 300);
    throw new CrewboardError(
      "setup_failed",
      `There is no sandbox for commands here: ${reason.replace(/\.$/, "")}. ${WAYS_ON}, or pass --no-sandbox: the check and set-up then run unconfined, and agents' commands need an --allow rule or your approval.`,
      { cause },
    );
  }
}

/** One session's sandbox. `CommandRunner` puts commands into it. */
export class Sandbox {
  readonly #policy: SandboxPolicy;
  readonly #env: NodeJS.ProcessEnv;
  readonly #ripgrep: string;
  #helper: { link: SandboxLink; variables: Record<string, string> } | undefined;
  #closed = false;

  constructor(options: SandboxOptions, ripgrep: string) {
    this.#policy = new SandboxPolicy(options);
    this.#env = options.env;
    this.#ripgrep = ripgrep;
  }

  /** `env` without what looks like a credential. */
  environment(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
    return this.#policy.environment(env);
  }

  /** Has `execute` run the confined form of a command, and explains what it was refused. */
  async confine(command: Confinement, execute: (argv: string[]) => Promise<CommandResult>): Promise<CommandResult> {
    for (let tries = 1; ; tries++) {
      const id = randomUUID();
      const { link, line } = await this.#wrap(command, id);
      let refused: string[];
      let result: CommandResult;
      try {
        result = await execute(["bash", "--norc", "-c", `exec ${line}`]);
      } finally {
        // The command's result stands even if the helper has died under it.
        refused = await link.call("finish", id).catch(() => []);
      }
      if (result.exitCode === 1 && MOUNT_RACE.test(result.output) && tries < MOUNT_TRIES) continue;
      const denial = explainDenial(result, refused, command, this.#policy);
      return denial ? { ...result, output: `${result.output.trimEnd()}\n${denial}\n`.trimStart(), denial } : result;
    }
  }

  async probe(): Promise<void> {
    const scratch = join(this.#connect().link.folder, "probe");
    mkdirSync(scratch);
    const runner = new CommandRunner({ env: this.#env, secrets: [], sandbox: this });
    const { exitCode, output } = await runner.run({
      command: "true",
      cwd: scratch,
      confine: { scratch },
      timeoutMs: 60_000,
    });
    if (exitCode !== 0) throw new Error(output || "a trial command did not end");
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#helper?.link.close();
  }

  async #wrap(command: Confinement, id: string): Promise<{ link: SandboxLink; line: string }> {
    if (this.#closed) throw new CrewboardError("session_closed", "The session is closed, and runs no more commands.");
    try {
      const { link, variables } = this.#connect();
      const config = { ...this.#policy.configFor(command, link.folder), ripgrep: { command: this.#ripgrep } };
      return { link, line: await link.call("wrap", config, scriptFor(command, variables, this.#policy.hosts), id) };
    } catch (cause) {
      throw new CrewboardError("setup_failed", `The sandbox could not take the command: ${messageOf(cause)}.`, {
        cause,
      });
    }
  }

  /** A helper that has died is replaced. */
  #connect(): { link: SandboxLink; variables: Record<string, string> } {
    if (!this.#helper?.link.alive) {
      // The helper is the one that talks to the user's own proxy, whose address may hold a login.
      const proxies = Object.entries(this.#env).filter(([name]) => /^(https?|no)_proxy$/i.test(name));
      const link = new SandboxLink({ ...this.environment(this.#env), ...Object.fromEntries(proxies) });
      this.#helper = { link, variables: this.#policy.writeCopies(link.folder) };
    }
    return this.#helper;
  }
}

/** What runs inside the sandbox: the command, after mending the environment that sandbox-runtime gives it. */
function scriptFor({ argv, scratch }: Confinement, variables: Record<string, string>, hosts: string[]): string {
  // Private address ranges go through the proxy too, or a company's registry could not be reached.
  const direct = "localhost,127.0.0.1,::1";
  const env = { ...variables, TMPDIR: scratch, NO_PROXY: direct, no_proxy: direct, NODE_USE_ENV_PROXY: "1" };
  return [
    `export ${Object.entries(env)
      .map(([name, value]) => `${name}=${quote(value)}`)
      .join(" ")}`,
    ...(process.platform === "linux" ? forwardLoopback(hosts) : []),
    argv.map(quote).join(" "),
  ].join("\n");
}

/** A Linux sandbox has a loopback of its own. The allowed ports of the real one are relayed into it. */
function forwardLoopback(hosts: string[]): string[] {
  const ports = new Map(
    hosts.flatMap((host) => {
      const port = /^(?:localhost|127\.0\.0\.1):(\d+)$/i.exec(host)?.[1];
      return port ? [[Number(port), host] as const] : [];
    }),
  );
  const login = `$(sed -E 's|.*//(.*)@.*|\\1|; s/%3D/=/g' <<<"$HTTP_PROXY")`;
  const relays = [...ports].map(
    ([port, host]) =>
      `(socat TCP4-LISTEN:${port},bind=127.0.0.1,fork,reuseaddr "PROXY:127.0.0.1:${host},proxyport=${PROXY_PORT},proxyauth=${login}" &>/dev/null &)`,
  );
  // The relays, sandbox-runtime's among them, start in the background: a quick command would find nobody listening.
  const waits = [PROXY_PORT, ...[...ports.keys()].filter((port) => port >= 1024)].map(
    (port) => `for _ in {1..500}; do { : </dev/tcp/127.0.0.1/${port}; } 2>/dev/null && break; sleep 0.004; done`,
  );
  return [...relays, ...waits];
}

function quote(word: string): string {
  return `'${word.replaceAll("'", `'\\''`)}'`;
}
