import { resolve } from "node:path";
import { vi } from "vitest";

// A test file that imports this runs its turns on threads that can be brought down.
vi.mock("piscina", async (original) => {
  const real = await original();
  class Piscina extends real.Piscina {
    constructor(options) {
      super({ ...options, filename: resolve("test/support/fragile-thread.mjs") });
    }
  }
  return { ...real, Piscina };
});
