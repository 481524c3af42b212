import type { Command } from "commander";
import { countOf } from "../../core/text.js";
import { diagnose, type Finding } from "../../index.js";
import { contextOf } from "../context.js";
import { EXIT, interruptible } from "../exit.js";
import { print } from "../output.js";
import { block, type Line, styled } from "../render/line.js";
import { addRunOptions, sessionOptionsOf } from "../run-options.js";

const NAME_WIDTH = 10;

export function register(program: Command): void {
  const doctor = program
    .command("doctor")
    .summary("test the set-up before any money is spent")
    .description("Tests git, the key, the sandbox, set-up, the check and the task graph. Calls no model.")
    .option("--plan <file>", "also test this plan");
  addRunOptions(doctor).action(({ plan }: { plan?: string }) => examine(doctor, plan));
}

/** Prints each finding as it comes, since set-up and the check can take minutes. */
export function examine(command: Command, plan: string | undefined): Promise<void> {
  const { json, show } = contextOf(command);
  return interruptible(async (signal) => {
    const findings = await diagnose({ ...sessionOptionsOf(command), plan, signal }, (finding) => {
      if (!json) print(findingLines(finding));
    });
    if (signal.aborted) {
      process.exitCode = EXIT.interrupted;
      return;
    }
    const faults = findings.filter(({ ok }) => !ok).length;
    if (faults > 0) process.exitCode = EXIT.badInput;
    show(findings, () => ["", faults > 0 ? `${countOf(faults, "problem")} to fix before a run.` : "Ready to run."]);
  });
}

function findingLines({ name, ok, detail }: Finding): Line[] {
  const [first = "", ...rest] = detail.split("\n");
  return [
    [ok ? styled("green", "ok    ") : styled("red", "FAIL  "), name.padEnd(NAME_WIDTH), first],
    ...block(rest.join("\n"), "      │ "),
  ];
}
