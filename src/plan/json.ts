import { messageOf } from "../core/errors.js";
import type { Document, Path } from "./document.js";
import { checkCount, checkDepth, type Item, invalid, lineIn } from "./plan.js";

/** Undefined when `text` is not JSON. */
export function parseJson(text: string, name: string): Document | undefined {
  if (!/^\s*[[{]/.test(text)) return undefined;
  walk(text, (path, line) => checkDepth(path.length, () => lineIn(name, line)));
  try {
    return { name, value: JSON.parse(text), lineOf: (path) => lineOf(text, path) };
  } catch {
    return undefined;
  }
}

/** The values of a file that has one JSON object a line, or undefined when `text` is no such file. */
export function parseJsonLines(text: string, name: string): Item[] | undefined {
  if (!/^\s*\{ ?".*\}[ \t]*\n\s*[^\s,\]}]/.test(text)) return undefined;
  const rows = text.split("\n").flatMap((row, index) => (row.trim() ? [{ row, line: index + 1 }] : []));
  checkCount(rows.length, name);
  return rows.map(({ row, line }) => {
    const place = (): string => lineIn(name, line);
    try {
      return { value: JSON.parse(row), place };
    } catch (error) {
      throw invalid(place(), `not JSON (${messageOf(error)}). Put one whole object on each line`);
    }
  });
}

function lineOf(text: string, target: Path): number | undefined {
  const steps = target.map((step) => (typeof step === "string" ? JSON.stringify(step) : step));
  let found: number | undefined;
  walk(text, (path, line) => {
    if (path.length === steps.length && path.every((step, index) => step === steps[index])) found = line;
  });
  return found;
}

/** Calls `visit` where each object or array opens. The keys in its path keep their quotes. */
function walk(text: string, visit: (path: Path, line: number) => void): void {
  const path: Path = [];
  let line = 1;
  let lastString = "";
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') {
      const start = at++;
      while (at < text.length && text[at] !== '"') at += text[at] === "\\" ? 2 : 1;
      lastString = text.slice(start, at + 1);
    } else if (character === "{" || character === "[") {
      visit(path, line);
      path.push(character === "[" ? 0 : "");
    } else if (character === "}" || character === "]") path.pop();
    else if (character === "\n") line++;
    else if (character === ":" && path.length > 0) path[path.length - 1] = lastString;
    else if (character === "," && typeof path.at(-1) === "number") path[path.length - 1] = Number(path.at(-1)) + 1;
  }
}
