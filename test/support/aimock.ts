import { LLMock } from "@copilotkit/aimock";
import { onTestFinished } from "vitest";
import { replyOf, type Script } from "../../src/model/scripted.js";
import { ScriptedRequest } from "../../src/model/scripted-request.js";

export const FORMATS = ["anthropic", "openai", "openai-compatible", "google"] as const;
export const TEST_KEY = "test-key-0123456789";

/** For each wire format, a model's name and the variables that send its calls to `url`. */
export function formatsAt(url: string) {
  return {
    anthropic: {
      model: "anthropic/claude-sonnet-4-5",
      env: { ANTHROPIC_API_KEY: TEST_KEY, ANTHROPIC_BASE_URL: url },
    },
    openai: { model: "openai/gpt-5", env: { OPENAI_API_KEY: TEST_KEY, OPENAI_BASE_URL: `${url}/v1` } },
    "openai-compatible": {
      model: "openai-compatible/local-model",
      env: { OPENAI_COMPATIBLE_API_KEY: TEST_KEY, OPENAI_COMPATIBLE_BASE_URL: `${url}/v1` },
    },
    google: { model: "google/gemini-2.5-flash", env: { GEMINI_API_KEY: TEST_KEY, GOOGLE_GEMINI_BASE_URL: url } },
  };
}

/**
 * Serves a script, as `scriptedModel` takes it, on loopback until the test ends. aimock does not pass on whether a
 * tool result failed, and in Anthropic's format puts a turn's user text before its tool results.
 */
export async function startAimock(script: Script) {
  const requests: ScriptedRequest[] = [];
  const mock = new LLMock({ host: "127.0.0.1", port: 0, chunkSize: 200, logLevel: "silent" });
  mock.addFixture({
    match: { predicate: () => true },
    async response(chat) {
      const request = requestOf(chat);
      requests.push(request);
      try {
        return responseOf(replyOf(await script(request)));
      } catch (error) {
        const retryAfter = Number(error.responseHeaders?.["retry-after-ms"] ?? 0) / 1000;
        return { error: { message: error.message }, status: error.statusCode ?? 400, retryAfter };
      }
    },
  });
  const url = await mock.start();
  onTestFinished(() => mock.stop());
  return { url, requests, formats: formatsAt(url) };
}

function requestOf({ messages, tools = [] }) {
  const names = new Map(messages.flatMap((m) => m.tool_calls ?? []).map((call) => [call.id, call.function.name]));
  const prompt = messages.map(({ role, content, tool_calls = [], tool_call_id }) => {
    const text = Array.isArray(content) ? content.map((part) => part.text).join("\n") : (content ?? "");
    if (role === "system") return { role, content: text };
    if (role === "tool") {
      const output = { type: "text", value: unwrap(text) };
      return {
        role,
        content: [{ type: "tool-result", toolCallId: tool_call_id, toolName: names.get(tool_call_id), output }],
      };
    }
    const calls = tool_calls.map(({ id, function: { name, arguments: json } }) => ({
      type: "tool-call",
      toolCallId: id,
      toolName: name,
      input: JSON.parse(json),
    }));
    return { role, content: [...(text ? [{ type: "text", text }] : []), ...calls] };
  });
  return new ScriptedRequest({ prompt, tools: tools.map((tool) => tool.function) });
}

/** Gemini's format wraps a tool result in an object. */
function unwrap(text) {
  return /^\{"name":"[^"]+","content":".*"\}$/.test(text) ? JSON.parse(text).content : text;
}

function responseOf({ text, calls = [], usage, cutShort }) {
  const toolCalls = calls.map(({ name, input }) => ({ name, arguments: JSON.stringify(input) }));
  return {
    ...((text || calls.length === 0) && { content: text ?? "" }),
    ...(calls.length > 0 && { toolCalls }),
    ...(cutShort && { finishReason: "length" }),
    ...(usage && {
      usage: {
        input_tokens: usage.input,
        output_tokens: usage.output,
        prompt_tokens: usage.input,
        completion_tokens: usage.output,
        promptTokenCount: usage.input,
        candidatesTokenCount: usage.output,
      },
    }),
  };
}
