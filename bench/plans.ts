import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openBoard, readPlan } from "crewboard";
import { call, type Script } from "crewboard/testing";
import { chain, type Draft, fan, layers, makeRepository, seeded } from "./generate.js";
import { type Inputs, type Measure, sum } from "./measure.js";
import { finishPlan, newFolder, submit, withSession } from "./team.js";

const TEAMMATES = 8;
const MS_A_MINUTE = 60_000;
/** So that no team makes its worktrees while another does. */
const STAGGER_MS = 6000;

/** Whole runs on git, from `createSession` until the last task has landed. They mostly sleep, so they run together. */
export async function measurePlans({ seed, graphs, folder }: Inputs): Promise<Measure[]> {
  const random = seeded(seed);
  const given = await Promise.all(graphs.map(async (path) => [basename(path), await readGraph(path, folder)] as const));
  const generated = Object.entries({ chain: chain(30), layers: layers(200, 10, random), fan: fan(100) });
  const cases = (given.length > 0 ? given : generated).map(([name, tasks]) => {
    const cwd = newFolder(folder);
    makeRepository(cwd, 200, random);
    return { name, tasks, cwd, durations: new Map(tasks.map(({ id }) => [id, 1000 + random(4001)])) };
  });
  return Promise.all(
    cases.map(async ({ name, tasks, cwd, durations }, place): Promise<Measure> => {
      await sleep(place * STAGGER_MS);
      const msOf = (id = ""): number => durations.get(id) ?? 0;
      const script: Script = async ({ taskId }) => {
        await sleep(msOf(taskId));
        return [call("Write", { file_path: `${taskId}.txt`, content: "Done.\n" }), submit(taskId)];
      };
      const plan = tasks.map((task) => ({ ...task, estimate: msOf(task.id) / MS_A_MINUTE }));
      const start = performance.now();
      const ours = await withSession(folder, script, { cwd, teammates: TEAMMATES }, async (session) => {
        await finishPlan(session, plan);
        return (performance.now() - start) / 1000;
      });
      const { simulated, bound } = schedule(tasks, msOf);
      const measure = `Wall time of a plan: ${name}, ${tasks.length} tasks`;
      const [baseline, note] = [simulated / 1000, `lower bound ${(bound / 1000).toFixed(1)} s`];
      return { measure, ours, baseline, unit: "s", ratio: ours / baseline, goal: 1.1, ceiling: true, note };
    }),
  );
}

/** A plan's links alone, with every task still to do. A board gives ids to the tasks that have none. */
async function readGraph(path: string, folder: string): Promise<Draft[]> {
  const board = await openBoard(`${newFolder(folder)}/board.json`);
  const tasks = await board.add((await readPlan(path)).tasks);
  await board.close();
  return tasks.map(({ id, subject, blockedBy }) => ({ id, subject, blockedBy }));
}

/** How long longest-path-first takes with no overhead, and the time that no schedule can beat. */
function schedule(tasks: Draft[], msOf: (id: string) => number): { simulated: number; bound: number } {
  const paths = new Map<string, number>();
  const pathOf = (id: string): number => {
    const dependents = (): Draft[] => tasks.filter(({ blockedBy }) => blockedBy.includes(id));
    const path = paths.get(id) ?? msOf(id) + Math.max(0, ...dependents().map((task) => pathOf(task.id)));
    paths.set(id, path);
    return path;
  };
  const waiting = new Set(tasks.toSorted((a, b) => pathOf(b.id) - pathOf(a.id)));
  const ends = new Map<string, number>();
  let now = 0;
  const running = (): number[] => [...ends.values()].filter((end) => end > now);
  while (waiting.size > 0 || running().length > 0) {
    const ready = [...waiting].filter(({ blockedBy }) => blockedBy.every((id) => (ends.get(id) ?? Infinity) <= now));
    for (const task of ready.slice(0, TEAMMATES - running().length)) {
      waiting.delete(task);
      ends.set(task.id, now + msOf(task.id));
    }
    now = Math.min(...running());
  }
  const work = sum(tasks.map(({ id }) => msOf(id)));
  return { simulated: now, bound: Math.max(work / TEAMMATES, ...tasks.map(({ id }) => pathOf(id))) };
}
