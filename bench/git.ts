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
 * The median time to begin, save and land a task in a warm worktree, against plain git with a new worktree for each.
 * The two take turns on one branch, so a change in load meets both, and the warm worktree always has to catch up.
 */
export async function measureGit(seed: number): Promise<Row[]> {
  const folder = mkdtempSync(join(tmpdir(), "crewboard-bench-"));
  try {
    const random = seeded(seed);
    const root = join(folder, "project");
    const paths = makeRepository(root, random);
    const branch = new TeamBranch(await findRepository(root), "team");
    await branch.open();
    const pool = new WorktreePool(branch, { env: { XDG_STATE_HOME: folder } });
    const queue = new LandingQueue(branch, pool, { publish: (_landings, move) => move().then(() => true) });
    const worktree = await pool.acquire("warm");

    const edit = (path: string): void => {
      for (let count = 0; count < EDITS_A_TASK; count++) appendFileSync(join(path, paths[random(FILES)] ?? ""), "//\n");
    };
    const inWarmWorktree = async (id: string): Promise<void> => {
      await worktree.begin();
      edit(worktree.path);
      const { commit } = await worktree.save(`task/${id}`);
      const { kind } = await queue.submit({ id, work: commit, message: id, trailers: {}, wanted: () => true });
      if (kind !== "landed") throw new Error(`Task ${id} came back ${kind}`);
    };
    const inNewWorktree = (id: string): void => {
      const path = join(folder, id);
      git(root, "worktree", "add", "--detach", path, branch.name);
      edit(path);
      git(path, "add", "-A");
      git(path, "commit", "-m", id);
      git(path, "update-ref", `refs/heads/${branch.name}`, "HEAD");
      git(root, "worktree", "remove", "--force", path);
    };

    const times: Record<"warm" | "cold", number[]> = { warm: [], cold: [] };
    for (let task = 0; task < TASKS; task++) {
      times.cold.push(await timed(() => inNewWorktree(`cold-${task}`)));
      times.warm.push(await timed(() => inWarmWorktree(`warm-${task}`)));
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
  for (const command of ["init", "add -A", "commit -m Start", "repack -ad --window=0"])
    git(root, ...command.split(" "));
  return paths;
}

function git(cwd: string, ...args: string[]): void {
  const config = ["user.name=Bench", "user.email=bench@example.com", "commit.gpgSign=false", "gc.auto=0"];
  execFileSync("git", [...config.flatMap((setting) => ["-c", setting]), ...args], { cwd, stdio: "ignore" });
}

async function timed(action: () => unknown): Promise<number> {
  const start = performance.now();
  await action();
  return performance.now() - start;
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
