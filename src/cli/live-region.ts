import { painted } from "./output.js";
import type { Line } from "./render/line.js";

const FRAME_MS = 125;
const ERASE_BELOW = "\r\x1b[J";
const [WRAP_OFF, WRAP_ON] = ["\x1b[?7l", "\x1b[?7h"];

export function canRedraw(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY && process.env.TERM !== "dumb";
}

/**
 * Lines at the foot of a terminal that are redrawn in place, under a log that scrolls.
 * The cursor rests on their first row, so erasing is right however a resize has folded them.
 */
export class LiveRegion {
  readonly #timer = setInterval(() => this.#draw(), FRAME_MS).unref();
  #shown = "";

  constructor(
    private readonly stream: NodeJS.WriteStream,
    private readonly render: (height: number) => Line[],
  ) {
    process.on("exit", this.close);
    stream.on("resize", this.#erase);
  }

  log(lines: Line[]): void {
    this.stream.write(ERASE_BELOW + painted(this.stream, lines) + this.#shown);
  }

  readonly close = (): void => {
    clearInterval(this.#timer);
    process.off("exit", this.close);
    this.stream.off("resize", this.#erase);
    this.stream.write(ERASE_BELOW);
  };

  readonly #erase = (): void => {
    this.#shown = "";
    this.stream.write(ERASE_BELOW);
  };

  #draw(): void {
    const lines = ["", ...this.render(Math.max((this.stream.rows || 24) - 3, 1))];
    const rows = painted(this.stream, lines, this.stream.columns || 80).slice(0, -1);
    // With wrapping off, a row of wide characters still takes one row.
    const frame = `${WRAP_OFF}${rows}${WRAP_ON}\r\x1b[${lines.length - 1}A`;
    if (frame !== this.#shown) this.stream.write(ERASE_BELOW + frame);
    this.#shown = frame;
  }
}
