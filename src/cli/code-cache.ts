import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { Script } from "node:vm";

/**
 * Runs an ASCII script, with the code that V8 compiled when it was first put to this `use`. That is kept beside the
 * script, so only those who could change the script can change it. Where nothing can be kept, the start is just slower.
 */
export function runCached(path: string, use: string): unknown {
  const cache = `${path}.cache/${use}-${process.version}-${process.arch}`;
  const cachedData = ifPossible(() => readFileSync(cache));
  const script = new Script(readFileSync(path, "latin1"), { filename: path, cachedData });
  if (!cachedData || script.cachedDataRejected) {
    process.on("exit", (code) => code === 0 && ifPossible(() => keep(script, cache)));
  }
  return script.runInThisContext();
}

/** V8 trusts what it is given, so the file appears only when it is whole and on disk. */
function keep(script: Script, cache: string): void {
  const draft = `${cache}.${crypto.randomUUID()}`;
  mkdirSync(dirname(cache), { recursive: true, mode: 0o755 });
  try {
    writeFileSync(draft, script.createCachedData(), { mode: 0o644, flush: true });
    renameSync(draft, cache);
  } finally {
    rmSync(draft, { force: true });
  }
}

function ifPossible<Result>(action: () => Result): Result | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
