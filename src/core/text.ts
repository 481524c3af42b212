const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };

type Attributes = Record<string, string | number | undefined>;

/** An element for a model to read. Nothing in `text` or an attribute can close it or open another. */
export function element(name: string, attributes: Attributes, text: string): string {
  return group(name, attributes, [text.replace(/[&<>]/g, toEntity)]);
}

/** An element around others that `element` or `group` made. */
export function group(name: string, attributes: Attributes, children: (string | undefined)[]): string {
  const pairs = Object.entries(attributes)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => ` ${key}="${String(value).replace(/[&<>"]/g, toEntity)}"`);
  return `<${name}${pairs.join("")}>\n${children.filter(Boolean).join("\n")}\n</${name}>`;
}

function toEntity(character: string): string {
  return ENTITIES[character] ?? character;
}

/** The text that `element` was given. */
export function fromEntities(text: string): string {
  // The ampersand goes last, or what it gave would be read again.
  return Object.entries(ENTITIES).reduceRight(
    (plain, [character, entity]) => plain.replaceAll(entity, character),
    text,
  );
}

/** The first line of `text`, cut to `width`. */
export function headline(text: string, width = 100): string {
  const line = text.trim().split(/[\r\n]/, 1)[0] ?? "";
  return line.length > width ? `${line.slice(0, width - 1)}…` : line;
}

/** Names for an error message: all of a short list, the start of a long one. */
export function listOf(names: Iterable<string>, most = 20): string {
  const all = [...names];
  if (all.length === 0) return "none";
  return all.slice(0, most).join(", ") + (all.length > most ? ` and ${all.length - most} more` : "");
}

export function countOf(count: number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Any text as one word of a shell command, in which nothing is expanded. */
export function shellWord(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}
