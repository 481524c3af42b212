import type { ReadEntry } from "./fields.js";
import { type Entry, invalid } from "./plan.js";

/** Restates each `blocks` as a `blockedBy` of the other task. */
export function mirrorBlocks(entries: ReadEntry[], onUnknown: (entry: Entry, id: string) => void): void {
  if (entries.every(({ blocks }) => blocks.length === 0)) return;
  const blockers = new Map(entries.map(({ draft }) => [draft.id, new Set(draft.blockedBy)]));
  for (const entry of entries) {
    for (const id of entry.blocks) {
      if (!entry.draft.id) throw invalid(entry.place(), 'a task with "blocks" needs an id. Give it one');
      if (!blockers.get(id)?.add(entry.draft.id)) onUnknown(entry, id);
    }
  }
  for (const { draft } of entries) {
    const ids = draft.id && blockers.get(draft.id);
    if (ids && ids.size > 0) draft.blockedBy = [...ids];
  }
}
