import type { Report, Session } from "../index.js";
import { type Context, using } from "./context.js";
import { eventPrinter } from "./event-printer.js";
import { exitCodeOf, interruptible } from "./exit.js";
import { note, print } from "./output.js";
import { styled } from "./render/line.js";
import type { NextStep } from "./render/next-steps.js";
import { reportLines } from "./render/report.js";

/** Opens a session, prints its events while `work` runs, and closes it whatever happens. Ctrl-C aborts the signal. */
export function watchSession<Result>(
  open: () => Promise<Session>,
  json: boolean,
  work: (session: Session, signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  return interruptible((signal) =>
    using(open(), async (session) => {
      const printer = eventPrinter(session.view, json);
      const saving = (): void => printer.log([[styled("yellow", "Saving work. Press Ctrl-C again to exit at once.")]]);
      session.on("event", printer.print);
      signal.addEventListener("abort", saving);
      try {
        return await work(session, signal);
      } finally {
        // With --json, the event that ends the work stays the last line.
        session.off("event", printer.print);
        signal.removeEventListener("abort", saving);
        printer.close();
      }
    }),
  );
}

/** Sets the exit code and prints the closing report, which with --json the last event has already carried. */
export function endRun(report: Report, { json }: Context, next?: NextStep[]): void {
  process.exitCode = exitCodeOf(report);
  if (json) return;
  note("");
  print(reportLines(report, next));
}
