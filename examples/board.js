// The board by itself: three workers share four tasks, with no git and no model.
import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openBoard } from "crewboard";

const board = await openBoard(join(await mkdtemp(join(tmpdir(), "board-")), "board.json"));
await board.add([
  { id: "schema", subject: "Design the schema" },
  { id: "api", subject: "Build the API", blockedBy: ["schema"] },
  { id: "import", subject: "Import the old data", blockedBy: ["schema"] },
  { id: "launch", subject: "Launch", blockedBy: ["api", "import"] },
]);

async function work(name) {
  const claim = await board.claim(name);
  if (!claim) return;
  console.log(`${name} does ${claim.task.id}`);
  await board.complete(claim, { summary: "Done" });
}

while (board.current.readyCount > 0) await Promise.all(["first", "second", "third"].map(work));
console.log(`${board.current.count("completed")} completed`);
await board.close();
