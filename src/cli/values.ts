import { InvalidArgumentError } from "commander";
import type * as z from "zod";

/** Gives `value` back as it is, once it fits. Commander names the flag in the refusal. */
export function fitting<Value>(schema: z.ZodType, value: Value): Value {
  const fault = schema.safeParse(value).error?.issues[0]?.message;
  if (fault) throw new InvalidArgumentError(`${fault.charAt(0).toUpperCase()}${fault.slice(1)}.`);
  return value;
}

export function number(text: string): number {
  if (!/^(\d+\.?\d*|\.\d+)(e\d+)?$/i.test(text.trim()))
    throw new InvalidArgumentError("Give a plain number, 0 or more.");
  return Number(text);
}

/** Also as `task list` shows it: `P1`. */
export function priority(text: string): number {
  if (!/^p?[0-4]$/i.test(text)) throw new InvalidArgumentError("Give 0 (first) to 4 (last).");
  return Number(text.at(-1));
}

/** For a flag that may be given more than once. */
export function repeated(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

/** For a flag that takes `A,B`, and may be given more than once. */
export function idList(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(/[\s,]+/).filter(Boolean)];
}
