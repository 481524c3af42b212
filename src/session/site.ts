import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Emit } from "../core/events.js";
import { secretsIn } from "../core/secrets.js";
import { PROVIDER_KEY_VARIABLES } from "../model/resolve.js";
import { CommandRunner } from "../system/commands.js";
import { fullDiskBehind } from "../system/disk.js";
import { Launcher } from "../system/launcher.js";
import { stateHome } from "../system/state-home.js";
import { GitWorkshop } from "../team/git-workshop.js";
import { sharedFolder, type Workshop } from "../team/workshop.js";
import { gitEnvironment } from "../worktree/git.js";
import { adoptMoved } from "../worktree/moved.js";
import { poolFolder } from "../worktree/pool.js";
import { TeamBranch } from "../worktree/team-branch.js";
import type { Config } from "./options.js";
import type { Place } from "./place.js";
import type { Teardown } from "./teardown.js";

/** Where work is done and commands are run. It needs no model. */
export interface Site {
  runner: CommandRunner;
  workshop: Workshop;
  secrets: string[];
  scratchOf(name: string): string;
  dropScratch(name: string): Promise<void>;
  /** The error to stop for, when a full disk explains the failure that gave this output. */
  fullDisk(output: string): Error | undefined;
}

export async function openSite(
  place: Place,
  config: Config,
  scratch: string,
  emit: Emit,
  teardown: Teardown,
): Promise<Site> {
  const { env } = config;
  const { repository } = place;
  const sandbox = config.sandbox
    ? await (await import("../system/sandbox.js")).openSandbox({
        settings: config.sandbox === true ? undefined : config.sandbox,
        env,
        repository,
        hidden: [place.home, stateHome(env), scratch],
      })
    : undefined;
  teardown.add(() => sandbox?.close());

  const runner = new CommandRunner({
    env,
    secrets: [...PROVIDER_KEY_VARIABLES],
    ledger: place.path("processes"),
    sandbox,
  });
  const killAll = (): void => runner.killAll();
  process.on("exit", killAll);
  teardown.add(() => runner.close().finally(() => process.off("exit", killAll)));

  const scratchOf = (name: string): string => join(scratch, name);
  // What cannot go now goes with the whole folder, when the session closes.
  const dropScratch = (name: string): Promise<void> => rm(scratchOf(name), { recursive: true }).catch(() => {});
  const secrets = secretsIn(env, PROVIDER_KEY_VARIABLES);
  const disks = [place.folder, repository ? stateHome(env) : place.root, scratch];
  const fullDisk = (output: string): Error | undefined => fullDiskBehind(output, disks);
  const { check, setup, checkTimeout, checksAtOnce } = config;
  const options = {
    env,
    secrets,
    check,
    setup,
    checkTimeout,
    checksAtOnce,
    runner,
    emit,
    scratchOf,
    dropScratch,
    fullDisk,
  };
  const launcher = new Launcher(gitEnvironment());
  teardown.add(() => launcher.close());
  const branch = repository && new TeamBranch(repository, place.team, launcher);
  if (branch) await adoptMoved(branch, poolFolder(branch, env));
  const workshop = branch ? new GitWorkshop(branch, options) : sharedFolder(place.root);
  return { runner, workshop, secrets, scratchOf, dropScratch, fullDisk };
}
