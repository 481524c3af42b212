import type * as z from "zod";
import { CrewboardError, type ErrorCode } from "./errors.js";

/** Checks a value at a boundary. The error names `what` was read and each field that is wrong. */
export function parse<T>(schema: z.ZodType<T>, value: unknown, what: string, code: ErrorCode = "invalid_input"): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const faults = result.error.issues
    .slice(0, 10)
    .map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message));
  throw new CrewboardError(code, `${what}: ${faults.join("; ")}`);
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
