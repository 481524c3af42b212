import { Writable } from "node:stream";
import { type Instance, render } from "ink";
import type { Frame } from "./frame.js";
import { Screen } from "./screen.js";
import { type Key, type Size, Terminal } from "./terminal.js";

const FRAME_MS = 50;
/** The leader shares this thread. Unless a key asks for a frame, drawing gets one part in this many of its time. */
const SHARE = 8;

/** Draws frames when asked, and many requests share one frame. */
export class Display {
  readonly #terminal: Terminal;
  readonly #ink: Instance;
  readonly #color = process.stdout.hasColors();
  readonly #output: Writable & { columns: number };
  #frame: Frame | undefined;
  #timer: NodeJS.Timeout | undefined;
  #restUntil = 0;
  #closed = false;

  constructor(
    private readonly frameOf: (size: Size) => Frame | undefined,
    press: (key: Key) => void,
  ) {
    const redraw = (): void => this.#drawIn(0);
    this.#terminal = new Terminal({
      redraw,
      key(key) {
        press(key);
        redraw();
      },
    });
    const write = (screen: string, _: unknown, done: () => void): void => {
      this.#terminal.draw(screen, this.#frame?.cursor);
      done();
    };
    this.#output = Object.assign(new Writable({ write, decodeStrings: false }), this.#terminal.size);
    // With `debug`, ink hands over each frame whole. Left to itself it wipes the terminal's scrollback for every frame
    // of full height, and draws nothing where CI is set.
    const stdout = this.#output as NodeJS.WriteStream;
    this.#ink = render(null, { stdout, debug: true, patchConsole: false, exitOnCtrlC: false });
    redraw();
  }

  readonly request = (): void => {
    if (!this.#timer) this.#drawIn(this.#restUntil - performance.now());
  };

  close(): void {
    this.#closed = true;
    clearTimeout(this.#timer);
    this.#terminal.close();
    this.#ink.unmount();
  }

  #drawIn(milliseconds: number): void {
    clearTimeout(this.#timer);
    if (!this.#closed) this.#timer = setTimeout(() => this.#draw(), Math.max(milliseconds, 0));
  }

  #draw(): void {
    this.#timer = undefined;
    const start = performance.now();
    const { size } = this.#terminal;
    this.#output.columns = size.columns;
    this.#frame = this.frameOf(size);
    this.#ink.rerender(<Screen frame={this.#frame} color={this.#color} />);
    this.#restUntil = start + Math.max(FRAME_MS, (performance.now() - start) * SHARE);
  }
}
