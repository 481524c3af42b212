import { existsSync } from "node:fs";
import { readdir, readFile, rm } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { digest } from "../system/digest.js";
import { ifMissing } from "./locks.js";
import { safeName } from "./names.js";

/** Where a team's worktrees are, under `worktrees` in the user's state folder. */
export function poolPath(commonDir: string, team: string): string {
  return join(digest(commonDir), safeName(team));
}

/** There while a worktree is being made or removed, so that half of one cannot pass for an agent's deletions. */
export function disposableMark(path: string): string {
  return `${path}.disposable`;
}

export function mayHoldWork(path: string): boolean {
  return existsSync(path) && !existsSync(disposableMark(path));
}

/** The worktree that one of git's folders under `worktrees` belongs to. */
export async function worktreeOf(gitDir: string): Promise<string | undefined> {
  const link = (await readFile(join(gitDir, "gitdir"), "utf8").catch(ifMissing))?.trim();
  return link ? dirname(resolve(gitDir, link)) : undefined;
}

/** Git passes over a folder that names no worktree, so it never sees one half removed. */
export async function unregister(gitDir: string): Promise<void> {
  for (const path of [join(gitDir, "gitdir"), gitDir]) await rm(path, { recursive: true, force: true });
}

/** A killed run can leave a worktree half made or half removed, and git's record of that fails the user's own fsck. */
export async function unregisterBroken(commonDir: string, team: string): Promise<void> {
  for (const name of (await readdir(join(commonDir, "worktrees")).catch(ifMissing)) ?? []) {
    const gitDir = join(commonDir, "worktrees", name);
    const path = await worktreeOf(gitDir);
    const isOurs = path && dirname(path).endsWith(poolPath(commonDir, team));
    if (isOurs && !mayHoldWork(path)) await unregister(gitDir);
  }
}
