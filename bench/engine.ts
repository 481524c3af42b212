import type { Script } from "crewboard/testing";
import { openClaiming } from "./board-claimer.js";
import { layers, seeded } from "./generate.js";
import { type Inputs, inTurns, type Measure, timed, timesLess } from "./measure.js";
import { writeBoard } from "./plain-board.js";
import { finishPlan, submit, withSession } from "./team.js";

/** Each round has a new session. Its `run` waits for new worker threads, loads the plan, hires a team and works. */
export async function measureEngine({ seed, folder }: Inputs): Promise<Measure[]> {
  const tasks = layers(200, 10, seeded(seed));
  const script: Script = ({ taskId }) => submit(taskId);
  const run = (): Promise<number> =>
    withSession(folder, script, { teammates: 8 }, (session) => timed(() => finishPlan(session, tasks)));
  const write = async (): Promise<number> => {
    const claiming = await openClaiming("plain", await writeBoard(folder, tasks), false);
    return timed(() => claiming(1, tasks.length));
  };
  const [ours, baseline] = await inTurns(9, run, write);
  return [timesLess("200 tasks in 20 layers, 8 teammates, an instant model", ours, baseline, "ms", 2)];
}
