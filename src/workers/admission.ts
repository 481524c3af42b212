/** Bounds how many turns run at once, first come first served, and holds them all while the team is paused. */
export class Admission {
  #free: number;
  #paused = false;
  readonly #queue = new Set<{ slots: number; admit: () => void }>();

  constructor(capacity: number) {
    this.#free = capacity;
  }

  get paused(): boolean {
    return this.#paused;
  }

  set paused(paused: boolean) {
    this.#paused = paused;
    this.#admit();
  }

  admits(slots: number): boolean {
    return !this.#paused && slots <= this.#free;
  }

  /** False when `signal` aborted first. With no slots asked for, it only waits out a pause. */
  enter(slots: number, signal: AbortSignal): Promise<boolean> {
    if (signal.aborted) return Promise.resolve(false);
    return new Promise((resolve) => {
      const settle = (admitted: boolean): void => {
        this.#queue.delete(waiter);
        signal.removeEventListener("abort", giveUp);
        resolve(admitted);
      };
      const giveUp = (): void => settle(false);
      const waiter = { slots, admit: () => settle(true) };
      signal.addEventListener("abort", giveUp);
      this.#queue.add(waiter);
      this.#admit();
    });
  }

  leave(slots: number): void {
    this.#free += slots;
    this.#admit();
  }

  #admit(): void {
    for (const waiter of this.#queue) {
      if (!this.admits(waiter.slots)) continue;
      this.#free -= waiter.slots;
      waiter.admit();
    }
  }
}
