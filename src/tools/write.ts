import * as z from "zod";
import { countOf } from "../core/text.js";
import { defineTool } from "../core/tool.js";
import { type FileContext, locate, readUnchanged, save } from "./files-disk.js";

export const writeTool = defineTool({
  name: "Write",
  description: `Creates a file in your worktree or scratch folder, with any missing folders, or replaces all of one. \
The file holds exactly the content that you give, so include its final newline. To replace a file you must have read it, \
and it must not have changed since. To change part of a file, use Edit: it costs less and cannot drop the rest.`,
  input: z.object({
    file_path: z.string().min(1).describe("Absolute, or relative to your worktree"),
    content: z.string().describe("The whole content of the file"),
  }),
  run({ file_path, content }, context: FileContext): string {
    const target = locate(context, file_path, "write");
    if (target.stats) readUnchanged(context, target);
    const bytes = Buffer.from(content);
    save(context, target, bytes);
    return `${target.stats ? "Replaced" : "Created"} ${target.name} (${countOf(bytes.length, "byte")}).`;
  },
});
