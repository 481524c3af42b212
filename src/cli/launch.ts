#!/usr/bin/env node
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { runCached } from "./code-cache.js";

/** The script that scripts/build-cli.ts makes of main.ts. Its name changes with its contents. */
declare const PROGRAM: string;

const launcher = import.meta.filename;
const require = createRequire(launcher);
const packages = new Map<string, object>();

/** The script cannot import. It names the packages that it is about to require, and they are imported here. */
async function preload(names: string[]): Promise<void> {
  await Promise.all(names.map(async (name) => packages.set(name, { ...(await import(name)), __esModule: true })));
}

// Each command compiles other parts of the script, and reads back only those.
const command = /^(task )?[a-z]+/.exec(process.argv.slice(2).join(" "))?.[0] ?? "any";
const start = runCached(join(dirname(launcher), PROGRAM), command.replace(" ", "-")) as (host: object) => void;
start({ require: (name: string) => packages.get(name) ?? require(name), preload, launcher });
