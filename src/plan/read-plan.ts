import { readChecklist } from "./checklist.js";
import type { Document } from "./document.js";
import { parseJson } from "./json.js";
import { checkboxesOf } from "./markdown.js";
import { readNative, taskItems } from "./native.js";
import { type Entry, invalid, Notes, type Plan, type PlanFormat } from "./plan.js";
import { readPlanFile } from "./plan-file.js";

type Reading = [format: PlanFormat, entries: Entry[]];

/** Reads a plan in any known format, told by its content. Whether its links make a sound graph is for the board. */
export async function readPlan(path: string): Promise<Plan> {
  const notes = new Notes();
  return planOf(path, await readFile(path, notes), notes);
}

/** Checks a plan that a host passes as `{ tasks }` or as the bare list. */
export function parsePlan(value: unknown): Plan {
  const notes = new Notes();
  const document = { name: "The plan", value, lineOf: () => undefined };
  return planOf(document.name, readDocument(document, "json", notes), notes);
}

async function readFile(path: string, notes: Notes): Promise<Reading> {
  const text = await readPlanFile(path);
  const json = parseJson(text, path);
  if (json) return readDocument(json, "json", notes);
  if (isChecklist(text)) return ["markdown", readChecklist(checkboxesOf(text, path), path, notes)];
  // Broken JSON comes here too: YAML forgives a trailing comma, and gives the line of anything worse.
  const { parseYaml } = await import("./yaml.js");
  return readDocument(parseYaml(text, path), "yaml", notes);
}

function readDocument(document: Document, syntax: PlanFormat, notes: Notes): Reading {
  return [syntax, readNative(taskItems(document, notes), notes)];
}

/** A description in a YAML plan may hold checkboxes too, but only indented, after a field has opened. */
function isChecklist(text: string): boolean {
  const first = /^([ \t]*)(?:[-*+]|\d{1,9}[.)])[ \t]*\[[ xX~/-]{0,3}\](?![([])/m.exec(text);
  if (!first) return false;
  return !first[1] || !/^[ -]*(?:subject:|[\w-]+: +[|>"'])|^ *- +(?:id|title):/im.test(text.slice(0, first.index));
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
