import { harmless, type Line, type Span, styled } from "../render/line.js";

const MARKED = /(`[^`]+`|\*\*[^*`]+\*\*)/;

/** A model's Markdown, with headings, bold and code shown as such. All else stays as it was written. */
export function prose(text: string, margin = ""): Line[] {
  let fenced = false;
  return harmless(text)
    .trim()
    .split("\n")
    .map((row): Line => {
      const fence = /^\s*```/.test(row);
      if (fence) fenced = !fenced;
      if (fence || fenced) return [margin, styled(fence ? "dim" : "cyan", row)];
      if (/^#{1,6} /.test(row)) return [margin, styled("bold", row.replace(/^#+ /, ""))];
      return [margin, ...row.split(MARKED).map(inline)];
    });
}

/** `split` puts what it matched at the odd places. */
function inline(piece: string, place: number): Span {
  if (place % 2 === 0) return piece;
  return piece.startsWith("`") ? styled("cyan", piece.slice(1, -1)) : styled("bold", piece.slice(2, -2));
}
