/** Enough for every agent of a large team that is at work, and a bound on what idle and departed ones cost. */
const CAPACITY = 64;

/** What the latest turns left behind for their agents' next ones, by transcript folder. */
export class Recent<Value> {
  readonly #values = new Map<string, Value>();

  take(folder: string): Value | undefined {
    const value = this.#values.get(folder);
    this.#values.delete(folder);
    return value;
  }

  put(folder: string, value: Value): void {
    this.#values.set(folder, value);
    const [oldest = folder] = this.#values.keys();
    if (this.#values.size > CAPACITY) this.#values.delete(oldest);
  }

  clear(): void {
    this.#values.clear();
  }
}
