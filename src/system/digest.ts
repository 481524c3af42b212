import { createRequire } from "node:module";

const load = createRequire(import.meta.url);

/** A short name for a text. Boards, refs and folders store these, so it must stay as it is. */
export function digest(text: string): string {
  // Loaded on first use, since a command that only reads the board has none.
  const { createHash }: typeof import("node:crypto") = load("node:crypto");
  return createHash("sha256").update(text).digest("hex").slice(0, 12);
}
