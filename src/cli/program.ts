import { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { COMMANDS } from "./registry.js";

const FOOTER = `
Start with:
  crewboard demo                  watch a team work, with no key
  crewboard init                  write crewboard.json for this repository
  crewboard                       talk to the lead, and watch the team
  crewboard run --plan plan.md    turn a plan into one checked branch

Exit codes: 0 done, 1 tasks failed, 2 bad input or set-up, 3 stopped for a
limit, the provider or an answer, 130 interrupted. After 3 or 130, run again.`;

export function createProgram(): Command {
  return new Command("crewboard")
    .description(manifest.description)
    .option("--team <name>", 'the team, whose branch is crewboard/<name> (default: "team")')
    .option("--json", "print JSON")
    .version(manifest.version, "-V, --version", "print the version")
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: () => {} })
    .addHelpText("after", FOOTER)
    .exitOverride();
}

/** With no command named, and no help asked for, the arguments are those of `chat`. */
export function withDefaultCommand(program: Command, args: string[]): string[] {
  const { operands, unknown } = program.parseOptions(args);
  return operands.length > 0 || unknown.includes("--help") || unknown.includes("-h") ? args : ["chat", ...args];
}

/** Loads only the command that `args` name. Help, or a name that is unknown, needs them all. */
export async function loadCommands(program: Command, args: string[]): Promise<void> {
  const [name = ""] = program.parseOptions(args).operands;
  const named = COMMANDS.filter(({ names }) => names.includes(name));
  for (const { group, load } of named.length > 0 ? named : COMMANDS) {
    (await load()).register(program.commandsGroup(group));
  }
}
