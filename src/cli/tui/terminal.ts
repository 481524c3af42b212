import { emitKeypressEvents, type Interface, type Key as Keypress } from "node:readline";

/** `name` is such as `up`, `ctrl+a` or `meta+return`. `text` is what the key or a paste would insert. */
export interface Key {
  name: string;
  text?: string;
}

export interface Size {
  columns: number;
  rows: number;
}

export interface Cursor {
  column: number;
  row: number;
}

/** The alternate screen and bracketed paste on, and wrapping off, so that a misjudged width spoils one row only. */
const TAKE_OVER = "\x1b[?1049h\x1b[?2004h\x1b[?7l";
const GIVE_BACK = "\x1b[?7h\x1b[?2004l\x1b[?1049l\x1b[?25h";
const [HIDE_CURSOR, SHOW_CURSOR, ERASE_ROW] = ["\x1b[?25l", "\x1b[?25h", "\x1b[2K"];
const PASTE_END = "\x1b[201~";
/** How long a lone Esc waits to see whether it starts a sequence. */
const ESCAPE_MS = 50;

/** The user's terminal, taken over until `close`: keys come in, and the rows that changed go out. */
export class Terminal {
  #shown: string[] = [];
  #cursor = "";
  #paste: string[] | undefined;
  #closed = false;

  constructor(private readonly listener: { key(key: Key): void; redraw(): void }) {
    emitKeypressEvents(process.stdin, { escapeCodeTimeout: ESCAPE_MS } as unknown as Interface);
    process.stdin.setRawMode(true).on("keypress", this.#hear).on("error", ignore).resume();
    process.stdout.on("resize", this.#repaint).write(TAKE_OVER);
    process.on("exit", this.close);
  }

  get size(): Size {
    return { columns: process.stdout.columns || 80, rows: process.stdout.rows || 24 };
  }

  draw(screen: string, cursor: Cursor | undefined): void {
    if (this.#closed) return;
    const drawn = screen.split("\n");
    const rows = Array.from({ length: this.size.rows }, (_, row) => drawn[row] ?? "");
    const changes = rows.map((text, row) => (text === this.#shown[row] ? "" : moveTo(row, 0) + ERASE_ROW + text));
    const place = cursor ? moveTo(cursor.row, cursor.column) + SHOW_CURSOR : "";
    if (changes.some(Boolean) || place !== this.#cursor) process.stdout.write(HIDE_CURSOR + changes.join("") + place);
    [this.#shown, this.#cursor] = [rows, place];
  }

  readonly close = (): void => {
    if (this.#closed) return;
    this.#closed = true;
    process.off("exit", this.close);
    process.stdout.off("resize", this.#repaint).write(GIVE_BACK);
    process.stdin.off("keypress", this.#hear).setRawMode(false).pause();
  };

  readonly #repaint = (): void => {
    this.#shown = [];
    this.listener.redraw();
  };

  readonly #hear = (_: unknown, { name, ctrl, meta, shift, sequence = "" }: Keypress): void => {
    if (this.#paste) this.#hearPasted(this.#paste, sequence);
    else if (name === "paste-start") this.#paste = [];
    else if (ctrl && name === "l") this.#repaint();
    else if (name === "escape") this.listener.key({ name });
    else if (/^\P{Cc}+$/u.test(sequence)) this.listener.key({ name: sequence, text: sequence });
    else
      this.listener.key({ name: [ctrl && "ctrl", meta && "meta", shift && "shift", name].filter(Boolean).join("+") });
  };

  /** The end is found in the text, since a paste that ends in half a sequence runs into it. */
  #hearPasted(pieces: string[], piece: string): void {
    pieces.push(piece);
    if (!piece.endsWith("~") || !pieces.slice(-PASTE_END.length).join("").endsWith(PASTE_END)) return;
    this.#paste = undefined;
    this.listener.key({ name: "paste", text: pieces.join("").slice(0, -PASTE_END.length).replace(/\r\n?/g, "\n") });
  }
}

function moveTo(row: number, column: number): string {
  return `\x1b[${row + 1};${column + 1}H`;
}

/** A terminal that has hung up fails every call, and work still has to be saved. */
function ignore(): void {}
