import { checkCount, type Item, lineIn } from "./plan.js";

export type Path = (string | number)[];

/** Parsed JSON or YAML that remembers where its parts were. */
export interface Document {
  name: string;
  value: unknown;
  /** The line on which the map or list at `path` opens. */
  lineOf(path: Path): number | undefined;
}

/** The members of `list`, which is at `path` in the document. */
export function itemsOf({ name, lineOf }: Document, path: Path, list: unknown[]): Item[] {
  checkCount(list.length, name);
  return Array.from(list, (value, index) => ({
    value,
    place: () => {
      const line = lineOf([...path, index]);
      return line === undefined ? `${name}, item ${index + 1}` : lineIn(name, line);
    },
  }));
}
