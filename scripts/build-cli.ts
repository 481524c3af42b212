import { mkdir, readFile, writeFile } from "node:fs/promises";
import { isBuiltin } from "node:module";
import { basename, resolve } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";
import { digest } from "../src/system/digest.js";

/*
 * V8 can keep the compiled code of a plain script, and Node 20 offers nothing like it for modules. So the CLI becomes one
 * script, which src/cli/launch.ts runs. It is split into chunks first: joined again, each runs only when it is imported,
 * and a command builds no schema and loads no package that it does not use.
 */

/** Every command loads these, so they go into the script. */
const BUNDLED = ["zod", "commander"];
const FOR_NODE = { bundle: true, platform: "node", target: "node20.19", logLevel: "warning" } satisfies BuildOptions;
const ENTRY = "./main.js";

interface Chunk {
  text: string;
  /** The chunks and packages that must be there before it runs. */
  needs: string[];
}

/** Builds `dist/cli.cjs` apart from the library, for the quickest start. */
export async function buildCli(): Promise<void> {
  const script = await joined(await split());
  const name = `cli/program-${digest(script)}.js`;
  await build({
    ...FOR_NODE,
    entryPoints: ["src/cli/launch.ts"],
    // As CommonJS it does not wait for Node's module loader.
    outfile: "dist/cli.cjs",
    format: "cjs",
    define: { PROGRAM: JSON.stringify(name), "import.meta.filename": "__filename" },
  });
  await mkdir("dist/cli");
  await writeFile(`dist/${name}`, script);
  const licenses = BUNDLED.map(async (name) => `${name}\n\n${await readFile(`node_modules/${name}/LICENSE`, "utf8")}`);
  await writeFile("dist/cli/LICENSES.txt", (await Promise.all(licenses)).join("\n\n"));
}

const leanImports: Plugin = {
  name: "lean-imports",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^[^./]/ }, ({ path }) => (BUNDLED.includes(path) ? undefined : { external: true }));
    // The public API only re-exports. Each importer gets a copy with just the modules behind the names that it imports.
    onResolve({ filter: /\.\.\/index\.js$/ }, ({ path, resolveDir, importer }) =>
      resolve(resolveDir, path) === resolve("src/index.js") ? { path: importer, namespace: "api" } : undefined,
    );
    onLoad({ filter: /./, namespace: "api" }, async ({ path: importer }) => {
      const imported = /\{[^}]*\}(?= from "(\.\.\/)+index\.js")/g;
      const names =
        (await readFile(importer, "utf8"))
          .match(imported)
          ?.join()
          .match(/(?<!type )\b\w+(?=,| \})/g) ?? [];
      const statements = (await readFile("src/index.ts", "utf8")).split(";");
      const wanted = statements.filter((statement) => names.some((name) => new RegExp(` ${name}[, ]`).test(statement)));
      return { contents: wanted.join(";"), loader: "ts", resolveDir: "src" };
    });
  },
};

/** The chunks, by the names that they import each other with. */
async function split(): Promise<Map<string, Chunk>> {
  const { outputFiles, metafile } = await build({
    ...FOR_NODE,
    entryPoints: ["./src/cli/main.ts"],
    outdir: ".",
    format: "esm",
    splitting: true,
    plugins: [leanImports],
    write: false,
    metafile: true,
  });
  return new Map(
    outputFiles.map(({ path, text }) => {
      const imports = metafile.outputs[basename(path)]?.imports.filter(({ kind }) => kind === "import-statement") ?? [];
      const needs = imports.map(({ path, external }) => (external ? path : `./${path}`));
      return [`./${basename(path)}`, { text, needs }];
    }),
  );
}

/** A function of what the launcher gives it. A script cannot import, so each `import()` has its packages preloaded. */
async function joined(chunks: Map<string, Chunk>): Promise<string> {
  const packagesBehind = (name: string): string[] => {
    const reached = new Set([name]);
    for (const each of reached) for (const need of chunks.get(each)?.needs ?? []) reached.add(need);
    return [...reached].filter((each) => !chunks.has(each) && !isBuiltin(each));
  };
  const preloading = (call: string, name: string): string =>
    `preload(${JSON.stringify(packagesBehind(name))}).then(() => ${call})`;
  const fromChunks: Plugin = {
    name: "from-chunks",
    setup({ onResolve, onLoad }) {
      onResolve({ filter: /./ }, ({ path }) => (chunks.has(path) ? { path, namespace: "chunk" } : { external: true }));
      onLoad({ filter: /./ }, ({ path }) => ({
        contents: chunks.get(path)?.text.replace(/\bimport\("([^"]+)"\)/g, preloading),
      }));
    },
  };
  const { outputFiles } = await build({
    ...FOR_NODE,
    entryPoints: [ENTRY],
    format: "cjs",
    plugins: [fromChunks],
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "launcher" },
    banner: { js: '"use strict"; (function ({ require, preload, launcher }) {' },
    footer: { js: "})" },
    write: false,
  });
  // Plain ASCII is read several times faster. esbuild leaves other characters in comments and regular expressions.
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return outputFiles.map(({ text }) => text.replace(/[\x80-\uffff]/g, escaped)).join("");
}
