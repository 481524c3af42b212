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
export default function runFragile(task) {
  const outcome = run(task);
  task.port.on("message", (message) => {
    const [, kind, when, fuse] = /FAULT (\w+) (\w+) ([^"]+)/.exec(JSON.stringify(message)) ?? [];
    if (fuse !== "always" && !existsSync(fuse ?? "")) return;
    if (fuse !== "always") rmSync(fuse);
    if (when === "before") FAULTS[kind]();
    // The turn has written what it heard by the time that it next speaks.
    else task.port.postMessage = () => FAULTS.exits();
  });
  return outcome.then((value) => (Object.hasOwn(task.port, "postMessage") ? FAULTS.exits() : value));
}
