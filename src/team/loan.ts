import { newId } from "../core/ids.js";
import type { Workshop } from "./workshop.js";

/** A worktree lent to a sub-agent and its descendants. It goes when the last of them leaves, and its work is kept. */
export class Loan {
  readonly #name: string;
  readonly #users = new Set<object>();
  #path: Promise<string> | undefined;
  #lastLeaving: Promise<unknown> = Promise.resolve();

  /** `work` is a commit to start from, on top of the team's branch or of the commit `at`. */
  constructor(
    private readonly workshop: Workshop,
    owner: string,
    private work?: string,
    private readonly at?: string,
  ) {
    this.#name = newId(owner.slice(0, 40).toLowerCase());
  }

  enter(user: object): Promise<string> {
    this.#users.add(user);
    this.#path ??= this.#lastLeaving.then(async () => {
      const desk = await this.workshop.desk(this.#name, this.at);
      if (this.work) await desk.begin(this.work);
      return desk.path;
    });
    return this.#path;
  }

  /** Says where the work is kept, if there is any. With `keep` off, nothing is saved. */
  leave(user: object, { keep = true } = {}): Promise<string | undefined> {
    const opened = this.#path;
    if (!opened || !this.#users.delete(user)) return Promise.resolve(undefined);
    const isLast = this.#users.size === 0;
    if (isLast) this.#path = undefined;
    const leaving = Promise.all([opened, this.#lastLeaving]).then(async () => {
      const saved = keep ? await (await this.workshop.desk(this.#name)).save(`agent/${this.#name}`) : undefined;
      if (saved?.empty) await this.workshop.git?.branch.dropRef(`agent/${this.#name}`);
      if (saved) this.work = saved.empty ? undefined : saved.commit;
      if (isLast) await this.workshop.clear([this.#name]);
      return saved?.empty === false ? saved.ref : undefined;
    });
    this.#lastLeaving = leaving.catch(() => {});
    return leaving;
  }
}
