import { checkCount, invalid, lineIn } from "./plan.js";

/** A checkbox and all that is indented under it. */
export interface Checkbox {
  text: string;
  status: "pending" | "completed" | "cancelled";
  line: number;
  /** The headings that it stands under, outermost first. */
  headings: Line[];
  body: Line[];
}

export interface Outline {
  boxes: Checkbox[];
  /** The lines of list items that have no checkbox and belong to none. */
  plainItems: number[];
  /** The first line of several words, headings and items aside, that belongs to no checkbox. */
  prose: number | undefined;
}

export interface Line {
  text: string;
  line: number;
  /** Inside a code fence, where nothing is syntax. */
  code?: boolean;
}

export const CHECKBOX = /^[ \t]*(?:[-*+]|\d{1,9}[.)])[ \t]*\[([ xX~/-]?| [xX] ?|[xX] )\](?![([])(.*)$/s;
const FENCE = /^\s*(?:[-*+] +)?(`{3,}(?=[^`]*$)|~{3,})/;
const PLAIN_ITEM = /^(?:[-*+] |> *[-*+] \[|\d+[.)] |\[[ xX]\] )/;
const HEADING = /^ {0,3}(#{1,6})[ \t]/;
const STARTS_BLOCK = /^(?:[-*+>#|<_=[]|\d+[.)]\s)/;

/** The outermost checkboxes of a Markdown text, and the nested ones whose text passes `standsAlone`. */
export function outlineOf(text: string, name: string, standsAlone?: RegExp): Outline {
  const boxes: Checkbox[] = [];
  const plainItems: number[] = [];
  let prose: number | undefined;
  let headings: Line[] = [];
  let open: { box: Checkbox; indent: number } | undefined;
  for (const row of visibleLines(text, name)) {
    const indent = row.text.search(/\S/);
    const [, mark, label = ""] = (!row.code && CHECKBOX.exec(row.text)) || [];
    // One space more is a slip of the hand: Markdown nests from two.
    const inside = open && (indent < 0 || indent > open.indent + (mark === undefined ? 0 : 1));
    if (mark !== undefined && (!inside || standsAlone?.test(label.trim()))) {
      open = { box: { text: label.trim(), status: statusOf(mark), line: row.line, headings, body: [] }, indent };
      checkCount(boxes.push(open.box), name);
    } else if (open && (inside || continues(open.box, row))) open.box.body.push(row);
    else {
      open = undefined;
      const level = row.code ? undefined : levelOf(row);
      if (!row.code && PLAIN_ITEM.test(row.text)) plainItems.push(row.line);
      else if (!level && /\p{L}\S* \S/u.test(row.text)) prose ??= row.line;
      if (level) headings = [...headings.filter((outer) => (levelOf(outer) ?? 0) < level), row];
    }
  }
  return { boxes, plainItems, prose };
}

/** Lines as one text, without their common indent. Outside code, a run of blank lines counts as one. */
export function textOf(lines: Line[]): string {
  const margin = lines.reduce((least, { text }) => (text ? Math.min(least, text.search(/\S/)) : least), Infinity);
  return lines
    .filter(({ text, code }, index) => text || code || lines[index - 1]?.text)
    .map(({ text }) => text.slice(margin))
    .join("\n");
}

function levelOf({ text }: Line): number | undefined {
  return HEADING.exec(text)?.[1]?.length;
}

function statusOf(mark: string): Checkbox["status"] {
  if (/x/i.test(mark)) return "completed";
  return mark === "-" ? "cancelled" : "pending";
}

/** Markdown lets a paragraph run on without its indent, and the code in an item's fence is often typed so. */
function continues({ body }: Checkbox, row: Line): boolean {
  if (row.code) return body.at(-1)?.code === true;
  return body.at(-1)?.text !== "" && !STARTS_BLOCK.test(row.text.trimStart());
}

/** The lines of `text` without its comments. A fence or comment left open would hide tasks, so it is refused. */
function* visibleLines(text: string, name: string): Generator<Line> {
  let fence: { mark: string; line: number } | undefined;
  let comment: number | undefined;
  let line = 0;
  for (const raw of text.split("\n")) {
    line++;
    // Text pasted from a web page has no-break spaces, also where they are syntax.
    const row = (fence ? raw : raw.replaceAll("\u00a0", " "))
      .trimEnd()
      .replace(/^[ \t]+/, (indent) => indent.replaceAll("\t", "    "));
    if (comment || (!fence && /^\s*<!--/.test(row))) {
      comment = row.includes("-->") ? undefined : (comment ?? line);
      continue;
    }
    const mark = FENCE.exec(row)?.[1];
    yield { text: row, line, code: Boolean(fence ?? mark) };
    if (!fence) fence = mark ? { mark, line } : undefined;
    else if (mark?.startsWith(fence.mark) && row.trim() === mark) fence = undefined;
  }
  if (fence) throw invalid(lineIn(name, fence.line), `this code fence never ends. Close it with ${fence.mark}`);
  if (comment) throw invalid(lineIn(name, comment), "this comment never ends. Close it with -->");
}
