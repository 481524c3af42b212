import { closeSync, existsSync, openSync } from "node:fs";
import { isAbsolute, join, sep } from "node:path";
import type { Notes } from "../agent/notes.js";
import { element } from "../core/text.js";
import { fingerprintOf, locate } from "./files-disk.js";
import { readAt } from "./read.js";

const NAMES = ["AGENTS.md", "CLAUDE.md"];

/** The project's instruction files, each given once for as long as it is unchanged and in the agent's history. */
export class Instructions {
  constructor(
    private readonly root: string,
    private readonly shown: Notes,
    private readonly maxBytes: number,
  ) {}

  /** Those of a folder, named relative to the worktree. */
  of(folder: string): string | undefined {
    for (const path of NAMES.map((name) => join(folder, name))) {
      const text = this.#read(path);
      if (!text) continue;
      const fingerprint = fingerprintOf(text);
      if (this.shown.get(path) === fingerprint) return undefined;
      this.shown.set(path, fingerprint);
      return element("instructions", { path }, text);
    }
    return undefined;
  }

  /** Those of the folders between the root and a file, outermost first. */
  above(file: string): string[] {
    const folders = isAbsolute(file) ? [] : file.split(sep).slice(0, -1);
    return folders.flatMap((_, depth) => this.of(join(...folders.slice(0, depth + 1))) ?? []);
  }

  /** A file that the agent could not Read, such as a link out of the worktree, counts as absent. */
  #read(name: string): string | undefined {
    if (!existsSync(join(this.root, name))) return undefined;
    let descriptor: number | undefined;
    try {
      const { path, stats } = locate({ root: this.root, scratch: this.root }, name, "read");
      const size = stats?.size ?? 0;
      descriptor = openSync(path, "r");
      const text = new TextDecoder().decode(readAt(descriptor, 0, Math.min(size, this.maxBytes)), { stream: true });
      const note = size > this.maxBytes ? `\n[Cut here. Read ${name} for the rest.]` : "";
      return text.replaceAll("\r\n", "\n").trim() + note;
    } catch {
      return undefined;
    } finally {
      if (descriptor !== undefined) closeSync(descriptor);
    }
  }
}
