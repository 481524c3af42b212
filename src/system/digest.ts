import { createHash } from "node:crypto";

/** A short name for a text. Boards, refs and folders store these, so it must stay as it is. */
export function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 12);
}
