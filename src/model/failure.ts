import { APICallError, LoadAPIKeyError } from "@ai-sdk/provider";
import * as z from "zod";
import { messageOf } from "../core/errors.js";
import { headline } from "../core/text.js";

export type FailureKind =
  // Worth another try:
  | "rate-limit"
  | "server"
  | "connection"
  // Not worth one:
  | "key"
  | "credit"
  | "model"
  | "overflow"
  | "rejected";

/** Why one attempt at a call failed. */
export interface Failure {
  kind: FailureKind;
  /** The provider's own words, which may hold the key. */
  detail: string;
  retryAfterMs?: number;
}

const lenient = <T>(schema: z.ZodType<T>): z.ZodCatch<z.ZodOptional<z.ZodType<T>>> =>
  schema.optional().catch(undefined);

/** The fields that the providers' errors have between them. */
const ErrorFields = z
  .object({
    message: lenient(z.string()),
    type: lenient(z.string()),
    code: lenient(z.union([z.string(), z.number()])),
    status: lenient(z.string()),
    statusCode: lenient(z.number()),
    details: lenient(z.array(z.object({ reason: lenient(z.string()), retryDelay: lenient(z.string()) }))),
  })
  .partial()
  .catch({});
type ErrorFields = z.infer<typeof ErrorFields>;

const BY_TYPE: ReadonlyMap<unknown, FailureKind> = new Map([
  ["insufficient_quota", "credit"],
  ["billing_error", "credit"],
  ["billing_hard_limit_reached", "credit"],
  ["FAILED_PRECONDITION", "credit"],
  ["authentication_error", "key"],
  ["permission_error", "key"],
  ["invalid_api_key", "key"],
  ["API_KEY_INVALID", "key"],
  ["model_not_found", "model"],
  ["not_found_error", "model"],
  ["context_length_exceeded", "overflow"],
  ["exceed_context_size_error", "overflow"],
  ["request_too_large", "overflow"],
  ["rate_limit_error", "rate-limit"],
  ["overloaded_error", "server"],
]);

const BY_STATUS: ReadonlyMap<unknown, FailureKind> = new Map([
  [401, "key"],
  [402, "credit"],
  [403, "key"],
  [404, "model"],
  [405, "model"],
  [408, "server"],
  [409, "server"],
  [413, "overflow"],
  [429, "rate-limit"],
]);

/** Several providers give these causes no type of their own, only a 400. Nothing is retried for its wording. */
const BY_WORDING: [RegExp, FailureKind][] = [
  [
    /(prompt|input) is too long|context (length|window|size|limit)|input token count|maximum prompt length/i,
    "overflow",
  ],
  [/credit balance|usage limits/i, "credit"],
  [/not a valid model|model not exist|invalid model|does not support tools/i, "model"],
];

/** Sorts whatever a provider threw, or sent in its stream. `streaming` says that a response had arrived. */
export function failureOf(error: unknown, streaming: boolean): Failure {
  const http = APICallError.isInstance(error) ? error : undefined;
  const fields = ErrorFields.parse(http ? bodyOf(http) : error);
  const status = http?.statusCode ?? fields.statusCode ?? (typeof fields.code === "number" ? fields.code : undefined);
  const refused = status !== undefined && status >= 300;
  const words = headline(fields.message ?? messageOf(error), 2000);
  const detail = refused ? `${status} ${words}`.trim() : words;
  const retryAfterMs = retryAfterOf(http?.responseHeaders ?? {}, fields);

  const types = [fields.code, fields.type, fields.status, ...(fields.details ?? []).map(({ reason }) => reason)];
  const kind = types.map((type) => BY_TYPE.get(type)).find(Boolean) ?? BY_STATUS.get(status);
  // OpenAI answers 429 to a request that is larger than the account's whole allowance a minute. No wait helps that.
  if (kind === "rate-limit" && words.startsWith("Request too large")) return { kind: "overflow", detail };
  if (kind) return { kind, detail, retryAfterMs };
  if (refused && status >= 500) return { kind: "server", detail, retryAfterMs };
  if (refused || fields.type === "invalid_request_error") {
    return { kind: BY_WORDING.find(([wording]) => wording.test(words))?.[1] ?? "rejected", detail };
  }
  if (http || streaming) return { kind: "connection", detail };
  return { kind: LoadAPIKeyError.isInstance(error) ? "key" : "rejected", detail };
}

function bodyOf({ responseBody = "" }: APICallError): unknown {
  try {
    const body = JSON.parse(responseBody);
    const error = body.response?.error ?? body.error ?? body;
    return typeof error === "string" ? { message: error } : error;
  } catch {
    return undefined;
  }
}

function retryAfterOf(headers: Record<string, string>, { details }: ErrorFields): number | undefined {
  const header = headers["retry-after"] ?? "";
  return [
    Number.parseFloat(headers["retry-after-ms"] ?? ""),
    Number.parseFloat(header) * 1000,
    Date.parse(header) - Date.now(),
    Number.parseFloat(details?.find(({ retryDelay }) => retryDelay)?.retryDelay ?? "") * 1000,
  ].find((ms) => ms >= 0);
}
