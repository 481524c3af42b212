import { setTimeout } from "node:timers/promises";
import type { Team, TeamView } from "../index.js";
import type { ServerMessageOf } from "./protocol.js";

const POLL_MS = 1000;
const POLL_SHARE = 0.05;

/**
 * A leader that is killed logs nothing, and neither does a change to the board while there is none. This gives a
 * follower of the log, who has read up to `seqRead()`, the leaderless team's view, and again each time that it differs.
 */
export async function* unloggedChanges(team: Team, seqRead: () => number, until: AbortSignal): AsyncIterable<TeamView> {
  let told = "";
  let pause = POLL_MS;
  for (let seq = seqRead(); await sleep(pause, until); seq = seqRead()) {
    if (seq !== seqRead()) continue;
    const started = performance.now();
    const view = await team.view();
    // Each look reads the whole board, so a large one is looked at less often.
    pause = Math.max(POLL_MS, (performance.now() - started) / POLL_SHARE);
    if (view.live || view.seq !== seqRead()) continue;
    const telling = JSON.stringify([view.seq, stateOf(view)]);
    if (telling !== told) yield view;
    told = telling;
  }
}

export function stateOf(view: TeamView): ServerMessageOf<"state"> {
  return { type: "state", live: view.live, tasks: [...view.tasks.values()], requests: [...view.requests.values()] };
}

/** False when it was cut short. */
function sleep(ms: number, signal: AbortSignal): Promise<boolean> {
  return setTimeout(ms, true, { signal }).catch(() => false);
}
