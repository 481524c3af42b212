import { readdir } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { readTask } from "./fields.js";
import { ForeignId, readRecord, Text } from "./foreign.js";
import { parseJson } from "./json.js";
import { dropDangling, mirrorBlocks, noteDangling } from "./links.js";
import { checkCount, type Entry, invalid, type Notes } from "./plan.js";
import { checkSize, readPlanFile, refuseUnreadable } from "./plan-file.js";

const ClaudeTask = z.object({
  id: ForeignId,
  subject: z.string(),
  description: Text,
  status: Text,
  blocks: z.array(ForeignId).nullish(),
  blockedBy: z.array(ForeignId).nullish(),
  metadata: z.record(z.string(), z.unknown()).nullish(),
});

/** Far below any limit on open files. */
const READERS = 16;

/** Reads a Claude Code task list: a folder with one JSON file a task. */
export async function readClaudeTasks(folder: string, notes: Notes): Promise<Entry[]> {
  const listing = await readdir(folder).catch((error) => refuseUnreadable(folder, error));
  const names = listing.filter((name) => /^[^.].*\.json$/i.test(name));
  checkCount(names.length, folder);
  const tasks = [];
  let bytes = 0;
  for (let start = 0; start < names.length; start += READERS) {
    const paths = names.slice(start, start + READERS).map((name) => join(folder, name));
    for (const [path, text] of await Promise.all(
      paths.map(async (path) => [path, await readPlanFile(path)] as const),
    )) {
      bytes += text.length;
      checkSize(bytes, folder);
      tasks.push({ path, task: taskIn(text, path) });
    }
  }
  if (tasks.length === 0) throw invalid(folder, "this folder has no Claude Code tasks. Name the plan's file itself");
  const { compare } = new Intl.Collator("en", { numeric: true });
  const entries = tasks
    .sort((one, other) => compare(one.task.id, other.task.id))
    .flatMap(({ path, task }) => {
      if (!task.metadata?._internal && task.status !== "deleted")
        return readTask({ value: task, place: () => path }, notes);
      notes.add("Skipped internal or deleted records", task.id);
      return [];
    });
  mirrorBlocks(entries, ({ draft }, id) => noteDangling(`${id} after ${draft.id}`, notes));
  dropDangling(entries, notes);
  return entries;
}

function taskIn(text: string, path: string): z.infer<typeof ClaudeTask> {
  const value = parseJson(text, path)?.value;
  if (value === undefined) throw invalid(path, "not JSON. Mend the file, or move it out of the folder");
  if (!("subject" in Object(value))) {
    throw invalid(path, "not a Claude Code task. If it is the plan, name this file and not its folder");
  }
  return readRecord(ClaudeTask, { value, place: () => path }, "Claude Code");
}
