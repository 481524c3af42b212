import { harmless } from "../render/line.js";
import type { Cursor, Key } from "./terminal.js";
import { glyphsOf, rowsOf, widthOf } from "./wrap.js";

/** No glyph is longer, so a step of the cursor need look no further. */
const GLYPH_REACH = 32;
/** Only this much on each side of the cursor is laid out, so a large paste does not slow typing. */
const LAYOUT_REACH = 8192;

/** The text being typed, as the parts before and after the cursor, with the keys of a shell's prompt. */
export class Editor {
  #before = "";
  #after = "";
  readonly #history: string[] = [];
  /** While going through the history: how far back, and the draft to return to. */
  #recall: { back: number; draft: string } | undefined;

  get text(): string {
    return this.#before + this.#after;
  }

  set text(text: string) {
    [this.#before, this.#after] = [text, ""];
  }

  remember(text: string): void {
    if (text !== this.#history.at(-1)) this.#history.push(text);
  }

  /** Empties the editor into the history, and gives what it held. */
  take(): string {
    const text = this.text.trim();
    if (text) this.remember(text);
    this.text = "";
    this.#recall = undefined;
    return text;
  }

  /** Whether the key asks for the text to be sent. */
  press({ name, text }: Key): boolean {
    if (name === "return" && !this.#before.endsWith("\\")) return true;
    if (text !== undefined) this.#before += text;
    else if (name === "return") this.#before = `${this.#before.slice(0, -1)}\n`;
    else if (name === "enter" || name === "meta+return") this.#before += "\n";
    else if (name === "up" || name === "down") this.#changeLine(name);
    else this.#edit(name);
    return false;
  }

  /** At most `height` rows around the cursor, and where in them it is. */
  window(width: number, height: number): { rows: string[]; cursor: Cursor } {
    const split = (line: string): string[] => rowsOf(line, width - 1);
    // The start moves in whole steps, or the rows would shift with every key.
    const from = Math.max(Math.floor(this.#before.length / LAYOUT_REACH) - 1, 0) * LAYOUT_REACH;
    const above = harmless(this.#before.slice(from)).split("\n").slice(-height);
    const [rest = "", ...below] = harmless(this.#after.slice(0, LAYOUT_REACH)).split("\n", height);
    const start = above.pop() ?? "";
    const own = split(start + rest);
    let [row, offset] = [0, start.length];
    for (const { length } of own.slice(0, -1)) {
      if (offset < length) break;
      [row, offset] = [row + 1, offset - length];
    }
    const earlier = above.flatMap(split);
    const top = Math.max(earlier.length + row + 1 - height, 0);
    return {
      rows: [...earlier, ...own, ...below.flatMap(split)].slice(top, top + height),
      cursor: { row: earlier.length + row - top, column: widthOf(own[row]?.slice(0, offset) ?? "") },
    };
  }

  #edit(name: string): void {
    const [before, after] = [this.#before, this.#after];
    const glyphBack = -(glyphsOf(before.slice(-GLYPH_REACH)).at(-1)?.length ?? 0);
    const glyphOn = glyphsOf(after.slice(0, GLYPH_REACH))[0]?.length ?? 0;
    const words = before.trimEnd();
    const wordBack = Math.max(words.lastIndexOf(" "), words.lastIndexOf("\n")) + 1 - before.length;
    const wordOn = /^\s*\S*/.exec(after)?.[0].length ?? 0;
    const lineBack = before.lastIndexOf("\n") + 1 - before.length;
    const lineOn = `${after}\n`.indexOf("\n");
    const keys: [distance: number, moves: string[], deletes: string[]][] = [
      [glyphBack, ["left", "ctrl+b"], ["backspace"]],
      [glyphOn, ["right", "ctrl+f"], ["delete", "ctrl+d"]],
      [wordBack, ["ctrl+left", "meta+left", "meta+b"], ["ctrl+w", "meta+backspace"]],
      [wordOn, ["ctrl+right", "meta+right", "meta+f"], ["meta+d"]],
      [lineBack, ["home", "ctrl+a"], ["ctrl+u"]],
      [lineOn, ["end", "ctrl+e"], ["ctrl+k"]],
    ];
    for (const [distance, moves, deletes] of keys) {
      const to = before.length + distance;
      if (moves.includes(name)) this.#keep(to, to);
      if (deletes.includes(name)) this.#keep(Math.min(to, before.length), Math.max(to, before.length));
    }
  }

  /** Drops what lies between `from` and `to`, and leaves the cursor there. */
  #keep(from: number, to: number): void {
    const { text } = this;
    [this.#before, this.#after] = [text.slice(0, from), text.slice(to)];
  }

  /** Past the first or the last line lies the history. */
  #changeLine(direction: "up" | "down"): void {
    const lines = this.text.split("\n");
    const passed = this.#before.split("\n");
    const target = passed.length - 1 + (direction === "up" ? -1 : 1);
    const line = lines[target];
    if (line === undefined) {
      this.#goBack(direction === "up" ? 1 : -1);
      return;
    }
    const column = glyphsOf(passed.at(-1) ?? "").length;
    const to = [...lines.slice(0, target), glyphsOf(line).slice(0, column).join("")].join("\n").length;
    this.#keep(to, to);
  }

  #goBack(steps: number): void {
    const { back: from, draft } = this.#recall ?? { back: 0, draft: this.text };
    const back = from + steps;
    if (back < 0 || back > this.#history.length) return;
    this.#recall = back > 0 ? { back, draft } : undefined;
    this.text = this.#history[this.#history.length - back] ?? draft;
  }
}
