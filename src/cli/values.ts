import { InvalidArgumentError } from "commander";

export function number(text: string): number {
  if (!/^(\d+\.?\d*|\.\d+)(e\d+)?$/i.test(text.trim()))
    throw new InvalidArgumentError("Give a plain number, 0 or more.");
  return Number(text);
}

/** For a flag that may be given more than once. */
export function repeated(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

/** For a flag that takes `A,B`, and may be given more than once. */
export function idList(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(/[\s,]+/).filter(Boolean)];
}
