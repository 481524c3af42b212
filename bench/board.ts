import { fork } from "node:child_process";
import { once } from "node:events";
import { openClaiming } from "./board-claimer.js";
import { backlog, seeded } from "./generate.js";
import { type Inputs, inTurns, type Measure } from "./measure.js";
import { writeBoard } from "./plain-board.js";

/** `pairs` is how many tasks each side claims and completes; the plain board gets fewer where it is slow. */
const CASES = [
  { tasks: 1000, claimers: 1, goal: 2, pairs: { ours: 400, plain: 150 } },
  { tasks: 1000, claimers: 24, goal: 25, pairs: { ours: 840, plain: 144 } },
  { tasks: 10_000, claimers: 1, goal: 4, pairs: { ours: 100, plain: 24 } },
  { tasks: 10_000, claimers: 24, goal: 60, pairs: { ours: 2400, plain: 24 } },
  { tasks: 1000, claimers: 8, processes: true, goal: 2, pairs: { ours: 480, plain: 160 } },
];

export async function measureBoard({ seed, folder }: Inputs): Promise<Measure[]> {
  const measures: Measure[] = [];
  for (const { tasks, claimers, processes, goal, pairs } of CASES) {
    const rateOf = (kind: "ours" | "plain") => async (): Promise<number> => {
      const path = await writeBoard(folder, backlog(tasks, seeded(seed)));
      const time = processes ? timeProcesses : timePromises;
      return (1000 * pairs[kind]) / (await time(kind, path, claimers, pairs[kind] / claimers));
    };
    const [ours, baseline] = await inTurns(3, rateOf("ours"), rateOf("plain"));
    const who = processes ? "processes" : `claimer${claimers === 1 ? "" : "s"}`;
    const measure = `Claim and complete, ${tasks.toLocaleString("en-US")} tasks, ${claimers} ${who}`;
    measures.push({ measure, ours, baseline, unit: "tasks/s", ratio: ours / baseline, goal });
  }
  return measures;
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
  const children = Array.from({ length: claimers }, () => fork(script, ["--claimer", kind, path]));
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
