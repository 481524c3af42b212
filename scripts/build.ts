import { rm } from "node:fs/promises";
import { build } from "esbuild";

await rm("dist", { recursive: true, force: true });
await build({
  entryPoints: {
    index: "src/index.ts",
    testing: "src/testing.ts",
    "sandbox-host": "src/system/sandbox-host.ts",
    "turn-thread": "src/workers/pool/turn-thread.ts",
  },
  outdir: "dist",
  bundle: true,
  // Shared chunks keep one copy of each class, and let a command load only what it imports.
  splitting: true,
  packages: "external",
  platform: "node",
  format: "esm",
  target: "node20.19",
  logLevel: "warning",
});
