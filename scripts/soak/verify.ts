import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { TaskOutcome } from "../../src/core/report.js";
import { openTeam, type Team } from "../../src/index.js";
import type { Project } from "./project.js";
import { WORD } from "./provider.js";
import type { Count } from "./round.js";
import { BROKEN, LIST, listOf, type Trait, traitsIn } from "./scenario.js";

const BRANCH = "crewboard/team";

/** What the person has been told is so. */
export interface Acknowledged {
  tasks: string[];
  /** The marks in their mail, answers and approvals. */
  words: string[];
  commits: Map<string, string | undefined>;
  calls: number;
}

export async function verify(project: Project, told: Acknowledged, sent: Set<string>, count: Count): Promise<void> {
  const team = await openTeam({ cwd: project.cwd, env: project.env });
  const [{ tasks, teamSpend }, view] = [await team.report(), await team.view()];
  const has = (id: string, trait: Trait): boolean => traitsIn(view.tasks.get(id)?.description ?? "").includes(trait);

  assert.deepEqual(
    tasks.map(({ id, status, attempts }) => `${id} ${status} on attempt ${attempts}`).sort(),
    told.tasks.map((id) => `${id} completed on attempt ${has(id, "red") ? 2 : 1}`).sort(),
  );
  for (const [id, commit] of told.commits) assert.equal(view.tasks.get(id)?.commit, commit, `${id} changed its commit`);
  assert(teamSpend.calls >= told.calls, `${told.calls} calls were shown, and ${teamSpend.calls} are on record`);
  verifyBranch(project, tasks, (id) => has(id, "shared"));

  const { heard, posted } = await wordsIn(team);
  for (const word of [...told.words, ...posted]) {
    assert.equal(heard.filter((each) => each === word).length, 1, `${word} must be in one transcript, once`);
    assert(sent.has(word), `${word} never reached the model`);
  }

  project.git("fsck", "--full", "--strict", "--no-dangling");
  assert.equal(project.git("status", "--porcelain"), "");
  const left = project.processes();
  if (left.length > 0) assert.fail(`Processes are left:\n${execFileSync("ps", ["-fww", "-p", left.join()])}`);
  const locks = readdirSync(join(project.cwd, ".git"), { recursive: true }).filter((path) => /\.lock$/.test(`${path}`));
  assert.deepEqual(locks, [], "locks are left");
  assert.equal(project.git("worktree", "list").trim().split("\n").length, 1, "worktrees are left");
  assert.equal(project.git("for-each-ref", "refs/crewboard/team/task", "refs/crewboard/team/rescued"), "");
  count("tasks landed", tasks.length);
  count("messages between agents", posted.length);
}

function verifyBranch(project: Project, tasks: TaskOutcome[], isShared: (id: string) => boolean): void {
  const lines = (...args: string[]): string[] =>
    project
      .git(...args)
      .split("\n")
      .filter(Boolean)
      .sort();
  const ids = tasks.map(({ id }) => id);
  assert.deepEqual(
    lines("log", "--format=%H %(trailers:key=Crewboard-Task,valueonly)", `main..${BRANCH}`),
    tasks.map(({ id, commit }) => `${commit} ${id}`).sort(),
  );
  assert.deepEqual(lines("ls-tree", "--name-only", BRANCH), [LIST, ...ids.map((id) => `${id}.txt`)].sort());
  assert.equal(
    project.git("show", ...[LIST, ...ids.map((id) => `${id}.txt`)].map((path) => `${BRANCH}:${path}`)),
    `${listOf(ids.filter(isShared))}${ids.join("\n")}\n`,
  );
  assert.doesNotMatch(project.git("log", "--patch", BRANCH), new RegExp(`${BROKEN}|<{7}`));
}

/** The marks that agents have read, and those that they were told they had sent. */
async function wordsIn(team: Team): Promise<{ heard: string[]; posted: string[] }> {
  const [heard, posted]: [string[], string[]] = [[], []];
  for (const agent of readdirSync(join(team.folder, "transcripts"))) {
    let said: string[] = [];
    for await (const { message } of team.transcript(agent)) {
      if (message.role === "assistant") said = JSON.stringify(message).match(WORD) ?? [];
      else if (message.text.startsWith("Sent to")) posted.push(...said);
      else heard.push(...(message.text.match(WORD) ?? []));
    }
  }
  return { heard, posted };
}
