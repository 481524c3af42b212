import { execFile } from "node:child_process";
import { mkdir, mkdtemp, realpath, writeFile } from "node:fs/promises";
import { devNull, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { CrewboardError, messageOf } from "../core/errors.js";
import { createSession, type Session } from "../index.js";
import { scriptedModel } from "../testing.js";
import { FEATURES } from "./features.js";
import { SAMPLE } from "./sample.js";
import { CONFLICTED, demoScript } from "./script.js";

export interface Demo {
  /** A new temporary folder, which stays for the user to look at. */
  repository: string;
  plan: string;
  /** The task that meets a merge conflict. */
  conflicted: string;
  open(): Promise<Session>;
}

/** A sample repository and a team for it. The scripted model takes about `stepMs` over each reply. */
export async function createDemo({ team, stepMs }: { team?: string; stepMs: number }): Promise<Demo> {
  const repository = await realpath(await mkdtemp(join(tmpdir(), "crewboard-demo-")));
  const tasks = FEATURES.map(({ id, subject, blockedBy }) => ({
    id,
    subject,
    description: `Write src/${id}.js, with a test in spec/${id}.js.`,
    blockedBy,
  }));
  await commitSample(repository, { ...SAMPLE, "plan.json": `${JSON.stringify({ tasks }, null, 2)}\n` });
  const { script, observe } = demoScript(stepMs);
  const open = async (): Promise<Session> => {
    const model = scriptedModel(script, { id: "demo", record: false });
    // Every command that runs here is in this package, so the demo asks for no sandbox to be installed.
    const commands = { check: "node --test", allow: ["Bash(node --test:*)"], sandbox: false };
    const session = await createSession({ cwd: repository, team, model, teammates: 4, ...commands });
    return session.on("event", observe);
  };
  return { repository, plan: join(repository, "plan.json"), conflicted: CONFLICTED, open };
}

async function commitSample(repository: string, files: Record<string, string>): Promise<void> {
  for (const [path, content] of Object.entries(files)) {
    await mkdir(dirname(join(repository, path)), { recursive: true });
    await writeFile(join(repository, path), content);
  }
  // The user's hooks, signing, ignore rules and GIT_DIR are not meant for a sample.
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: "1" };
  const git = (...args: string[]): Promise<unknown> => promisify(execFile)("git", args, { cwd: repository, env });
  try {
    await git("init", "--initial-branch=main");
    await git("add", "--all");
    await git("-c", "user.name=Crewboard", "-c", "user.email=demo@crewboard.invalid", "commit", "-m", "Start the till");
  } catch (error) {
    throw new CrewboardError("git_failed", `The demo needs git on the PATH, and it failed: ${messageOf(error)}`);
  }
}
