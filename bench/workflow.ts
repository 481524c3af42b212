import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createSession } from "../src/index.js";
import { scriptedModel } from "../src/testing.js";

const CALLS = 1000;
const FEW_CALLS = CALLS / 10;
const ROUNDS = 3;
/** Time in proportion to the calls keeps the rate, less a fifth for noise. */
const GOAL = 0.8;
const SCRIPT = "return pipeline(args, (item) => agent('Look at ' + item), (answer, item) => agent('Verify ' + item))";

interface Measurement {
  measure: string;
  ours: number;
  baseline: number;
  unit: string;
  ratio: number;
  goal: number;
}

interface Trial {
  runMs: number;
  replayMs: number;
  replayCalls: number;
}

/** 1,000 calls to an instant model against a tenth of that, run and then replayed. */
export async function measureWorkflow(seed: number): Promise<Measurement[]> {
  await trial(FEW_CALLS, seed);
  const [few, many]: [Trial[], Trial[]] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    few.push(await trial(FEW_CALLS, seed));
    many.push(await trial(CALLS, seed));
  }
  const median = (trials: Trial[], key: keyof Trial): number =>
    trials.map((each) => each[key]).sort((a, b) => a - b)[ROUNDS >> 1] ?? Number.NaN;
  const growth = (measure: string, key: keyof Trial): Measurement => {
    const [ours, baseline] = [(1000 * CALLS) / median(many, key), (1000 * FEW_CALLS) / median(few, key)];
    return { measure, ours, baseline, unit: "calls/s", ratio: ours / baseline, goal: GOAL };
  };
  const spared = CALLS - Math.max(...many.map(({ replayCalls }) => replayCalls));
  return [
    growth("Workflow of 1,000 calls, against 100", "runMs"),
    growth("Replay of 1,000 calls, against 100", "replayMs"),
    {
      measure: "Calls replayed with no model call",
      ours: spared,
      baseline: CALLS,
      unit: "calls",
      ratio: spared / CALLS,
      goal: 1,
    },
  ];
}

async function trial(calls: number, seed: number): Promise<Trial> {
  const folder = mkdtempSync(join(tmpdir(), "crewboard-bench-"));
  const cwd = join(folder, "repository");
  mkdirSync(cwd);
  const identity = ["-c", "user.name=Bench", "-c", "user.email=bench@localhost", "-c", "commit.gpgSign=false"];
  execFileSync("git", ["init", "--quiet"], { cwd });
  execFileSync("git", [...identity, "commit", "--quiet", "--allow-empty", "-m", "Start"], { cwd });

  let made = 0;
  const model = scriptedModel(() => `Answer ${++made}`, { record: false });
  const env = { ...process.env, XDG_STATE_HOME: join(folder, "state") };
  const session = await createSession({ cwd, model, env, sandbox: false });
  try {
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
  } finally {
    await session.close();
    rmSync(folder, { recursive: true, force: true });
  }
}
