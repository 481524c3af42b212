import { CommanderError } from "commander";
import { CrewboardError, hasCode, messageOf } from "../core/errors.js";
import { EXIT } from "./exit.js";
import { note, printJson } from "./output.js";
import { createProgram, loadCommands, withDefaultCommand } from "./program.js";
import { block } from "./render/line.js";

const program = createProgram();

for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error) => {
    // A reader that left, such as `head` or a closed terminal, is no fault.
    if (hasCode(error, "EPIPE", "EIO", "ERR_STREAM_DESTROYED")) return;
    process.exitCode = EXIT.failed;
    if (stream === process.stdout) note(`error: cannot write the output: ${error.message}`);
  });
}

// Node ignores this signal, so that a write past `ulimit -f` fails with an error. The lock library would die of it.
process.on("SIGXFSZ", () => {});

run().catch((error: unknown) => {
  if (!(error instanceof CommanderError)) fail(error);
  else if (error.code === "commander.help" && error.exitCode !== 0) process.exitCode = EXIT.badInput;
  else if (error.exitCode !== 0) fail(new CrewboardError("invalid_input", error.message.replace(/^error: /, "")));
});

async function run(): Promise<void> {
  const args = withDefaultCommand(program, process.argv.slice(2));
  await loadCommands(program, args);
  await program.parseAsync(args, { from: "user" });
}

function fail(error: unknown): void {
  const known = error instanceof CrewboardError;
  const message = messageOf(error);
  process.exitCode ??= known ? EXIT.badInput : EXIT.failed;
  if (program.opts().json) printJson({ type: "error", code: known ? error.code : "unexpected", message });
  note(...block(`error: ${message}`));
  if (known) return;
  const stack = process.env.CREWBOARD_DEBUG && error instanceof Error && error.stack;
  note(...block(stack || "Crewboard did not expect this. Set CREWBOARD_DEBUG=1 to see where it happened."));
}
