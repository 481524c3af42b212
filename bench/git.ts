import { execFileSync } from "node:child_process";
import { appendFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { LandingQueue } from "../src/worktree/landing-queue.js";
import { WorktreePool } from "../src/worktree/pool.js";
import { findRepository } from "../src/worktree/repository.js";
import { TeamBranch } from "../src/worktree/team-branch.js";

const FILES = 4000;
const FILES_A_FOLDER = 12;
const EDITS_A_TASK = 3;
const TASKS = 15;

interface Row {
  measure: string;
  ours: number;
  baseline: number;
  unit: string;
  ratio: number;
  goal: number;
}

/**
 * The median time of begin, save and land in a warm worktree, against the same with a worktree made and removed for
 * each task. The two take turns, so that a change in the machine's load meets both.
 */
export async function measureGit(seed: number): Promise<Row[]> {
  const folder = mkdtempSync(join(tmpdir(), "crewboard-bench-"));
  try {
    const random = seeded(seed);
    const paths = makeRepository(join(folder, "project"), random);
    const branch = new TeamBranch(await findRepository(join(folder, "project")), "team");
    await branch.open();
    const pool = new WorktreePool(branch, { env: { XDG_STATE_HOME: folder } });
    const queue = new LandingQueue(branch, pool, { publish: (_landings, move) => move().then(() => true) });

    const timeTask = async (id: string, warm: boolean): Promise<number> => {
      const start = performance.now();
      const worktree = await pool.acquire(warm ? "warm" : id);
      if (warm) await worktree.begin();
      for (let edit = 0; edit < EDITS_A_TASK; edit++) {
        appendFileSync(join(worktree.path, paths[random(FILES)] ?? ""), `// ${id}\n`);
      }
      const { commit } = await worktree.save(`task/${id}`);
      const { kind } = await queue.submit({ id, work: commit, message: id, trailers: {}, wanted: () => true });
      if (kind !== "landed") throw new Error(`${id} came back ${kind}`);
      if (!warm) await pool.clean({ only: [id] });
      return performance.now() - start;
    };

    await pool.acquire("warm");
    const times: Record<"warm" | "cold", number[]> = { warm: [], cold: [] };
    for (let task = 0; task < TASKS; task++) {
      times.cold.push(await timeTask(`cold-${task}`, false));
      times.warm.push(await timeTask(`warm-${task}`, true));
    }
    const [ours, baseline] = [median(times.warm), median(times.cold)];
    return [{ measure: "Git work a task, 4,000 files", ours, baseline, unit: "ms", ratio: baseline / ours, goal: 8 }];
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Source-like files of 20 to 300 lines, packed as after a clone. */
function makeRepository(root: string, random: (below: number) => number): string[] {
  const paths = Array.from({ length: FILES }, (_, index) => {
    const folder = Math.floor(index / FILES_A_FOLDER);
    return `package-${folder % 20}/module-${folder}/file-${index}.ts`;
  });
  for (const path of paths) {
    const line = (): string => `export const value${random(1e6)} = compute(${random(1e9)});\n`;
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), Array.from({ length: 20 + random(280) }, line).join(""));
  }
  const config = ["user.name=Bench", "user.email=bench@example.com", "commit.gpgSign=false", "gc.auto=0"];
  for (const command of ["init", "add -A", "commit -m Start", "repack -ad --window=0"]) {
    const args = [...config.flatMap((setting) => ["-c", setting]), ...command.split(" ")];
    execFileSync("git", args, { cwd: root, stdio: "ignore" });
  }
  return paths;
}

function seeded(seed: number): (below: number) => number {
  let state = seed;
  return (below) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * below);
  };
}

function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;
}
