/** Worker threads and the CLI run from `dist`, so every test run builds it first. */
export async function setup() {
  await import("../../scripts/build.js");
}
