import stringWidth from "string-width";
import { harmless, type Line, type Span, styled, textOf } from "../render/line.js";

/** What a terminal draws as one: a character with its marks, a flag, or joined emoji. */
const GLYPH = /(?:\p{RI}{2}|.)(?:\p{M}|\p{Emoji_Modifier}|\u200d.)*/gsu;
const PLAIN = /^[ -~│─…·]*$/;
/** An indent, a quoting bar or a list's bullet, under which later rows line up. */
const MARGIN = /^([ │]*)([-*•›] |\d+\. )?/;

export function glyphsOf(text: string): string[] {
  return text.match(GLYPH) ?? [];
}

export function widthOf(text: string): number {
  return PLAIN.test(text) ? text.length : stringWidth(text);
}

/** Cuts `text` into rows, at spaces where it can. Joined, the rows are `text` again. */
export function rowsOf(text: string, width: number, laterWidth = width): string[] {
  if (text.length * 2 <= width || (text.length <= width && widthOf(text) <= width)) return [text];
  const rows: string[] = [];
  let [start, at, used, space, usedAtSpace] = [0, 0, 0, 0, 0];
  for (const glyph of glyphsOf(text)) {
    const size = widthOf(glyph);
    while (at > start && used + size > (rows.length > 0 ? laterWidth : width)) {
      const end = space > start ? space : at;
      rows.push(text.slice(start, end));
      used = end === at ? 0 : used - usedAtSpace;
      start = end;
    }
    at += glyph.length;
    used += size;
    if (glyph === " " && used * 2 > width) [space, usedAtSpace] = [at, used];
  }
  return [...rows, text.slice(start)];
}

/** A line as rows of at most `width` columns, with nothing left out. Later rows start `hang` columns in. */
export function wrap(line: Line, width: number, hang?: number): Span[][] {
  const spans = spansOf(line);
  const text = spans.map(textOf).join("");
  const [, indent = "", bullet = ""] = MARGIN.exec(text) ?? [];
  const wanted = hang === undefined ? indent + " ".repeat(bullet.length) : " ".repeat(hang);
  const margin = wanted.length * 2 <= width ? wanted : "";
  let at = 0;
  return rowsOf(text, width, width - margin.length).map((row, index) => {
    at += row.length;
    return [...(index > 0 ? [margin] : []), ...slice(spans, at - row.length, at)];
  });
}

/** A line on one row, cut to `width` columns. */
export function clip(line: Line, width: number): Span[] {
  const spans = spansOf(line);
  const text = spans.map(textOf).join("");
  if (widthOf(text) <= width) return spans;
  let [end, used] = [0, 0];
  for (const glyph of glyphsOf(text)) {
    used += widthOf(glyph);
    if (used >= width) break;
    end += glyph.length;
  }
  return [...slice(spans, 0, end), styled("dim", "…")];
}

/** One row with `left` at its start, `right` at its end and `filler` between. `left` gives way. */
export function spread(left: Line, right: Line, width: number, filler = " "): Span[] {
  const measure = (spans: Span[]): number => widthOf(spans.map(textOf).join(""));
  const end = clip(right, width - 2);
  const start = clip(left, width - measure(end) - 1);
  return [...start, styled("dim", filler.repeat(Math.max(width - measure(start) - measure(end), 0))), ...end];
}

/** Text is measured as it will be shown, so it is made harmless first. */
function spansOf(line: Line): Span[] {
  const spans = typeof line === "string" ? [line] : line;
  return spans.map((span) => retext(span, harmless(textOf(span)).replaceAll("\n", " ")));
}

function slice(spans: Span[], from: number, to: number): Span[] {
  let at = 0;
  return spans.flatMap((span) => {
    const text = textOf(span).slice(Math.max(from - at, 0), Math.max(to - at, 0));
    at += textOf(span).length;
    return text ? [retext(span, text)] : [];
  });
}

function retext(span: Span, text: string): Span {
  return typeof span === "string" ? text : styled(span.style, text);
}
