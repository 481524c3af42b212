import { readdir, readFile, realpath, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { build } from "esbuild";

/** The page is shipped with its libraries inside, so their licences go with it. */
export async function buildPage(outdir: string): Promise<void> {
  const { metafile } = await build({
    entryPoints: [
      "web/index.html",
      "web/icon.svg",
      "web/main.tsx",
      "web/styles/page.css",
      "web/graph/layout-worker.ts",
    ],
    entryNames: "[name]",
    outdir,
    bundle: true,
    minify: true,
    metafile: true,
    format: "esm",
    target: "es2023",
    loader: { ".html": "copy", ".svg": "copy", ".woff2": "file" },
    logLevel: "warning",
  });
  const inputs = await Promise.all(Object.keys(metafile.inputs).map((input) => realpath(input)));
  const packages = new Set(inputs.flatMap((input) => input.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
  const licences = await Promise.all([...packages].sort().map(licenceOf));
  await writeFile(join(outdir, "LICENSES.txt"), licences.join("\n\n"));
}

async function licenceOf(folder: string): Promise<string> {
  const { name, version } = JSON.parse(await readFile(join(folder, "package.json"), "utf8"));
  const file = (await readdir(folder)).find((entry) => /^licen[sc]e/i.test(entry));
  if (!file) throw new Error(`${name} is bundled into the page, but has no licence file.`);
  return `== ${name} ${version} ==\n\n${await readFile(join(folder, file), "utf8")}`;
}
