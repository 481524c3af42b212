import type { Command } from "../../core/commands.js";
import { CrewboardError } from "../../core/errors.js";
import { LEAD } from "../../core/ids.js";
import { listOf } from "../../core/text.js";
import { spendInFull } from "../../core/units.js";
import type { TeamView } from "../../core/view.js";
import { runHeader } from "../render/events.js";
import { type Line, paragraphs, section, styled, table } from "../render/line.js";
import { taskDetails, taskTable } from "../render/tasks.js";
import { agentTable, workflowDetails } from "./team-panel.js";

/** What a slash command can do. */
export interface Controls {
  readonly view: TeamView;
  /** The agent whose page is open. */
  readonly agent: string;
  command(command: Command): Promise<void>;
  showDocument(title: string, lines: () => Line[]): void;
  showAgent(name: string): void;
  quit(): void;
}

export interface Slash {
  name: string;
  /** Its arguments. Those in brackets may be left out. */
  takes?: string;
  does: string;
  /** What its first argument can be. */
  choices?(view: TeamView): string[];
  run(controls: Controls, first: string, rest: string): void | Promise<void>;
}

const agents = (view: TeamView): string[] => [...view.agents.keys()];
const runs = (view: TeamView): string[] => [...view.workflows].flatMap(([id, { finished }]) => (finished ? [] : id));

function page(name: string, does: string, lines: (view: TeamView) => Line[]): Slash {
  return { name: `/${name}`, does, run: (ui) => ui.showDocument(name, () => lines(ui.view)) };
}

const SLASHES: readonly Slash[] = [
  page("help", "these commands and the keys", help),
  page("board", "every task", ({ tasks }) => (tasks.size > 0 ? taskTable([...tasks.values()]) : ["No tasks yet."])),
  {
    name: "/task",
    takes: "ID",
    does: "one task, and why it came back",
    choices: (view) => [...view.tasks.keys()],
    run(ui, id) {
      const task = ui.view.tasks.get(id);
      if (!task) throw new CrewboardError("invalid_input", `There is no task "${id}". /board lists them.`);
      ui.showDocument(`task ${id}`, () => taskDetails(ui.view.tasks.get(id) ?? task));
    },
  },
  page("team", "every agent, the settings and the spend", team),
  page("workflows", "each workflow's phase and workers", workflowDetails),
  {
    name: "/open",
    takes: "AGENT",
    does: "an agent's whole transcript",
    choices: agents,
    run: (ui, name) => ui.showAgent(name),
  },
  {
    name: "/send",
    takes: "AGENT TEXT",
    does: "message an agent, or * for all teammates",
    choices: agents,
    run: (ui, to, text) => ui.command({ type: "send", to, text }),
  },
  {
    name: "/interrupt",
    takes: "[AGENT]",
    does: "end an agent's turn; it keeps its task",
    choices: agents,
    run: (ui, agent) => ui.command({ type: "interrupt", agent: agent || ui.agent }),
  },
  {
    name: "/stop",
    takes: "[NAME]",
    does: "stop an agent or workflow; alone, all work",
    choices: (view) => [...runs(view), ...agents(view).filter((name) => name !== LEAD)],
    run: (ui, target) => ui.command({ type: "stop", target: target || undefined }),
  },
  { name: "/pause", does: "hold every agent at its next step", run: (ui) => ui.command({ type: "pause" }) },
  { name: "/resume", does: "go on, and take up the open tasks", run: (ui) => ui.command({ type: "resume" }) },
  { name: "/quit", does: "save work and leave", run: (ui) => ui.quit() },
];

const KEYS = [
  ["Enter", "send to the agent whose page is open"],
  ["Ctrl-J, Alt-Enter", "new line; so does \\ before Enter"],
  ["Up, Down", "earlier messages"],
  ["Tab, Shift-Tab", "next or previous agent; completes a command"],
  ["Esc", "back to the conversation"],
  ["PgUp, PgDn", "scroll; Shift-Up and Shift-Down by a row"],
  ["Ctrl-O", "open the request that waits for you"],
  ["Ctrl-X", "interrupt the agent whose page is open"],
  ["Ctrl-L", "draw the screen again"],
  ["Ctrl-C", "clear the input; if empty, save work and leave"],
];

/** A path such as `/src/a.ts` at the start of a message is no command. */
export function isSlash(text: string): boolean {
  return /^\/[a-z]*(\s|$)/i.test(text);
}

export async function runSlash(text: string, controls: Controls): Promise<void> {
  const [, typed = "", first = "", rest = ""] = /^(\S+)\s*(\S*)\s*(.*)$/s.exec(text) ?? [];
  const slash = SLASHES.find(({ name }) => name === typed.toLowerCase().replace(/^\/exit$/, "/quit"));
  if (!slash) {
    const valid = listOf(SLASHES.map(({ name }) => name));
    throw new CrewboardError("invalid_input", `There is no command ${typed}. Valid: ${valid}.`);
  }
  const takes = slash.takes?.split(" ") ?? [];
  const given = [first, rest].filter(Boolean).length;
  if (given > takes.length || given < takes.filter((word) => !word.startsWith("[")).length) {
    throw new CrewboardError("invalid_input", `Type it as: ${usage(slash)}`);
  }
  await slash.run(controls, first, rest);
}

/** The ways in which a half-typed command can go on. */
export function completions(draft: string, view: TeamView): { text: string; line: Line }[] {
  const [, typed, argument] = /^(\/[a-z]*)(?: (\S*))?$/.exec(draft) ?? [];
  if (typed === undefined) return [];
  if (argument === undefined) {
    const fitting = SLASHES.filter(({ name }) => name.startsWith(typed));
    const lines = slashTable(fitting);
    return fitting.map(({ name, takes }, index) => ({ text: takes ? `${name} ` : name, line: lines[index] ?? "" }));
  }
  return (SLASHES.find(({ name }) => name === typed)?.choices?.(view) ?? [])
    .filter((choice) => choice.startsWith(argument))
    .map((choice) => ({ text: `${typed} ${choice} `, line: ["  ", styled("cyan", choice)] }));
}

function usage({ name, takes }: Slash): string {
  return takes ? `${name} ${takes}` : name;
}

function slashTable(slashes: readonly Slash[]): Line[] {
  return table(
    slashes.map((slash) => [styled("cyan", usage(slash)), slash.does]),
    "  ",
  );
}

function help(): Line[] {
  const keys = KEYS.map(([key = "", does = ""]) => [styled("cyan", key), does]);
  return paragraphs(section("Keys", table(keys, "  ")), section("Commands", slashTable(SLASHES)));
}

function team(view: TeamView): Line[] {
  return paragraphs(agentTable([...view.agents.values()], Date.now()), view.run ? runHeader(view.run) : [], [
    [styled("dim", "Spend    "), spendInFull(view.spend)],
  ]);
}
