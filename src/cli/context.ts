import type { Command } from "commander";
import { print, printJson } from "./output.js";
import type { Line } from "./render/line.js";

/** What every command takes. */
export interface Context {
  /** The checkout and, when `--team` names one, the team. */
  place: { cwd: string; team?: string };
  json: boolean;
  /** Prints a command's result, as JSON or as lines. */
  show(value: unknown, lines: () => Line[]): void;
}

export function contextOf(command: Command): Context {
  const { team, json = false } = command.optsWithGlobals<{ team?: string; json?: boolean }>();
  return {
    place: { cwd: process.cwd(), ...(team === undefined ? {} : { team }) },
    json,
    show: (value, lines) => (json ? printJson(value) : print(lines())),
  };
}

export async function using<Resource extends { close(): Promise<void> }, Result>(
  opening: Promise<Resource>,
  work: (resource: Resource) => Promise<Result>,
): Promise<Result> {
  const resource = await opening;
  try {
    return await work(resource);
  } finally {
    await resource.close();
  }
}
