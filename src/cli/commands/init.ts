import type { Command } from "commander";
import writeFileAtomic from "write-file-atomic";
import { CrewboardError, messageOf } from "../../core/errors.js";
import { proposeSettings, readSettings } from "../../index.js";
import { contextOf } from "../context.js";
import { type Line, paragraphs, styled, table } from "../render/line.js";

const ADVICE = {
  model: 'No provider key is set. Set one, such as ANTHROPIC_API_KEY, and add "model": "provider/id".',
  check: 'No tests were found. Add "check": "<command>", or work lands unchecked.',
};

export function register(program: Command): void {
  const init = program.command("init").description("propose crewboard.json from the repository");
  init.action(async () => {
    const { place, show } = contextOf(init);
    const { path, settings: proposed, exists } = await proposeSettings(place.cwd);
    const present = await readSettings(place.cwd);
    const added = Object.fromEntries(Object.entries(proposed).filter(([key]) => !(key in present)));
    const settings = { ...present, ...added };
    const changed = !exists || Object.keys(added).length > 0;
    if (changed) await save(path, settings);
    show({ path, settings, added }, () =>
      paragraphs(
        [changed ? `${exists ? "Added to" : "Wrote"} ${path}` : `Nothing to add to ${path}`, ...rows(added)],
        Object.entries(ADVICE).flatMap(([key, advice]) => (key in settings ? [] : [[styled("yellow", advice)]])),
        [["Next: ", styled("cyan", "crewboard doctor")]],
      ),
    );
  });
}

async function save(path: string, settings: object): Promise<void> {
  try {
    await writeFileAtomic(path, `${JSON.stringify(settings, null, 2)}\n`);
  } catch (error) {
    throw new CrewboardError("write_failed", `Could not write ${path}: ${messageOf(error)}`);
  }
}

function rows(settings: Record<string, string>): Line[] {
  return table(
    Object.entries(settings).map(([key, value]) => [styled("dim", key), value]),
    "  ",
  );
}
