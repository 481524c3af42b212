/// <reference lib="es2024.string" />

import type { LanguageModelV3CallOptions, LanguageModelV3Message } from "@ai-sdk/provider";
import type { Message, ReplyPart } from "../core/conversation.js";
import { isRecord } from "../core/parse.js";
import type { ToolDefinition } from "../core/tool.js";
import { withoutFreeForm } from "./gemini-schema.js";
import { toolSchema } from "./request-size.js";
import { isVendor, type Model } from "./resolve.js";

export interface ModelRequest {
  model: Model;
  system: string;
  tools: ToolDefinition[];
  messages: Message[];
  /** The same for requests that share a prefix, so that they reach the same cache. */
  cacheKey: string;
}

type AssistantPart = Extract<LanguageModelV3Message, { role: "assistant" }>["content"][number];

const CACHE_POINT = { anthropic: { cacheControl: { type: "ephemeral" } } };
const LONGEST_CACHE_KEY = 64;

/** A request in the AI SDK's form. Options are filed under a provider's name, and the others ignore them. */
export function callOptionsOf({ model, system, tools, messages, cacheKey }: ModelRequest): LanguageModelV3CallOptions {
  const prompt = new Prompt(model.provider, messages).messages;
  // The tail writes the cache. The previous tail is marked too, as Anthropic looks back only 20 blocks for a hit.
  const previousTail = prompt.findLastIndex((message) => message.role === "assistant") - 1;
  for (const message of [prompt[previousTail], prompt.at(-1)]) if (message) message.providerOptions = CACHE_POINT;
  // Tools come before the system prompt in the cached prefix, so this point covers both.
  if (system) prompt.unshift({ role: "system", content: system, providerOptions: CACHE_POINT });
  return {
    prompt,
    tools: tools.map((tool) => ({
      type: "function",
      name: tool.name,
      description: tool.description,
      inputSchema: model.provider === "google" ? withoutFreeForm(toolSchema(tool)) : toolSchema(tool),
      // The Responses API is strict unless told otherwise, which makes every optional parameter required.
      strict: model.provider === "openai" ? false : undefined,
    })),
    // With nothing stored, reasoning comes back encrypted and the transcript alone can resume a conversation.
    providerOptions: { openai: { store: false, promptCacheKey: cacheKey.slice(-LONGEST_CACHE_KEY) } },
  };
}

/** A history, whichever models wrote it, in a form that one provider accepts. Each message depends only on earlier ones. */
class Prompt {
  readonly messages: LanguageModelV3Message[] = [];
  readonly #provider: string;
  readonly #strict: boolean;
  readonly #latestIds = new Map<string, string>();
  readonly #takenIds = new Set<string>();

  constructor(provider: string, history: Message[]) {
    this.#provider = provider;
    this.#strict = isVendor(provider);
    for (const message of history) this.#add(message);
  }

  #add(message: Message): void {
    const last = this.messages.at(-1);
    if (message.role === "assistant") {
      this.messages.push({ role: "assistant", content: this.#reply(message.parts) });
    } else if (message.role === "user") {
      const part = { type: "text", text: this.#text(message.text) } as const;
      if (last?.role === "user") last.content.push(part);
      else this.messages.push({ role: "user", content: [part] });
    } else {
      const part = {
        type: "tool-result",
        toolCallId: this.#latestIds.get(message.callId) ?? message.callId,
        toolName: this.#name(message.name),
        output: { type: message.failed ? "error-text" : "text", value: this.#text(message.text) },
      } as const;
      if (last?.role === "tool") last.content.push(part);
      else this.messages.push({ role: "tool", content: [part] });
    }
  }

  #reply(parts: ReplyPart[]): AssistantPart[] {
    const content: AssistantPart[] = [];
    for (const part of parts) {
      const { providerOptions } = part;
      if (part.type === "tool-call") {
        const input = isRecord(part.input) ? part.input : { invalid_arguments: part.input ?? null };
        const toolCallId = this.#id(part.id);
        content.push({ type: "tool-call", toolCallId, toolName: this.#name(part.name), input, providerOptions });
      } else if (part.type === "text") {
        if (!isBlank(part.text)) content.push({ type: "text", text: this.#text(part.text), providerOptions });
      } else if (!this.#strict || providerOptions?.[this.#provider]) {
        // A vendor takes back only the reasoning that it signed.
        content.push(part);
      }
    }
    // Reasoning that led to nothing is refused, and so is a message with nothing in it.
    while (content.at(-1)?.type === "reasoning") content.pop();
    return content.length > 0 ? content : [{ type: "text", text: "(no reply)" }];
  }

  /** Vendors refuse blank text, and the half of a surrogate pair that cutting a text can leave. */
  #text(text: string): string {
    if (!this.#strict) return text;
    return isBlank(text) ? "(empty)" : text.toWellFormed();
  }

  #name(name: string): string {
    return this.#strict ? name.replace(/[^\w-]/g, "_").slice(0, 64) || "_" : name;
  }

  /** Other servers give ids such as "functions.Read:0", and the same one in every reply. Vendors refuse both. */
  #id(id: string): string {
    if (!this.#strict) return id;
    const plain = this.#name(id);
    const unique = this.#takenIds.has(plain) ? `${plain.slice(0, 56)}_${this.#takenIds.size}` : plain;
    this.#takenIds.add(unique);
    this.#latestIds.set(id, unique);
    return unique;
  }
}

function isBlank(text: string): boolean {
  return !/\S/.test(text);
}
