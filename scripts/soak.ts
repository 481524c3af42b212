import { parseArgs } from "node:util";
import * as z from "zod";
import { parse } from "../src/core/parse.js";
import { Dice } from "./soak/dice.js";
import { playRound } from "./soak/round.js";

/*
 * Kills the built CLI again and again, and checks that the same command always finishes the work. The seed fixes the
 * plans, the provider's faults and how many events each run lives for; the order of events is the machine's.
 */

const MOST_FAILURES = 5;

const whole = z.coerce.number().int().min(0);
const Options = z.object({ kills: whole.default(500), seed: whole.default(1), round: whole.default(1) });
const text = { type: "string" } as const;
const { values } = parseArgs({ options: { kills: text, seed: text, round: text } });
const { kills, seed, round: first } = parse(Options, values, "Bad option");

const tally = new Map<string, number>();
const count = (what: string, amount = 1): void => void tally.set(what, (tally.get(what) ?? 0) + amount);
const killsLeft = (): number => kills - (tally.get("kills") ?? 0);

for (
  let round = first;
  round === first || (killsLeft() > 0 && (tally.get("rounds failed") ?? 0) < MOST_FAILURES);
  round++
) {
  console.error(`--seed ${seed} --round ${round}: ${killsLeft()} kills to go`);
  await playRound(new Dice(`${seed}/${round}`), killsLeft(), count).catch((error) => {
    console.error(error);
    count("rounds failed");
    process.exitCode = 1;
  });
  count("rounds");
}
count("seconds", Math.round(performance.now() / 1000));
console.log(JSON.stringify(Object.fromEntries([...tally].sort()), null, 2));
