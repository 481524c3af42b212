import { join } from "node:path";
import { type Git, MOST_PATHS, onlyPaths } from "./git.js";
import type { WorktreeRecord } from "./record.js";
import { bytesOf, scrub } from "./scrub.js";
import { readStatus, type Status, stagedByAgent, stageWork, workFilter } from "./staging.js";

export interface Workplace {
  git: Git;
  record: WorktreeRecord;
  secrets: string[];
}

interface Captured {
  tree: string;
  scrubbed: string[];
}

/**
 * Stores all the work in a folder as a tree. What is known to be `written` is often all of it, so that tree goes to disk
 * while the scan runs, and is used if the scan finds nothing more.
 */
export async function captureWork(place: Workplace, written: string[]): Promise<Captured & { status: Status }> {
  const { git, record } = place;
  const known = await stageKnown(place, written.filter(workFilter(git.folder, record)));
  const [status, indexTree] = await Promise.all([
    readStatus(git),
    // This fails while a merge of the agent's has conflicts.
    known.length > 0 ? git.line(["write-tree"]).catch(() => undefined) : undefined,
  ]);
  const staged = status.staged.filter((path) => !known.includes(path));
  return { status, ...(await writeTree(place, { ...status, staged }, indexTree)) };
}

/** Stages the work that `status` shows, less any secrets, and gives the index's tree. */
export async function writeTree(
  { git, record, secrets }: Workplace,
  status: Status,
  indexTree?: string,
): Promise<Captured> {
  const staged = await stagedByAgent(git, status, record);
  const scrubbed = await scrub(git, [...status.unstaged, ...(staged ?? []).map(({ path }) => path)], record, secrets);
  const hadMore = await stageWork(git, { ...status, unstaged: [...status.unstaged, ...scrubbed] }, staged, record);
  return { tree: indexTree && !hadMore ? indexTree : await git.line(["write-tree"]), scrubbed };
}

/** Stages the paths and gives them back, if all are plain files that hold no secret. */
async function stageKnown({ git, secrets }: Workplace, paths: string[]): Promise<string[]> {
  if (paths.length === 0 || paths.length > MOST_PATHS) return [];
  try {
    for (const bytes of await Promise.all(paths.map((path) => bytesOf(join(git.folder, path))))) {
      if (!bytes || secrets.some((secret) => bytes.includes(secret))) return [];
    }
    await git.run(["add", ...onlyPaths(paths)]);
    return paths;
  } catch {
    // Git refuses some, such as ignored ones. The scan shows what to do with each.
    return [];
  }
}
