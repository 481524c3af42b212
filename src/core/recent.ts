/** Enough for every agent of a large team that is at work, and a bound on what idle and departed ones cost. */
const CAPACITY = 64;

/** The latest values put in, for those who can do without any that has dropped out. */
export class Recent<Value> {
  readonly #values = new Map<string, Value>();

  get(key: string): Value | undefined {
    return this.#values.get(key);
  }

  take(key: string): Value | undefined {
    const value = this.#values.get(key);
    this.#values.delete(key);
    return value;
  }

  put(key: string, value: Value): void {
    this.#values.set(key, value);
    const [oldest = key] = this.#values.keys();
    if (this.#values.size > CAPACITY) this.#values.delete(oldest);
  }

  clear(): void {
    this.#values.clear();
  }
}
