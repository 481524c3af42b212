import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Readable } from "node:stream";
import { shellWord } from "../core/text.js";

/*
 * Node starts a program by forking itself, which holds up its thread for longer the more memory it has: a few
 * milliseconds at best, and tens of them with a large board. A shell that is kept waiting forks in a tenth of one.
 */

const MOST_IDLE = 8;
/** Ctrl-C goes to the whole process group. With a trap that does nothing, it ends the program and spares the shell. */
const PREAMBLE = "trap : HUP INT TERM\n";

export interface Launch {
  /** The program and its arguments. They reach it as they are: the shell expands nothing. */
  words: string[];
  /** Added to the launcher's own. */
  env?: NodeJS.ProcessEnv;
  input?: string;
}

export interface Outcome {
  exitCode: number;
  stdout: string;
  stderr: string;
}

/** Starts short programs of the runtime's own choosing, from shells that it keeps until it is closed. */
export class Launcher {
  #idle: Shell[] = [];
  readonly #running = new Set<Promise<Outcome>>();
  #closed = false;

  constructor(private readonly env: NodeJS.ProcessEnv) {}

  run(launch: Launch): Promise<Outcome> {
    const running = this.#run(launch).finally(() => this.#running.delete(running));
    this.#running.add(running);
    return running;
  }

  /** Waits for the programs that are running. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.allSettled([...this.#running, ...this.#idle.splice(0).map((shell) => shell.close())]);
  }

  async #run(launch: Launch): Promise<Outcome> {
    const command = commandOf(launch);
    this.#idle = this.#idle.filter(({ alive }) => alive);
    const shell = this.#idle.pop() ?? new Shell(this.env);
    const outcome = await shell.run(command);
    if (this.#closed || this.#idle.length === MOST_IDLE) await shell.close();
    else this.#idle.push(shell);
    return outcome;
  }
}

function commandOf({ words, env = {}, input }: Launch): string {
  const settings = Object.entries(env).map(([name, value = ""]) => `${name}=${shellWord(value)}`);
  const command = [...settings, ...words.map(shellWord)].join(" ");
  if (command.includes("\0")) throw new Error("an argument holds a NUL character");
  if (input === undefined) return `${command} </dev/null`;
  // A shell's words cannot hold a NUL, so printf makes those.
  return `printf %b ${shellWord(input.replaceAll("\\", "\\\\").replaceAll("\0", "\\0000"))} | ${command}`;
}

/** Runs one command at a time. It ends with its input, so it cannot outlive this process by more than a command. */
class Shell {
  alive = true;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #ended: Promise<unknown>;
  #onEnd: ((error: Error) => void) | undefined;

  constructor(env: NodeJS.ProcessEnv) {
    this.#child = spawn("/bin/sh", { env, cwd: "/" });
    this.#ended = new Promise<Error>((resolve) => {
      this.#child.once("error", resolve).once("exit", () => resolve(new Error("the shell that ran it was killed")));
    }).then((error) => {
      this.alive = false;
      this.#onEnd?.(error);
    });
    // A write to a shell that has died fails too, and says no more than its exit does.
    this.#child.stdin.on("error", () => {}).write(PREAMBLE);
  }

  run(command: string): Promise<Outcome> {
    const { stdin, stdout, stderr } = this.#child;
    const mark = crypto.randomUUID();
    return new Promise((resolve, reject) => {
      this.#onEnd = reject;
      void Promise.all([readUntil(stdout, mark), readUntil(stderr, mark)]).then(([out, err]) =>
        resolve({ exitCode: Number(out.slice(-3)), stdout: out.slice(0, -3), stderr: err }),
      );
      stdin.write(`${command}; printf %03d${mark} $?; printf %s ${mark} >&2\n`);
    });
  }

  async close(): Promise<void> {
    this.#child.stdin.end();
    await this.#ended;
  }
}

function readUntil(stream: Readable, mark: string): Promise<string> {
  return new Promise((resolve) => {
    let [text, tail] = ["", ""];
    const take = (chunk: string): void => {
      text += chunk;
      tail = tail.slice(-mark.length) + chunk;
      if (!tail.includes(mark)) return;
      stream.off("data", take);
      resolve(text.slice(0, text.lastIndexOf(mark)));
    };
    stream.setEncoding("utf8").on("data", take);
  });
}
