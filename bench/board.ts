import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { openBoard } from "../src/board/board.js";
import type { TaskDraft } from "../src/core/task.js";
import { openClaiming } from "./board-claimer.js";

interface Measure {
  measure: string;
  ours: number;
  baseline: number;
  unit: string;
  ratio: number;
  goal: number;
}

/** `pairs` is how many tasks each side claims and completes; the plain board gets fewer where it is slow. */
const CASES = [
  { tasks: 1000, claimers: 1, goal: 2, pairs: { ours: 400, plain: 150 } },
  { tasks: 1000, claimers: 24, goal: 25, pairs: { ours: 840, plain: 144 } },
  { tasks: 10_000, claimers: 1, goal: 4, pairs: { ours: 100, plain: 24 } },
  { tasks: 10_000, claimers: 24, goal: 60, pairs: { ours: 2400, plain: 24 } },
  { tasks: 1000, claimers: 8, processes: true, goal: 2, pairs: { ours: 480, plain: 160 } },
];

export async function measureBoard(seed: number): Promise<Measure[]> {
  const measures: Measure[] = [];
  for (const { tasks, claimers, processes, goal, pairs } of CASES) {
    const rate = async (kind: "ours" | "plain"): Promise<number> => {
      const folder = await mkdtemp(join(tmpdir(), "crewboard-bench-"));
      try {
        const board = await openBoard(join(folder, "board.json"));
        await board.add(draftsFrom(seed, tasks));
        await board.close();
        const time = processes ? timeProcesses : timePromises;
        return (1000 * pairs[kind]) / (await time(kind, board.path, claimers, pairs[kind] / claimers));
      } finally {
        await rm(folder, { recursive: true });
      }
    };
    const [ours, baseline] = [await rate("ours"), await rate("plain")];
    const who = processes ? "processes" : `claimer${claimers === 1 ? "" : "s"}`;
    const measure = `Claim and complete, ${tasks.toLocaleString("en-US")} tasks, ${claimers} ${who}`;
    measures.push({ measure, ours, baseline, unit: "tasks/s", ratio: ours / baseline, goal });
  }
  return measures;
}

/** A third of the tasks wait for one in the first half of those before them, so work never runs out early. */
function draftsFrom(seed: number, count: number): TaskDraft[] {
  return fc.sample(fc.noBias(fc.nat()), { seed, numRuns: count }).map((random, n) => ({
    id: `task-${n}`,
    subject: `Carry out step ${n} of the plan`,
    description: "Change the module, keep its interface, and cover it with a test. ".repeat(1 + (random % 2)),
    blockedBy: n > 100 && random % 3 === 0 ? [`task-${random % Math.floor(n / 2)}`] : [],
    estimate: 1 + (random % 30),
  }));
}

async function timePromises(kind: string, path: string, claimers: number, rounds: number): Promise<number> {
  const claiming = await openClaiming(kind, path, false);
  await claiming(1, 5);
  const start = performance.now();
  await claiming(claimers, rounds);
  return performance.now() - start;
}

async function timeProcesses(kind: string, path: string, claimers: number, rounds: number): Promise<number> {
  const script = new URL("./board-claimer.ts", import.meta.url);
  const children = Array.from({ length: claimers }, () =>
    fork(script, ["--claimer", kind, path], { execArgv: ["--import", "tsx"] }),
  );
  const died = Promise.race(children.map((child) => once(child, "exit")));
  const answers = async (): Promise<void> => {
    const all = Promise.all(children.map((child) => once(child, "message")));
    if (await Promise.race([all.then(() => false), died])) throw new Error("A claimer ended early.");
  };
  try {
    await answers();
    for (const child of children) child.send(5);
    await answers();
    const start = performance.now();
    for (const child of children) child.send(rounds);
    await answers();
    return performance.now() - start;
  } finally {
    for (const child of children) child.kill();
  }
}
