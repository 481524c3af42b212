import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { readPlan } from "../../../src/plan/read-plan.js";
import { tempFolder } from "../../support/temp.js";

export function folderWith(files) {
  const folder = tempFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** The file has no extension, since content alone tells the format. */
export function planFile(content) {
  return join(folderWith({ plan: content }), "plan");
}

/** The same text as other editors save it. */
export function resavings(text) {
  return [text.replaceAll("\n", "\r\n"), `\uFEFF${text}`, `\n\n${text.replaceAll("\n\n", "\n\n\n")}\n \n`];
}

/** Reads a plan, and requires the same tasks with CRLF, a BOM and blank rows. */
export async function read(text) {
  const plan = await readPlan(planFile(text));
  for (const other of resavings(text)) expect((await readPlan(planFile(other))).tasks).toEqual(plan.tasks);
  return plan;
}

export async function refusal(content) {
  const error = await readPlan(planFile(content)).catch((thrown) => thrown);
  expect(error).toMatchObject({ name: "CrewboardError", code: "plan_invalid" });
  return error.message;
}

export function linksOf({ tasks }) {
  return Object.fromEntries(tasks.map(({ id, blockedBy = [] }) => [id, blockedBy.toSorted().join(" ")]));
}
