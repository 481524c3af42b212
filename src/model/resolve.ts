import type { LanguageModelV3 } from "@ai-sdk/provider";
import * as z from "zod";
import { CrewboardError } from "../core/errors.js";
import { listOf } from "../core/text.js";
import { lookUp, Price, type Pricing, pricingOf } from "./prices.js";
import { PROVIDERS, readKey, readUrl } from "./providers.js";

export { PROVIDER_KEY_VARIABLES } from "./providers.js";

/** `provider/id`, or an AI SDK language model. */
export type ModelChoice = string | LanguageModelV3;

/** Corrects what is known of a model. It has no address, so that a file in a repository cannot redirect a key. */
export const ModelOverride = z.strictObject({
  contextWindow: z.int().positive().optional(),
  maxOutputTokens: z.int().positive().optional(),
  price: Price.optional(),
});
export type ModelOverride = z.infer<typeof ModelOverride>;

interface Connection {
  provider: string;
  language: LanguageModelV3;
  /** Where calls go. Models at one address share its cool-downs. */
  address: string;
  /** The variables to name when the key or the address is at fault. A model object has none. */
  variables?: { key?: string; url: string };
  /** Takes the key out of a text that came from the provider. */
  redact(text: string): string;
}

export interface Model extends Connection {
  /** `provider/id`. */
  id: string;
  contextWindow: number;
  maxOutputTokens: number;
  priced: boolean;
  pricing?: Pricing;
}

const VENDORS = ["anthropic", "openai", "google"];
const ASSUMED_WINDOW = 128_000;
/** Every step pays for the whole history, so a larger window is only filled when an override asks for that. */
const LARGEST_WINDOW = 200_000;

export async function resolveModel(
  choice: ModelChoice,
  options: { env: NodeJS.ProcessEnv; overrides?: Record<string, ModelOverride> },
): Promise<Model> {
  const connection = typeof choice === "string" ? await connect(choice.trim(), options.env) : adopt(choice);
  const { provider, language, address } = connection;
  const id = `${provider}/${language.modelId}`;
  const override = options.overrides?.[id];
  const seller = isVendor(provider) ? { providerId: provider } : connection.variables && { providerApiUrl: address };
  const known = seller ? await lookUp(language.modelId, seller) : {};
  const pricing = override?.price ? pricingOf(override.price) : known.pricing;
  const contextWindow = override?.contextWindow ?? Math.min(known.contextWindow ?? ASSUMED_WINDOW, LARGEST_WINDOW);
  // Servers refuse a limit above their own, and only the vendors' are known to be high.
  const maxOutputTokens =
    override?.maxOutputTokens ?? Math.min(Math.ceil(contextWindow / 8), isVendor(provider) ? 32_000 : 8192);
  return { ...connection, id, contextWindow, maxOutputTokens, pricing, priced: pricing !== undefined };
}

/** Whether the provider is a model maker's own API, whose rules are known. */
export function isVendor(provider: string): boolean {
  return VENDORS.includes(provider);
}

async function connect(name: string, env: NodeJS.ProcessEnv): Promise<Connection> {
  const [, prefix = "", modelId] = /^([^/]+)\/(\S+)$/.exec(name) ?? [];
  const provider = prefix.toLowerCase();
  const entry = PROVIDERS.get(provider);
  if (!entry || !modelId) {
    const choices = [...PROVIDERS].map(([key, p]) => `${key} (${p.defaultUrl ? p.keyVariables[0] : p.urlVariable})`);
    throw new CrewboardError(
      "setup_failed",
      `"${name}" names no model. Write provider/id, such as ${ALIASES.get("sonnet")}, ` +
        `and set the provider's variable: ${listOf(choices)}.`,
    );
  }
  const { variable, key } = readKey(name, entry, env);
  const address = readUrl(name, entry, env);
  return {
    provider,
    language: await entry.open(modelId, address, key),
    address,
    variables: { key: variable, url: entry.urlVariable },
    // Local servers take a placeholder such as "x" or "ollama", which is no secret and also occurs in ordinary words.
    redact: (text) => (key && key.length >= 8 ? text.replaceAll(key, "[key]") : text),
  };
}

function adopt(language: LanguageModelV3): Connection {
  if (language?.specificationVersion !== "v3") {
    throw new CrewboardError(
      "setup_failed",
      'A model is a name of the form provider/id, or an AI SDK language model whose specificationVersion is "v3".',
    );
  }
  // The AI SDK's providers call themselves "anthropic.messages", "openai.responses" and so on.
  const provider = language.provider.replace(/\..*/, "");
  return { provider, language, address: language.provider, redact: (text) => text };
}

const ALIASES: ReadonlyMap<string, string> = new Map([
  ["sonnet", "anthropic/claude-sonnet-5-5"],
  ["opus", "anthropic/claude-opus-5-5"],
  ["haiku", "anthropic/claude-haiku-5-5"],
]);

/** The model that a role file means. A short name never leads to a provider other than the parent's. */
export function expandAlias(name: string, parentId: string): string {
  if (name.includes("/")) return name.trim();
  const alias = name.trim().toLowerCase();
  if (!parentId.startsWith("anthropic/") || parentId.includes(alias)) return parentId;
  return ALIASES.get(alias) ?? (alias.startsWith("claude-") ? `anthropic/${alias}` : parentId);
}
