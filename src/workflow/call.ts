import { createHash } from "node:crypto";
import * as z from "zod";
import { CrewboardError, messageOf } from "../core/errors.js";
import { parse } from "../core/parse.js";
import { headline } from "../core/text.js";

const Inputs = z.object({
  prompt: z.string().regex(/\S/, "must not be empty"),
  options: z
    .strictObject({
      label: z.string().optional(),
      schema: z.union([z.instanceof(z.ZodType), z.record(z.string(), z.unknown())]).optional(),
      model: z.string().min(1).optional(),
      agentType: z.string().min(1).optional(),
      isolation: z.literal("worktree").optional(),
    })
    .nullish(),
});

/** One `agent()` call, checked. */
export interface Call {
  /** Of all that decides the answer. The label does not. */
  hash: string;
  label: string;
  prompt: string;
  model?: string;
  agentType?: string;
  isolated: boolean;
  /** What the worker's answer must fit. It leaves the answer as JSON, fit for the journal. */
  schema?: z.ZodType;
  /** A host's own schema, which may turn that JSON into something else. */
  hostSchema?: z.ZodType;
}

export function readCall([text, given]: unknown[]): Call {
  const { prompt, options } = parse(Inputs, { prompt: text, options: given }, "agent()");
  const { label, model, agentType, isolation } = options ?? {};
  const { json, ...schemas } = options?.schema ? readSchema(options.schema) : { json: undefined };
  const hash = createHash("sha256").update(JSON.stringify([prompt, json, model, agentType, isolation]));
  return {
    hash: hash.digest("hex").slice(0, 24),
    label: headline(label || prompt, 80),
    prompt,
    model,
    agentType,
    isolated: isolation !== undefined,
    ...schemas,
  };
}

function readSchema(
  given: z.ZodType | Record<string, unknown>,
): { json: object } & Pick<Call, "schema" | "hostSchema"> {
  try {
    if (!(given instanceof z.ZodType)) return { json: given, schema: fromJson(given) };
    const json = z.toJSONSchema(given, { io: "input" });
    const schema = fromJson(json).superRefine((value, context) => {
      for (const { path, message } of given.safeParse(value).error?.issues ?? []) {
        context.addIssue({ code: "custom", path, message });
      }
    });
    return { json, schema, hostSchema: given };
  } catch (error) {
    throw new CrewboardError("invalid_input", `agent(): the schema cannot be used: ${messageOf(error)}`);
  }
}

function fromJson(json: object): z.ZodType {
  // zod reads `{ name: "string" }` as a schema that anything fits.
  if (!["type", "enum", "const", "anyOf", "oneOf", "allOf", "$ref"].some((keyword) => keyword in json)) {
    throw new Error('it has no "type". Give a JSON Schema, such as { type: "object", properties: { … } }.');
  }
  // The global registry would keep every schema that has an id.
  return z.fromJSONSchema(json as z.core.JSONSchema.JSONSchema, { registry: z.registry() });
}
