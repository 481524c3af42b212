import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { CrewboardError } from "../core/errors.js";
import { newId } from "../core/ids.js";
import { CommandRunner } from "../system/commands.js";
import { withLock } from "../system/lock.js";
import { identify, isAlive, ProcessId } from "../system/processes.js";
import type { Place } from "./place.js";

const Leader = z.object({
  format: z.literal(1),
  process: ProcessId,
  /** Its temporary folder. */
  scratch: z.string().regex(/crewboard-[0-9a-f]{12}$/),
  /** Absent when it takes no commands, and holds the team only for a moment. */
  control: z.object({ port: z.int(), token: z.string() }).optional(),
});
export type Leader = z.infer<typeof Leader>;

export interface Leadership {
  scratch: string;
  resign(): void;
}

/** No heartbeat and no clock decide this, so sleep or a clock jump cannot unseat a leader. */
export function liveLeader(place: Place): Leader | undefined {
  const leader = lastLeader(place);
  return leader && isAlive(leader.process) ? leader : undefined;
}

/** Becomes the team's one leader, and clears what a dead one left running. */
export async function takeLeadership(place: Place, control?: Leader["control"]): Promise<Leadership> {
  const path = place.path("leader.json");
  const scratch = join(tmpdir(), newId("crewboard"));
  await withLock(path, async (lease) => {
    const last = lastLeader(place);
    if (last && isAlive(last.process)) {
      const message = `Team "${place.team}" is already running, in process ${last.process.pid}.`;
      throw new CrewboardError(
        "team_busy",
        `${message} Wait for it, end it with "crewboard stop", or use another --team.`,
      );
    }
    await CommandRunner.reap(place.path("processes"));
    if (last) rmSync(last.scratch, { recursive: true, force: true });
    const leader = Leader.parse({ format: 1, process: identify(process.pid), scratch, control });
    await lease.publish([Buffer.from(`${JSON.stringify(leader)}\n`)]);
  });
  const resign = (): void => {
    rmSync(path, { force: true });
    rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
  };
  try {
    mkdirSync(scratch, { mode: 0o700 });
  } catch (error) {
    resign();
    throw error;
  }
  return { scratch, resign };
}

function lastLeader(place: Place): Leader | undefined {
  try {
    return Leader.parse(JSON.parse(readFileSync(place.path("leader.json"), "utf8")));
  } catch {
    // The file is replaced atomically, so one that cannot be read is no live leader's.
    return undefined;
  }
}
