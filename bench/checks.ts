import { exec } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { call, type Script } from "crewboard/testing";
import { graph, makeRepository, seeded } from "./generate.js";
import { type Inputs, type Measure, timed, timesLess } from "./measure.js";
import { finishPlan, newFolder, submit, withSession } from "./team.js";

const TASKS = 32;
const TASK_SECONDS = 2;
const CHECK = `sleep ${TASK_SECONDS} && ! grep -qs broken task-*.txt`;

/** A red task fails the check once, and takes as long again to mend. */
export async function measureChecks({ seed, folder }: Inputs): Promise<Measure[]> {
  const random = seeded(seed);
  const oneInTen = Array.from({ length: Math.round(TASKS / 10) }, (_, ten) => `task-${ten * 10 + random(10)}`);
  const cases = [
    { name: "all green", red: [] },
    { name: "one in ten red", red: oneInTen },
  ];
  // The baselines only sleep, so they run meanwhile.
  const baselines = cases.map(({ red }) => timed(() => checkInSeries(TASKS + red.length, folder)));
  const times: number[] = [];
  for (const { red } of cases) {
    const cwd = newFolder(folder);
    makeRepository(cwd, 200, random);
    times.push(await timeTeam(folder, cwd, new Set(red)));
  }
  return (await Promise.all(baselines)).map((baseline, place) => {
    const measure = `32 tasks, 8 teammates, a check as long as a task: ${cases[place]?.name}`;
    return timesLess(measure, (times[place] ?? Number.NaN) / 1000, baseline / 1000, "s", 4);
  });
}

function timeTeam(folder: string, cwd: string, red: Set<string>): Promise<number> {
  const script: Script = async ({ taskId = "", step }) => {
    await sleep(TASK_SECONDS * 1000);
    if (step > 0) throw new Error(`The work on ${taskId} was refused.`);
    const file_path = `${taskId}.txt`;
    const content = red.delete(taskId) ? "broken\n" : "sound\n";
    return [call("Read", { file_path }), call("Write", { file_path, content }), submit(taskId)];
  };
  const options = { cwd, teammates: 8, check: CHECK };
  return withSession(folder, script, options, (session) => timed(() => finishPlan(session, graph(TASKS))));
}

/** At its best: the base is checked and one task done, and from then on no check waits for work or for git. */
async function checkInSeries(checks: number, cwd: string): Promise<void> {
  await promisify(exec)(CHECK, { cwd });
  await sleep(TASK_SECONDS * 1000);
  for (let count = 0; count < checks; count++) await promisify(exec)(CHECK, { cwd });
}
