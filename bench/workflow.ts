import { makeRepository, seeded } from "./generate.js";
import { type Inputs, type Measure, percentile } from "./measure.js";
import { newFolder, withSession } from "./team.js";

const CALLS = 1000;
const FEW_CALLS = CALLS / 10;
const ROUNDS = 3;
/** Time in proportion to the calls keeps the rate, less a fifth for noise. */
const GOAL = 0.8;
const SCRIPT = "return pipeline(args, (item) => agent('Look at ' + item), (answer, item) => agent('Verify ' + item))";

interface Trial {
  runMs: number;
  replayMs: number;
  replayCalls: number;
}

/** 1,000 calls to an instant model against a tenth of that, run and then replayed. */
export async function measureWorkflow(inputs: Inputs): Promise<Measure[]> {
  await trial(FEW_CALLS, inputs);
  const [few, many]: [Trial[], Trial[]] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    few.push(await trial(FEW_CALLS, inputs));
    many.push(await trial(CALLS, inputs));
  }
  const growth = (measure: string, key: keyof Trial): Measure => {
    const rateOf = (trials: Trial[], calls: number): number =>
      percentile(
        trials.map((each) => (1000 * calls) / each[key]),
        50,
      );
    const [ours, baseline] = [rateOf(many, CALLS), rateOf(few, FEW_CALLS)];
    return { measure, ours, baseline, unit: "calls/s", ratio: ours / baseline, goal: GOAL };
  };
  const repeated = Math.max(...many.map(({ replayCalls }) => replayCalls));
  return [
    growth("Workflow of 1,000 calls, against 100", "runMs"),
    growth("Replay of 1,000 calls, against 100", "replayMs"),
    { measure: "Model calls in that replay", ours: repeated, unit: "calls", goal: 0, ceiling: true },
  ];
}

function trial(calls: number, { seed, folder }: Inputs): Promise<Trial> {
  const cwd = newFolder(folder);
  makeRepository(cwd, 1, seeded(seed));
  let made = 0;
  return withSession(
    folder,
    () => `Answer ${++made}`,
    { cwd },
    async (session) => {
      const args = Array.from({ length: calls / 2 }, (_, index) => `item ${seed}-${index}`);
      const started = performance.now();
      const first = await session.workflow({ script: SCRIPT }, { args }).finished;
      const [between, madeByRun] = [performance.now(), made];
      const replay = await session.workflow({ script: SCRIPT }, { resume: first.runId }).finished;
      const replayMs = performance.now() - between;
      if (first.status !== "completed" || madeByRun !== calls)
        throw new Error(`The run made ${madeByRun} of ${calls} calls.`);
      if (String(replay.result) !== String(first.result)) throw new Error("The replay gave another result.");
      return { runMs: between - started, replayMs, replayCalls: made - madeByRun };
    },
  );
}
