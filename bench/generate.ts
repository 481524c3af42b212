import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { TaskDraft } from "crewboard";

/** A whole number from zero to just below `below`. */
export type Random = (below: number) => number;
export type Draft = TaskDraft & { id: string; blockedBy: string[] };

const FILES_A_FOLDER = 12;

export function seeded(seed: number): Random {
  // Hashed, because neighbouring seeds would start on nearly the same numbers.
  let state = createHash("sha256").update(String(seed)).digest().readUInt32LE();
  return (below) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * below);
  };
}

/** `blockersOf` gives a task's blockers by their numbers. */
export function graph(count: number, blockersOf: (task: number) => number[] = () => []): Draft[] {
  return Array.from({ length: count }, (_, task) => ({
    id: `task-${task}`,
    subject: `Carry out step ${task} of the plan`,
    description: "Change the module, keep its interface, and cover it with a test. ".repeat(1 + (task % 2)),
    blockedBy: [...new Set(blockersOf(task))].map((blocker) => `task-${blocker}`),
  }));
}

export function chain(count: number): Draft[] {
  return graph(count, (task) => (task > 0 ? [task - 1] : []));
}

/** One task, then all but the last side by side, then the last. */
export function fan(count: number): Draft[] {
  const middle = Array.from({ length: count - 2 }, (_, task) => task + 1);
  return graph(count, (task) => (task === 0 ? [] : task < count - 1 ? [0] : middle));
}

/** Each task waits for one to three of the layer before. */
export function layers(count: number, width: number, random: Random): Draft[] {
  return graph(count, (task) => {
    const above = task - (task % width) - width;
    return above < 0 ? [] : Array.from({ length: 1 + random(3) }, () => above + random(width));
  });
}

/** A third of the tasks wait for one in the first half of those before them, so work never runs out early. */
export function backlog(count: number, random: Random): Draft[] {
  const tasks = graph(count, (task) => (task > 100 && random(3) === 0 ? [random(Math.floor(task / 2))] : []));
  return tasks.map((task) => ({ ...task, estimate: 1 + random(30) }));
}

/** About 46 bytes a line. */
export function sourceText(lines: number, random: Random): string {
  const line = (): string => `export const value${random(1e6)} = compute(${random(1e9)});\n`;
  return Array.from({ length: lines }, line).join("");
}

/** Source-like files of 20 to 300 lines, packed as after a clone. Gives their paths. */
export function makeRepository(root: string, files: number, random: Random): string[] {
  const paths = Array.from({ length: files }, (_, index) => {
    const folder = Math.floor(index / FILES_A_FOLDER);
    return `package-${folder % 20}/module-${folder}/file-${index}.ts`;
  });
  for (const path of paths) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), sourceText(20 + random(280), random));
  }
  for (const command of ["init", "add -A", "commit -m Start", "repack -ad --window=0"])
    git(root, ...command.split(" "));
  return paths;
}

export function git(cwd: string, ...args: string[]): void {
  const config = ["user.name=Bench", "user.email=bench@example.com", "commit.gpgSign=false", "gc.auto=0"];
  execFileSync("git", [...config.flatMap((setting) => ["-c", setting]), ...args], { cwd, stdio: "ignore" });
}
