import { randomUUID } from "node:crypto";
import { STATUS_CODES } from "node:http";
import { APICallError, type LanguageModelV3, type LanguageModelV3StreamPart } from "@ai-sdk/provider";
import { ScriptedRequest } from "./scripted-request.js";

export interface ScriptedCall {
  name: string;
  input: unknown;
}

export interface ScriptedReply {
  text?: string;
  calls?: ScriptedCall[];
  /** Token counts. Without them, both are estimated from the text. */
  usage?: { input: number; output: number };
  /** Plays a reply that ran into the output limit. */
  cutShort?: boolean;
}

export type Step = string | ScriptedCall | (string | ScriptedCall)[] | ScriptedReply;
export type Script = (request: ScriptedRequest) => Step | Promise<Step>;

export interface ScriptedModel extends LanguageModelV3 {
  /** Everything that the model was sent, in order. */
  readonly requests: ScriptedRequest[];
}

export interface ScriptedModelOptions {
  /** The model is known as `scripted/<id>`. */
  id?: string;
  /** `false` leaves `requests` empty, so that a long run holds no histories. */
  record?: boolean;
}

/** A model whose every reply comes from `script`. */
export function scriptedModel(
  script: Script,
  { id = "model", record = true }: ScriptedModelOptions = {},
): ScriptedModel {
  const requests: ScriptedRequest[] = [];
  return {
    specificationVersion: "v3",
    provider: "scripted",
    modelId: id,
    supportedUrls: {},
    requests,
    doGenerate: () => Promise.reject(new Error("The scripted model only streams. Call doStream.")),
    async doStream(options) {
      const request = new ScriptedRequest(options);
      if (record) requests.push(request);
      const parts = streamPartsOf(replyOf(await play(script, request)));
      const stream = new ReadableStream<LanguageModelV3StreamPart>({
        start(controller) {
          for (const part of parts) controller.enqueue(part);
          controller.close();
        },
      });
      return { stream };
    },
  };
}

/** A tool call. A string as `input` is sent as it is, to play arguments that are not JSON. */
export function call(name: string, input: unknown = {}): ScriptedCall {
  return { name, input };
}

/** Throw this from a script to play an HTTP error from the provider. */
export function providerError(status: number, options: { message?: string; retryAfterMs?: number } = {}): Error {
  const { message = STATUS_CODES[status] ?? "Error", retryAfterMs } = options;
  const responseHeaders = retryAfterMs === undefined ? undefined : { "retry-after-ms": String(retryAfterMs) };
  return new APICallError({ message, statusCode: status, responseHeaders, url: "scripted", requestBodyValues: {} });
}

async function play(script: Script, request: ScriptedRequest): Promise<Step> {
  const { signal } = request;
  signal.throwIfAborted();
  const step = script(request);
  if (!(step instanceof Promise)) return step;
  return new Promise((resolve, reject) => {
    const onAbort = (): void => reject(signal.reason);
    signal.addEventListener("abort", onAbort);
    step.then(resolve, reject).finally(() => signal.removeEventListener("abort", onAbort));
  });
}

/** Any form of step in its fullest form. */
export function replyOf(step: Step): ScriptedReply {
  if (step === undefined || step === null) throw new Error("The script gave no reply. Return a text or a call().");
  if (typeof step === "string") return { text: step };
  if (!Array.isArray(step)) return "name" in step ? { calls: [step] } : step;
  return {
    text: step.filter((item) => typeof item === "string").join("\n"),
    calls: step.filter((item) => typeof item !== "string"),
  };
}

function streamPartsOf({ text, calls = [], usage, cutShort }: ScriptedReply): LanguageModelV3StreamPart[] {
  const parts: LanguageModelV3StreamPart[] = [];
  if (text) {
    const id = "text";
    parts.push({ type: "text-start", id }, { type: "text-delta", id, delta: text }, { type: "text-end", id });
  }
  for (const { name, input } of calls) {
    // Random, so that a resumed run repeats no id of its transcript.
    const toolCallId = `call_${randomUUID()}`;
    const json = typeof input === "string" ? input : JSON.stringify(input);
    parts.push({ type: "tool-call", toolCallId, toolName: name, input: json });
  }
  const unified = cutShort ? "length" : calls.length > 0 ? "tool-calls" : "stop";
  parts.push({
    type: "finish",
    finishReason: { unified, raw: unified },
    usage: {
      inputTokens: { total: usage?.input, noCache: usage?.input, cacheRead: 0, cacheWrite: 0 },
      outputTokens: { total: usage?.output, text: usage?.output, reasoning: 0 },
    },
  });
  return parts;
}
