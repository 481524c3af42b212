const TELLING_FIELDS = [
  "command",
  "file_path",
  "pattern",
  "taskId",
  "subject",
  "to",
  "name",
  "description",
  "question",
  "plan",
  "script",
];

/** The argument that tells a person most about a call, whole. */
export function describeCall(input: unknown): string {
  if (typeof input !== "object" || input === null) return "";
  const fields = new Map(Object.entries(input));
  const telling = TELLING_FIELDS.map((field) => fields.get(field)).find((value) => typeof value === "string");
  return telling ?? (fields.size > 0 ? JSON.stringify(input) : "");
}
