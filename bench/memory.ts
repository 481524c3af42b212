import { fork } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { latch, type Script } from "crewboard/testing";
import { graph } from "./generate.js";
import type { Inputs, Measure } from "./measure.js";
import { finishPlan, submit, withSession } from "./team.js";

const [FEW, MANY] = [4, 256];
/** V8 shrinks each heap once after a burst of work, 8, 16 or 24 s later. That is no part of idling. */
const SETTLE_MS = 30_000;
const IDLE_MS = 10_000;

interface Footprint {
  megabytes: number;
  percentOfCore: number;
}

/** Each team has a process of its own. */
export async function measureMemory({ folder }: Inputs): Promise<Measure[]> {
  const footprintOf = async (teammates: number): Promise<Footprint> => {
    const child = fork(new URL(import.meta.url), ["--teammates", String(teammates), folder]);
    const [[footprint]] = await Promise.all([once(child, "message"), once(child, "exit")]);
    return footprint;
  };
  const [few, many] = await Promise.all([footprintOf(FEW), footprintOf(MANY)]);
  const each = (many.megabytes - few.megabytes) / (MANY - FEW);
  const note = `${many.megabytes.toFixed(0)} MB against ${few.megabytes.toFixed(0)} MB with 4`;
  const limit = { goal: 0.5, ceiling: true };
  return [
    { measure: "256 live teammates: memory for each one more", ours: each, unit: "MB", note, ...limit },
    {
      measure: "256 live teammates: idle",
      ours: many.percentOfCore,
      baseline: few.percentOfCore,
      unit: "% of a core",
      ...limit,
    },
  ];
}

/** Memory is the resident size with every teammate in a model call at once. They then finish, and stay on idle. */
async function holdTeam(teammates: number, folder: string): Promise<Footprint> {
  const allAtWork = latch();
  let [atWork, megabytes] = [0, 0];
  const script: Script = async ({ taskId }) => {
    if (++atWork === teammates) {
      megabytes = process.memoryUsage.rss() / 1e6;
      allAtWork.open();
    }
    await allAtWork.wait();
    return submit(taskId);
  };
  return withSession(folder, script, { teammates }, async (session) => {
    await finishPlan(session, graph(teammates));
    await sleep(SETTLE_MS);
    const idle = [...session.view.agents.values()].filter(({ kind, state }) => kind === "teammate" && state === "idle");
    if (idle.length !== teammates) throw new Error(`Only ${idle.length} of ${teammates} teammates stayed on.`);
    const before = process.cpuUsage();
    await sleep(IDLE_MS);
    const { user, system } = process.cpuUsage(before);
    return { megabytes, percentOfCore: (100 * (user + system)) / (1000 * IDLE_MS) };
  });
}

const [flag, count, parent = ""] = process.argv.slice(2);
if (flag === "--teammates") process.send?.(await holdTeam(Number(count), parent));
