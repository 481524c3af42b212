import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium } from "playwright-core";
import { afterAll, expect, onTestFinished, test } from "vitest";

const executablePath = ["chromium", "chromium-browser", "google-chrome"]
  .flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)))
  .find((path) => existsSync(path));

/** Gives a file `pageTest`, whose tests share one browser. A page that logs an error or calls outside fails its test. */
export function withBrowser() {
  let launching: Promise<Browser> | undefined;
  afterAll(async () => (await launching)?.close());

  async function open(url, options) {
    launching ??= chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
    const page = await (await launching).newPage(options);
    const faults = [];
    page.setDefaultTimeout(60_000);
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("request", (request) => request.url().startsWith(new URL(url).origin) || faults.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual([]);
    });
    await page.goto(url);
    return page;
  }

  return (title, body) =>
    test(title, ({ skip }) => {
      skip(!executablePath && !process.env.CI, "Chromium is not on the PATH");
      return body(open);
    });
}
