export const SETTINGS = "src/settings.js";

/** The sample project before the team starts on it. */
export const SAMPLE: Record<string, string> = {
  "README.md": "# Till\n\nPrices a basket and prints a receipt.\n",
  "package.json": '{ "name": "till", "private": true, "type": "module", "scripts": { "test": "node --test" } }\n',
  [SETTINGS]: 'export const settings = { symbol: "$" };\n',
  "test.js": `import { readdirSync } from "node:fs";

// One process runs every spec.
for (const file of readdirSync(new URL("spec", import.meta.url))) await import(\`./spec/\${file}\`);
`,
  "spec/settings.js": specOf("settings", "settings", "has a currency symbol", ['settings.symbol, "$"']),
};

/** A test file for `src/<module>.js`, from the arguments of its assertions. */
export function specOf(module: string, imports: string, title: string, assertions: string[]): string {
  const path = `../src/${module}.js`;
  return `import assert from "node:assert/strict";
import { test } from "node:test";
import { ${imports} } from "${path}";

test("${module} ${title}", () => {
${assertions.map((pair) => `  assert.deepEqual(${pair});`).join("\n")}
});
`;
}
