import { chmod, readFile, writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { build, type Plugin } from "esbuild";

/** Every command loads these. Bundled, they are a few files to load rather than a hundred. */
const BUNDLED = ["zod", "commander"];

const leanImports: Plugin = {
  name: "lean-imports",
  setup({ onResolve }) {
    onResolve({ filter: /^[^./]/ }, ({ path }) => (BUNDLED.includes(path) ? undefined : { external: true }));
    // The public API only re-exports, so a command needs just the modules behind the names that it imports.
    onResolve({ filter: /\/index\.js$/ }, ({ path, resolveDir }) =>
      resolve(resolveDir, path) === resolve("src/index.js")
        ? { path: resolve("src/index.ts"), sideEffects: false }
        : undefined,
    );
  },
};

/** Builds `dist/cli.js` apart from the library, for the quickest start. */
export async function buildCli(): Promise<void> {
  await build({
    entryPoints: { cli: "src/cli/main.ts" },
    outdir: "dist",
    chunkNames: "cli/[name]-[hash]",
    bundle: true,
    splitting: true,
    plugins: [leanImports],
    // commander is CommonJS, and requires Node's own modules.
    banner: {
      js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
    },
    platform: "node",
    format: "esm",
    target: "node20.19",
    logLevel: "warning",
  });
  await chmod("dist/cli.js", 0o755);
  const licenses = BUNDLED.map(async (name) => `${name}\n\n${await readFile(`node_modules/${name}/LICENSE`, "utf8")}`);
  await writeFile("dist/cli/LICENSES.txt", (await Promise.all(licenses)).join("\n\n"));
}
