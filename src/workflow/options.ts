import * as z from "zod";
import { LIMITS } from "../core/limits.js";
import type { WorkflowFunction } from "./api.js";

/** A script's path or saved name, its text, or a host's function. */
export type Workflow<Args = unknown, Result = unknown> = string | { script: string } | WorkflowFunction<Args, Result>;

export const Workflow = z.union(
  [
    z.string().min(1),
    z.strictObject({ script: z.string() }),
    z.custom<WorkflowFunction>((value) => typeof value === "function"),
  ],
  "give a path, a saved name, { script } or a function",
);

export const WorkflowOptions = z.strictObject({
  args: z.unknown().optional(),
  /** The id of an earlier run, whose successes are replayed. Without `args`, it gets the same as before. */
  resume: z.string().optional(),
  /** The commit that workers see. */
  ref: z.string().default("HEAD"),
  /** Agents at work at once. */
  concurrency: z.int().positive().max(LIMITS.liveAgents).default(8),
  /** Agents started. A replayed call starts none. */
  maxCalls: z.int().positive().default(1000),
  /** For this workflow alone. The session's limits hold too. */
  maxTokens: z.int().positive().optional(),
});
export type WorkflowOptions<Args = unknown> = Omit<z.input<typeof WorkflowOptions>, "args"> & { args?: Args };
