import { stat } from "node:fs/promises";
import { isBeads, readBeads } from "./beads.js";
import { readChecklist } from "./checklist.js";
import { readClaudeTasks } from "./claude-tasks.js";
import type { Document } from "./document.js";
import { parseJson, parseJsonLines } from "./json.js";
import { outlineOf } from "./markdown.js";
import { readNative, taskItems } from "./native.js";
import { type Entry, type Item, invalid, Notes, type Plan, type PlanFormat } from "./plan.js";
import { readPlanFile } from "./plan-file.js";
import { isSpecKit, readSpecKit } from "./spec-kit.js";
import { currentTag, isTaskMaster, readTaskMaster } from "./task-master.js";

type Reading = [format: PlanFormat, entries: Entry[]];

/** Reads a plan in any known format, told by its content. Whether its links make a sound graph is for the board. */
export async function readPlan(path: string): Promise<Plan> {
  const notes = new Notes();
  return planOf(path, await readPath(path, notes), notes);
}

/** Checks a plan that a host passes as `{ tasks }` or as the bare list. */
export function parsePlan(value: unknown): Plan {
  const notes = new Notes();
  const document = { name: "The plan", value, lineOf: () => undefined };
  return planOf(document.name, readDocument(document, "json", notes), notes);
}

async function readPath(path: string, notes: Notes): Promise<Reading> {
  // Whatever is wrong with the path, reading it as a file will say.
  const stats = await stat(path).catch(() => undefined);
  if (stats?.isDirectory()) return ["claude-tasks", await readClaudeTasks(path, notes)];
  const text = await readPlanFile(path);
  const json = parseJson(text, path);
  const rows = json ? undefined : parseJsonLines(text, path);
  if (rows) return readItems(rows, "json", notes);
  if (!json && isChecklist(text)) return readMarkdown(text, path, notes);
  // Broken JSON comes here too: YAML forgives a trailing comma, and gives the line of anything worse.
  const document = json ?? (await readYaml(text, path));
  const tag = isTaskMaster(document.value) ? await currentTag(path) : undefined;
  return readDocument(document, json ? "json" : "yaml", notes, tag);
}

/** What YAML makes of a Markdown file is of no help to its author. */
async function readYaml(text: string, path: string): Promise<Document> {
  const { parseYaml } = await import("./yaml.js");
  try {
    return parseYaml(text, path);
  } catch (error) {
    if (!/\.(md|markdown)$/i.test(path)) throw error;
    const advice = `or have the lead plan from it: crewboard run "do what ${path} says"`;
    throw invalid(path, `found no tasks. Start each with a checkbox, as in "- [ ] Add login", ${advice}`);
  }
}

function readDocument(document: Document, syntax: PlanFormat, notes: Notes, tag?: string): Reading {
  const { name, value } = document;
  if (isTaskMaster(value)) return ["task-master", readTaskMaster(document, notes, tag)];
  // A beads file with a single line is also plain JSON.
  return readItems(isBeads([value]) ? [{ value, place: () => name }] : taskItems(document, notes), syntax, notes);
}

function readItems(items: Item[], syntax: PlanFormat, notes: Notes): Reading {
  if (isBeads(items.map(({ value }) => value))) return ["beads", readBeads(items, notes)];
  return [syntax, readNative(items, notes)];
}

function readMarkdown(text: string, name: string, notes: Notes): Reading {
  const outline = outlineOf(text, name);
  if (isSpecKit(outline.boxes)) return ["spec-kit", readSpecKit(text, name, notes)];
  return ["markdown", readChecklist(outline, name, notes)];
}

/** A description in a YAML plan may hold checkboxes too, but only indented, after a field has opened. */
function isChecklist(text: string): boolean {
  const first = /^([^\S\n]*)(?:[-*+]|\d{1,9}[.)])[^\S\n]*\[[\sxX~/-]{0,3}\](?![([])/m.exec(text);
  if (!first) return false;
  return !first[1] || !/^[ -]*(?:subject:|\w{1,20}: +[|>"'])|^ *- +(?:id|title):/im.test(text.slice(0, first.index));
}

function planOf(name: string, [format, entries]: Reading, notes: Notes): Plan {
  if (entries.length === 0) {
    throw invalid(name, ["the plan has no tasks. Add one with a subject", ...notes.lines()].join(". "));
  }
  return {
    format,
    tasks: entries.map(({ draft }) => draft),
    notes: notes.lines(),
    placeOf: (index) => entries[index]?.place() ?? name,
  };
}
