import { existsSync, rmSync } from "node:fs";
import run from "../../dist/turn-thread.js";

const FAULTS = {
  throws: () => {
    throw new Error("Boom");
  },
  exits: () => process.exit(7),
  spins: () => {
    for (;;);
  },
};

/**
 * The real thread entry, but an answer that holds `FAULT <kind> <before|after> <fuse>` brings the thread down, before
 * or after the turn has dealt with it. It does so once if the fuse is a file, and each time if it is `always`.
 */
export default async function runFragile(task) {
  const hear = (message) => {
    const [, kind, when, fuse] = /FAULT (\w+) (\w+) ([^"]+)/.exec(JSON.stringify(message)) ?? [];
    if (fuse !== "always" && !existsSync(fuse ?? "")) return;
    if (fuse !== "always") rmSync(fuse);
    if (when === "before") FAULTS[kind]();
    // The turn has written what it heard by the time that it next speaks.
    else task.port.postMessage = () => FAULTS.exits();
  };
  // The first answer may come with the job. A throw here would only reject the job, and not end the thread.
  task.busy[0] = 1;
  await new Promise((resolve) => setImmediate(() => resolve(hear(task.input))));
  const outcome = run(task);
  task.port.on("message", hear);
  return outcome.then((value) => (Object.hasOwn(task.port, "postMessage") ? FAULTS.exits() : value));
}
