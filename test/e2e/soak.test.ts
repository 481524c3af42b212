import { expect, test } from "vitest";
import { Dice } from "../../scripts/soak/dice.js";
import { playRound } from "../../scripts/soak/round.js";
import { sandboxTest } from "../support/sandbox.js";

async function soak(seed) {
  let kills = 0;
  await playRound(new Dice(seed), 6, (what) => (kills += Number(what === "kills")));
  expect(kills).toBeGreaterThan(2);
}

test.describe("rerun-after-kill: a short soak", { timeout: 600_000 }, () => {
  sandboxTest("round 1 of seed 1", () => soak("1/1"));
  sandboxTest("round 2 of seed 1", () => soak("1/2"));
});
