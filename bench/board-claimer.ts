import { openBoard } from "crewboard";
import { PlainBoard } from "./plain-board.js";

/** Claims and completes `rounds` tasks on each of `claimers` loops. */
export type Claiming = (claimers: number, rounds: number) => Promise<unknown>;

export async function openClaiming(kind: string, path: string, shared: boolean): Promise<Claiming> {
  const board = kind === "ours" ? await openBoard(path) : new PlainBoard(path, shared);
  async function work(owner: string, rounds: number): Promise<void> {
    for (let round = 0; round < rounds; round++) {
      const claim = await board.claim(owner);
      if (!claim) throw new Error("The board ran out of ready tasks.");
      await board.complete(claim);
    }
  }
  return (claimers, rounds) => Promise.all(Array.from({ length: claimers }, (_, n) => work(`claimer-${n}`, rounds)));
}

const [flag, kind = "", path = ""] = process.argv.slice(2);
if (flag === "--claimer") {
  const claiming = await openClaiming(kind, path, true);
  process.on("message", (rounds: number) => claiming(1, rounds).then(() => process.send?.("done")));
  process.send?.("ready");
}
