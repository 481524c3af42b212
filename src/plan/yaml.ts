import * as YAML from "yaml";
import { LIMITS } from "../core/limits.js";
import { isRecord } from "../core/parse.js";
import { headline } from "../core/text.js";
import type { Document } from "./document.js";
import { checkCount, checkDepth, invalid, lineIn } from "./plan.js";

/** Outside `metadata` every scalar stays the text that was typed, so that the id `1.10` is not `1.1`. */
export function parseYaml(text: string, name: string): Document {
  const counter = new YAML.LineCounter();
  const placeAt = (offset: number): string => lineIn(name, counter.linePos(offset).line);
  // The library's own check for repeated keys is quadratic.
  const composed = new YAML.Composer({ uniqueKeys: false }).compose(tokensOf(text, counter, placeAt));
  const documents = [];
  for (const { errors, contents } of composed) {
    if (errors[0]) throw invalid(placeAt(errors[0].pos[0]), `${errors[0].message}. ${syntaxAdvice(text)}`);
    if (contents && !(YAML.isScalar(contents) && contents.value === null)) documents.push(contents);
    if (documents[1]) throw invalid(placeAt(documents[1].range[0]), "a second document starts here. Keep to one");
  }
  const converter = new Converter(placeAt);
  const value = converter.convert(documents[0], 0, false);
  return {
    name,
    value,
    lineOf: (path) => {
      const offset = converter.offsets.get(path.reduce((parent, step) => Object(parent)[step], value));
      return offset === undefined ? undefined : counter.linePos(offset).line;
    },
  };
}

function syntaxAdvice(text: string): string {
  if (/^```/m.test(text)) return "Remove the code fence, and any text around the plan";
  if (/^[ \t]*\/[/*]/m.test(text)) return "Remove the // and /* comments, which JSON does not have";
  if (/[:-]\u00a0/.test(text)) return "Replace the no-break spaces with plain ones";
  if (/^\s*[[{]/.test(text)) return "Check the commas, quotes and brackets there";
  return 'Indent with spaces, and put quotes around text that holds ": " or starts with a symbol';
}

/** Feeds the parser by hand, to refuse a file past the limits before its whole tree is in memory. */
function* tokensOf(
  text: string,
  counter: YAML.LineCounter,
  placeAt: (offset: number) => string,
): Generator<YAML.CST.Token> {
  const parser = new YAML.Parser(counter.addNewLine);
  const place = (): string => placeAt(parser.offset);
  counter.addNewLine(0);
  let count = 0;
  for (const lexeme of new YAML.Lexer().lex(text)) {
    if (++count > LIMITS.planYamlTokens) throw invalid(place(), "too large for YAML. Save it as JSON, or split it");
    yield* parser.next(lexeme);
    checkDepth(parser.stack.length, place);
    const open = parser.stack.at(-1);
    // A list may end in an item that holds only comments.
    if (open && "items" in open && open.items.length > LIMITS.tasks) checkCount(open.items.length - 1, place());
  }
  yield* parser.end();
}

/** Stands in for the library's `toJS`, which searches the document for each alias and allows only 100 of them. */
class Converter {
  readonly offsets = new Map<unknown, number>();
  readonly #anchors = new Map<string, YAML.Node>();
  readonly #targets = new Map<YAML.Alias, YAML.Node>();
  #aliasDepth = 0;
  #aliasBytes = 0;

  constructor(private readonly placeAt: (offset: number) => string) {}

  convert(node: unknown, depth: number, typed: boolean): unknown {
    if (!YAML.isNode(node)) return null;
    const offset = node.range?.[0] ?? 0;
    checkDepth(depth, () => this.placeAt(offset));
    if (YAML.isAlias(node)) return this.#expand(node, offset, depth, typed);
    if (node.anchor && this.#aliasDepth === 0) this.#anchors.set(node.anchor, node);
    if (YAML.isScalar(node) && node.type === "PLAIN" && /^\d/.test(node.comment ?? "")) {
      throw invalid(
        this.placeAt(offset),
        `"#${headline(node.comment ?? "", 20)}" would be lost as a comment. Put quotes around the text`,
      );
    }
    if (YAML.isScalar(node)) return typed || node.value === null ? node.value : node.source;
    const value = YAML.isSeq(node)
      ? node.items.map((item) => this.convert(item, depth + 1, typed))
      : this.#record(node, depth + 1, typed);
    this.offsets.set(value, offset);
    return value;
  }

  #expand(alias: YAML.Alias, offset: number, depth: number, typed: boolean): unknown {
    const target = this.#targets.get(alias) ?? this.#anchors.get(alias.source);
    if (!target?.range) {
      throw invalid(
        this.placeAt(offset),
        `*${alias.source} names no anchor. Put quotes around text that starts with *`,
      );
    }
    this.#targets.set(alias, target);
    this.#aliasBytes += target.range[1] - target.range[0];
    if (this.#aliasBytes > LIMITS.planAliasBytes) {
      throw invalid(this.placeAt(offset), `aliases repeat more than ${LIMITS.planAliasBytes >> 20} MiB. Use fewer`);
    }
    this.#aliasDepth++;
    const value = this.convert(target, depth + 1, typed);
    this.#aliasDepth--;
    return value;
  }

  #record(map: YAML.YAMLMap, depth: number, typed: boolean): Record<string, unknown> {
    const own = new Map<string, unknown>();
    for (const pair of map.items) {
      const key = YAML.isScalar(pair.key) ? pair.key.source : undefined;
      if (key === undefined || own.has(key)) {
        const offset = (YAML.isNode(pair.key) ? pair.key : map).range?.[0] ?? 0;
        const fault = key ? `"${key}" is given twice. Start each task with "- "` : "a key must be plain text";
        throw invalid(this.placeAt(offset), fault);
      }
      own.set(key, this.convert(pair.value, depth, typed || key.toLowerCase() === "metadata"));
    }
    const merged = [own.get("<<")].flat().filter(isRecord).reverse().flatMap(Object.entries);
    if (merged.length > 0) own.delete("<<");
    return Object.fromEntries([...merged, ...own]);
  }
}
