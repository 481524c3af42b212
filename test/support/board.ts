import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { onTestFinished } from "vitest";
import { openBoard } from "../../src/board/board.js";
import { tempFolder } from "./temp.js";

export async function boardAt(path) {
  const board = await openBoard(path);
  onTestFinished(() => board.close());
  return board;
}

export async function newBoard(drafts = []) {
  const board = await boardAt(join(tempFolder(), "board.json"));
  if (drafts.length > 0) await board.add(drafts);
  return board;
}

export function draft(id, ...blockedBy) {
  return { id, subject: `Do ${id}`, blockedBy };
}

/** A module that runs `body` with `board` open, from the built package. */
export function scriptOn(path, body) {
  const index = pathToFileURL(createRequire(import.meta.url).resolve("#dist/index.js"));
  return `import { openBoard } from "${index}"; const board = await openBoard(${JSON.stringify(path)}); ${body}`;
}

/** Runs a module where no file can grow past a few kilobytes: a write is cut short and then fails, as on a full disk. */
export function runOnFullDisk(script, flags = []) {
  const before = "export TSX_DISABLE_CACHE=1; ulimit -f 16";
  // The limit also raises a signal, which a full disk does not.
  return runScript(`process.on("SIGXFSZ", () => {}); ${script}`, { before, flags }).output;
}

/** Runs a module in a child process, after the shell command `before`. */
export function runScript(script, { before = "true", flags = [] } = {}) {
  const node = [process.execPath, ...flags, "--input-type=module", "-e", script];
  const child = spawn("sh", ["-c", `${before} && exec "$@"`, "sh", ...node], { stdio: ["pipe", "pipe", "inherit"] });
  onTestFinished(() => void child.kill("SIGKILL"));
  let text = "";
  child.stdout.on("data", (chunk) => {
    text += chunk;
  });
  return { child, spoke: once(child.stdout, "data"), output: once(child, "close").then(() => text.trim()) };
}
