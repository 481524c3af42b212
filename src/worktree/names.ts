import { digest } from "../system/digest.js";

/** Any text as one part of a path or ref. Different texts stay different, also where the disk ignores letter case. */
export function safeName(text: string): string {
  if (/^[a-z0-9][a-z0-9_-]{0,63}$/.test(text)) return text;
  return `${text.replace(/[^A-Za-z0-9]+/g, "_").slice(0, 40)}+${digest(text)}`;
}
