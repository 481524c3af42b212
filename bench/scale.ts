import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { openTeamBoard, type Session, type SessionOptions } from "crewboard";
import { call, type Script, type ScriptedCall } from "crewboard/testing";
import { timeCommand } from "./cli.js";
import { backlog, chain, graph, makeRepository, type Random, seeded } from "./generate.js";
import { type Inputs, type Measure, timed } from "./measure.js";
import { environmentIn, finishPlan, newFolder, submit, withSession } from "./team.js";

/** Ten times the input may cost ten times as much, and single timings vary by half. */
const MOST_GROWTH = 15;

const CASES = [
  { of: "tasks", size: 100_000, time: timeTasks },
  { of: "files", size: 50_000, time: timeFiles },
  { of: "steps", size: 1000, time: timeSteps },
  { of: "messages", size: 10_000, time: timeMessages },
];

/** Every command and tool on a very large input. The baseline is the same on a tenth of it. */
export async function measureScale({ seed, folder }: Inputs): Promise<Measure[]> {
  const measures: Measure[] = [];
  for (const { of, size, time } of CASES) {
    const [small, large] = [new Project(folder, seeded(seed)), new Project(folder, seeded(seed))];
    await time(small, size / 10);
    await time(large, size);
    for (const [what, ours] of large.times) {
      const baseline = small.times.get(what) ?? Number.NaN;
      const measure = `${size.toLocaleString("en-US")} ${of}: ${what}`;
      measures.push({ measure, ours, baseline, unit: "ms", ratio: ours / baseline, goal: MOST_GROWTH, ceiling: true });
    }
  }
  return measures;
}

/** A repository, and how long things have taken in it. */
class Project {
  readonly times = new Map<string, number>();
  readonly cwd: string;

  constructor(
    private readonly folder: string,
    readonly random: Random,
  ) {
    this.cwd = newFolder(folder);
  }

  async commands(...commands: string[]): Promise<void> {
    for (const command of commands) {
      const time = await timeCommand(this.cwd, command, environmentIn(this.folder));
      this.times.set(`\`${command.replace(/ \S+ --token \S+/, "")}\``, time);
    }
  }

  async session(
    what: string,
    script: Script,
    use: (session: Session) => Promise<unknown>,
    options?: SessionOptions,
  ): Promise<void> {
    this.times.set(what, await timed(() => withSession(this.folder, script, { cwd: this.cwd, ...options }, use)));
  }

  /** The lead makes each call in a step of its own, which is timed from its reply to its next request. */
  async tools(...calls: ScriptedCall[]): Promise<void> {
    let last: { name: string; at: number } | undefined;
    const script: Script = ({ messages }) => {
      const result = messages.findLast((message) => message.role === "tool");
      if (last && result?.failed) throw new Error(result.text);
      if (last) this.times.set(`the tool ${last.name}`, performance.now() - last.at);
      const next = calls.shift();
      last = next && { name: next.name, at: performance.now() };
      return next ?? "Done.";
    };
    await withSession(this.folder, script, { cwd: this.cwd }, (session) => session.prompt("Look around."));
  }

  reopen(): Promise<void> {
    return this.session(
      "open the team again",
      () => "",
      async () => {},
    );
  }
}

async function timeTasks(project: Project, size: number): Promise<void> {
  const { cwd, random } = project;
  makeRepository(cwd, 20, random);
  writeFileSync(join(cwd, "plan.json"), JSON.stringify(backlog(size - 1, random)));
  await project.commands("task import plan.json", "task list", "task list --ready", "task show task-1", "task graph");
  await project.commands(
    "task add Another",
    "task update task-1 --priority 1",
    "task cancel task-2",
    "task retry task-2",
  );
  await project.commands("task claim --as ann");
  const board = await openTeamBoard({ cwd });
  const [first, second] = [await board.claim("bob"), await board.claim("bob")];
  await board.close();
  await project.commands(
    `task release ${first?.task.id} --token ${first?.token}`,
    `task done ${second?.task.id} --token ${second?.token} --no-changes`,
  );
  await project.tools(call("TaskList"), call("TaskGet", { taskId: "task-1" }));
  await project.reopen();
  await project.commands("status", "report");
  let left = 40;
  const stop = new AbortController();
  const script: Script = ({ taskId }) => {
    if (--left === 0) stop.abort();
    return [call("Write", { file_path: `${taskId}.txt`, content: "Done.\n" }), submit(taskId)];
  };
  const plan = join(cwd, "plan.json");
  await project.session("run the first 40", script, (session) => session.run({ plan, signal: stop.signal }));
}

async function timeFiles(project: Project, size: number): Promise<void> {
  const [file_path] = makeRepository(project.cwd, size, project.random);
  const search = [call("Glob", { pattern: "**/file-1*.ts" }), call("Grep", { pattern: "value1234\\d " })];
  await project.tools(...search, call("Read", { file_path }));
  const script: Script = ({ taskId }) => [
    call("Write", { file_path: `${taskId}.txt`, content: "Done.\n" }),
    submit(taskId),
  ];
  await project.session("run ten tasks with a check", script, (session) => finishPlan(session, chain(10)), {
    check: "true",
  });
  await project.commands("diff task-9", "status", "init", "clean");
}

async function timeSteps(project: Project, size: number): Promise<void> {
  const files = makeRepository(project.cwd, 20, project.random);
  let steps = 0;
  const script: Script = ({ taskId, latest }) => {
    if (latest.includes("Your context is nearly full")) return "I have read many files.";
    if (++steps < size) return call("Read", { file_path: files[steps % files.length] });
    return [call("Write", { file_path: "done.txt", content: "Done.\n" }), submit(taskId)];
  };
  await project.session("run the task", script, (session) => finishPlan(session, graph(1)), { taskMaxSteps: 2 * size });
  await project.tools(call("AgentOutput", { name: "mate-1" }), call("ListAgents"));
  await project.reopen();
  await project.commands("log mate-1", "status", "report");
}

async function timeMessages(project: Project, size: number): Promise<void> {
  makeRepository(project.cwd, 20, project.random);
  const sendAll = async (session: Session): Promise<void> => {
    for (let count = 0; count < size; count++) {
      await session.command({ type: "send", to: "lead", text: `Part ${count} is done.`, wake: false });
    }
  };
  await project.session("send them", () => "", sendAll);
  await project.reopen();
  await project.session(
    "read them",
    () => "Noted.",
    (session) => session.prompt("Any news?"),
  );
  await project.commands("send lead More", "log lead", "status");
}
