import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { createSession, type Session, type SessionOptions, type TaskDraft } from "crewboard";
import { call, type Script, type ScriptedCall, scriptedModel } from "crewboard/testing";

export function newFolder(parent: string): string {
  return mkdtempSync(join(parent, "case-"));
}

export function environmentIn(folder: string): NodeJS.ProcessEnv {
  return { ...process.env, XDG_STATE_HOME: join(folder, "state") };
}

/** Runs `use` on a real session, with only the model scripted. Without a `cwd` it has no git. */
export async function withSession<T>(
  folder: string,
  script: Script,
  options: SessionOptions,
  use: (session: Session) => Promise<T>,
): Promise<T> {
  const session = await createSession({
    ...(!options.cwd && { cwd: newFolder(folder), isolation: "none" }),
    env: environmentIn(folder),
    model: scriptedModel(script, { record: false }),
    maxTokens: Number.MAX_SAFE_INTEGER,
    sandbox: false,
    ...options,
  });
  return use(session).finally(() => session.close());
}

/** A figure counts only if the work was done. */
export async function finishPlan(session: Session, tasks: TaskDraft[]): Promise<void> {
  const report = await session.run({ plan: tasks });
  const unfinished = report.tasks.find(({ status }) => status !== "completed");
  if (unfinished)
    throw new Error(
      `Task ${unfinished.id} was left ${unfinished.status}: ${unfinished.setback?.detail ?? report.reason}`,
    );
}

export function submit(taskId: string | undefined): ScriptedCall {
  return call("TaskUpdate", { taskId, status: "completed", summary: "Changed the module and covered it with a test." });
}
