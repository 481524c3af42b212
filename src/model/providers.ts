import type { LanguageModelV3 } from "@ai-sdk/provider";
import { CrewboardError } from "../core/errors.js";

interface Provider {
  /** The first that is set is used. */
  keyVariables: string[];
  keyOptional?: boolean;
  urlVariable: string;
  defaultUrl?: string;
  open(modelId: string, baseURL: string, apiKey: string | undefined): Promise<LanguageModelV3>;
}

export const PROVIDERS: ReadonlyMap<string, Provider> = new Map(
  Object.entries<Provider>({
    anthropic: {
      keyVariables: ["ANTHROPIC_API_KEY"],
      urlVariable: "ANTHROPIC_BASE_URL",
      defaultUrl: "https://api.anthropic.com",
      async open(modelId, url, apiKey) {
        const { createAnthropic } = await import("@ai-sdk/anthropic");
        return createAnthropic({ apiKey, baseURL: withVersion(url, "v1") })(modelId);
      },
    },
    openai: {
      keyVariables: ["OPENAI_API_KEY"],
      urlVariable: "OPENAI_BASE_URL",
      defaultUrl: "https://api.openai.com/v1",
      async open(modelId, baseURL, apiKey) {
        const { createOpenAI } = await import("@ai-sdk/openai");
        return createOpenAI({ apiKey, baseURL }).responses(modelId);
      },
    },
    google: {
      keyVariables: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
      urlVariable: "GOOGLE_GEMINI_BASE_URL",
      defaultUrl: "https://generativelanguage.googleapis.com",
      async open(modelId, url, apiKey) {
        const { createGoogleGenerativeAI } = await import("@ai-sdk/google");
        return createGoogleGenerativeAI({ apiKey, baseURL: withVersion(url, "v1beta") })(modelId);
      },
    },
    "openai-compatible": {
      keyVariables: ["OPENAI_COMPATIBLE_API_KEY"],
      keyOptional: true,
      urlVariable: "OPENAI_COMPATIBLE_BASE_URL",
      async open(modelId, baseURL, apiKey) {
        const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
        return createOpenAICompatible({ name: "openai-compatible", apiKey, baseURL, includeUsage: true })(modelId);
      },
    },
  }),
);

/** Every variable that may hold a provider's key. No child process should see them. */
export const PROVIDER_KEY_VARIABLES: readonly string[] = [...PROVIDERS.values()].flatMap((p) => p.keyVariables);

/** The vendors' own clients add the API version to a base URL; the AI SDK expects to find it there. */
function withVersion(url: string, version: string): string {
  return url.endsWith(`/${version}`) ? url : `${url}/${version}`;
}

export function readKey(id: string, provider: Provider, env: NodeJS.ProcessEnv): { variable?: string; key?: string } {
  const variable = provider.keyVariables.find((name) => env[name]?.trim()) ?? provider.keyVariables[0];
  const key = env[variable ?? ""]?.trim() || undefined;
  if (!key && !provider.keyOptional) {
    throw new CrewboardError("setup_failed", `The model ${id} needs an API key. Set ${variable}.`);
  }
  if (key && /[^ -~]/.test(key)) {
    throw new CrewboardError("setup_failed", `${variable} holds a character that no key has. Copy the key again.`);
  }
  return { variable, key };
}

export function readUrl(id: string, { urlVariable, defaultUrl }: Provider, env: NodeJS.ProcessEnv): string {
  const text = env[urlVariable]?.trim() || defaultUrl;
  if (!text) {
    const example = "such as http://localhost:11434/v1";
    throw new CrewboardError("setup_failed", `The model ${id} needs an address. Set ${urlVariable}, ${example}.`);
  }
  const url = URL.canParse(text) ? new URL(text) : undefined;
  // The value is not shown: a key pasted into the wrong variable must not reach a log.
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search) {
    const form = "an address that starts with http:// or https:// and has no password or query";
    throw new CrewboardError("setup_failed", `Set ${urlVariable} to ${form}.`);
  }
  return url.origin + url.pathname.replace(/\/+$/, "");
}
