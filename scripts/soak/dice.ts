import { createHash } from "node:crypto";

/** Seeded choices. Each use has dice of its own, so that one's rolls do not shift another's. */
export class Dice {
  #rolls = 0;

  constructor(private readonly seed: string) {}

  for(use: string): Dice {
    return new Dice(`${this.seed}/${use}`);
  }

  below(bound: number): number {
    return (
      createHash("sha256")
        .update(`${this.seed}#${this.#rolls++}`)
        .digest()
        .readUInt32BE() % bound
    );
  }

  oneIn(count: number): boolean {
    return this.below(count) === 0;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)] as Item;
  }
}
