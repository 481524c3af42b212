import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { Launcher } from "../../src/system/launcher.js";

function newLauncher() {
  const launcher = new Launcher({ PATH: process.env.PATH });
  onTestFinished(() => launcher.close());
  return launcher;
}

const shellOf = async (launcher) => Number((await launcher.run({ words: ["sh", "-c", "echo $PPID"] })).stdout);
const awkward = fc.constantFrom(
  "'",
  '"',
  "\\",
  "\\0",
  "\\c",
  "%s",
  "$HOME",
  "$(exit)",
  "`id`",
  "\n",
  "-",
  "*",
  "7",
  "\x81",
);
const textOf = (...more) => fc.string({ unit: fc.oneof(awkward, fc.string({ unit: "grapheme" }), ...more) });

test("arguments, variables and input arrive as they were given", async () => {
  const launcher = newLauncher();
  const arrives = async (word, value, input) => {
    const words = ["sh", "-c", 'cat; printf %s "$1|$VALUE" >&2; exit 3', "sh", word];
    const outcome = await launcher.run({ words, env: { VALUE: value }, input });
    expect(outcome).toEqual({ exitCode: 3, stdout: input, stderr: `${word}|${value}` });
  };
  await fc.assert(fc.asyncProperty(textOf(), textOf(), textOf(fc.constant("\0")), arrives), { seed: 1 });
  await arrives("", "", "é\0".repeat(1_000_000));
  await expect(launcher.run({ words: ["echo", "a\0b"] })).rejects.toThrow("NUL");
});

test("programs run side by side, and none reads the next one's command or keeps its variables", async () => {
  const launcher = newLauncher();
  const numbers = Array.from({ length: 12 }, (_, n) => String(n));
  const outcomes = await Promise.all(numbers.map((N) => launcher.run({ words: ["printenv", "N"], env: { N } })));
  expect(outcomes.map(({ stdout }) => stdout.trim())).toEqual(numbers);
  expect(await launcher.run({ words: ["cat"] })).toEqual({ exitCode: 0, stdout: "", stderr: "" });
  expect(await launcher.run({ words: ["printenv", "N"] })).toMatchObject({ exitCode: 1 });
});

test("a shell outlasts Ctrl-C, is replaced when killed, and ends on close", async () => {
  const launcher = newLauncher();
  const first = await shellOf(launcher);
  process.kill(first, "SIGINT");
  expect(await shellOf(launcher)).toBe(first);
  await expect(launcher.run({ words: ["sh", "-c", "kill -9 $PPID"] })).rejects.toThrow("killed");
  const second = await shellOf(launcher);
  expect(second).not.toBe(first);
  await launcher.close();
  expect(() => process.kill(second, 0)).toThrow("ESRCH");
});

test("closing waits for a program that nobody else waits for", async () => {
  const launcher = newLauncher();
  let ended = false;
  void launcher.run({ words: ["true"] }).then(() => (ended = true));
  await launcher.close();
  expect(ended).toBe(true);
});
