import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { hasCode, messageOf } from "../core/errors.js";
import { LIMITS } from "../core/limits.js";
import { invalid } from "./plan.js";

/** A file's text without a BOM and with "\n" for every line end. A pipe works too. */
export async function readPlanFile(path: string): Promise<string> {
  try {
    const bytes = await buffer(createReadStream(path, { end: LIMITS.planBytes, highWaterMark: 1 << 20 }));
    checkSize(bytes.length, path);
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n");
  } catch (error) {
    if (hasCode(error, "plan_invalid")) throw error;
    if (hasCode(error, "ENOENT")) throw invalid(path, `no such file. Check the path, which starts at ${process.cwd()}`);
    if (hasCode(error, "ERR_ENCODING_INVALID_ENCODED_DATA")) throw invalid(path, "not UTF-8 text. Save it as UTF-8");
    return refuseUnreadable(path, error);
  }
}

export function checkSize(bytes: number, path: string): void {
  if (bytes > LIMITS.planBytes) throw invalid(path, `a plan is at most ${LIMITS.planBytes >> 20} MiB. Split it`);
}

export function refuseUnreadable(path: string, error: unknown): never {
  throw invalid(path, `cannot be read (${messageOf(error)}). Check the path and its permissions`);
}
