import type { Line } from "../render/line.js";
import { wrap } from "./wrap.js";

/** A page that follows its end forgets older lines past this. They stay in the team's logs. */
const KEPT_LINES = 10_000;

export interface Window {
  rows: Line[];
  /** How many rows are out of sight. */
  above: number;
  below: number;
}

/** Lines and a reader's place in them. Each line is wrapped once for each width. */
export class Scrollback {
  #lines: { line: Line; hang?: number }[] = [];
  #rows: Line[] = [];
  /** How many of the lines `#rows` holds. */
  #wrapped = 0;
  #width = 0;
  /** The first row in sight, and the furthest that it can go. */
  #top = 0;
  #lastTop = 0;
  #height = 1;
  #following: boolean;

  /** A `log` opens at its end and follows it; a `document` opens at its start. */
  constructor(private readonly kind: "log" | "document") {
    this.#following = kind === "log";
  }

  add(lines: Line[], hang?: number): void {
    for (const line of lines) this.#lines.push({ line, hang });
    if (!this.#following || this.#lines.length <= KEPT_LINES * 1.5) return;
    this.#lines = this.#lines.slice(-KEPT_LINES);
    this.#unwrap();
  }

  /** Keeps the reader's place. */
  replace(lines: Line[]): void {
    this.#lines = lines.map((line) => ({ line }));
    this.#unwrap();
  }

  scroll(rows: number): void {
    this.#top = Math.max(0, Math.min(this.#top + rows, this.#lastTop));
    this.#following = this.kind === "log" && this.#top === this.#lastTop;
  }

  turnPage(direction: 1 | -1): void {
    this.scroll(direction * Math.max(this.#height - 2, 1));
  }

  /** `ending` is what follows the lines for now, such as a reply that is still arriving. */
  window(width: number, height: number, ending: Line[] = []): Window {
    const before = width === this.#width ? 0 : this.#rows.length;
    if (width !== this.#width) this.#unwrap();
    [this.#width, this.#height] = [width, height];
    for (const { line, hang } of this.#lines.slice(this.#wrapped)) {
      for (const row of wrap(line, width, hang)) this.#rows.push(row);
    }
    this.#wrapped = this.#lines.length;
    if (before > 0) this.#top = Math.round((this.#top * this.#rows.length) / before);

    const last = ending.flatMap((line) => wrap(line, width));
    this.#lastTop = Math.max(this.#rows.length + last.length - height, 0);
    const top = this.#following ? this.#lastTop : Math.min(this.#top, this.#lastTop);
    this.#top = top;
    const rows = [...this.#rows.slice(top, top + height), ...last.slice(Math.max(top - this.#rows.length, 0))];
    return { rows: rows.slice(0, height), above: top, below: this.#lastTop - top };
  }

  #unwrap(): void {
    this.#rows = [];
    this.#wrapped = 0;
  }
}
