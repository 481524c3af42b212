/** Fingerprints by path. The transcript saves the changes along with its next entry. */
export class Notes {
  readonly #all = new Map<string, string>();
  #unsaved: [string, string][] = [];

  get(path: string): string | undefined {
    return this.#all.get(path);
  }

  set(path: string, fingerprint: string): void {
    this.load([[path, fingerprint]]);
    this.#unsaved.push([path, fingerprint]);
  }

  load(saved: [string, string][] = []): void {
    for (const [path, fingerprint] of saved) {
      this.#all.delete(path);
      this.#all.set(path, fingerprint);
    }
  }

  takeUnsaved(): [string, string][] | undefined {
    return this.#unsaved.length > 0 ? this.#unsaved.splice(0) : undefined;
  }

  /** Oldest first. */
  list(): [string, string][] {
    return [...this.#all];
  }

  clear(): void {
    this.#all.clear();
    this.#unsaved = [];
  }
}
