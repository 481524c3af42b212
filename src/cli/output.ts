import { type Line, paint, UNSAFE } from "./render/line.js";

export function painted(stream: NodeJS.WriteStream, lines: Line[], width?: number): string {
  const color = stream.isTTY && stream.hasColors();
  return lines.map((line) => `${paint(line, color, width)}\n`).join("");
}

/** A result, on stdout. */
export function print(lines: Line[]): void {
  process.stdout.write(painted(process.stdout, lines));
}

/** Progress, a hint or an error, on stderr. */
export function note(...lines: Line[]): void {
  process.stderr.write(painted(process.stderr, lines));
}

/** One line of JSON on stdout. JSON itself lets some control characters through, which a terminal would obey. */
export function printJson(value: unknown): void {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  process.stdout.write(`${JSON.stringify(value).replace(UNSAFE, escaped)}\n`);
}
