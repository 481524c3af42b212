import * as z from "zod";
import { ModelClient } from "../../src/model/client.js";
import { resolveModel } from "../../src/model/resolve.js";

export const READ_TOOL = {
  name: "Read",
  description: "Reads a file.",
  input: z.object({ file_path: z.string(), limit: z.number().optional() }),
};

export const user = (text) => ({ role: "user", text });

/** A client with short delays, a model, and a record of what the client reports. */
export async function clientFor(choice, { env = {}, overrides, retry, onWaiting } = {}) {
  const model = await resolveModel(choice, { env, overrides });
  const seen = { waits: [], spends: [], text: [] };
  const client = new ModelClient({
    onWaiting(wait) {
      seen.waits.push(wait);
      onWaiting?.(wait);
    },
    retry: { baseDelayMs: 1, maxDelayMs: 4, ...retry },
  });
  const ask = (call = {}) =>
    client.call({
      model,
      system: "",
      tools: [],
      messages: [user("Go")],
      budgets: [],
      signal: new AbortController().signal,
      cacheKey: "team",
      onText: (delta) => seen.text.push(delta),
      onSpend: (spend) => seen.spends.push(spend),
      ...call,
    });
  return { model, ask, ...seen };
}
