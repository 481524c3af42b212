import { open, readFile, rename } from "node:fs/promises";
import type { Task } from "../src/core/task.js";
import { withLock } from "../src/system/lock.js";

/** The baseline: each operation reads, parses, writes, syncs and renames the whole file, one after another. */
export class PlainBoard {
  #last: Promise<unknown> = Promise.resolve();

  /** A board that is `shared` between processes takes the real board's lock. */
  constructor(
    private readonly path: string,
    private readonly shared = false,
  ) {}

  claim(owner: string): Promise<{ task: Task; token: string } | undefined> {
    return this.#change((tasks) => {
      const done = new Set(tasks.filter(({ status }) => status === "completed").map(({ id }) => id));
      const task = tasks.find(({ status, blockedBy }) => status === "pending" && blockedBy.every((id) => done.has(id)));
      const token = crypto.randomUUID();
      return task && { task: Object.assign(task, { status: "in_progress", owner, token }), token };
    });
  }

  complete({ token }: { token: string }): Promise<unknown> {
    return this.#change((tasks) => {
      const task = tasks.find((other) => other.token === token);
      return task && Object.assign(task, { status: "completed", token: undefined, attempts: task.attempts + 1 });
    });
  }

  #change<T>(apply: (tasks: Task[]) => T): Promise<T> {
    const rewrite = async (): Promise<T> => {
      const board: { tasks: Task[] } = JSON.parse(await readFile(this.path, "utf8"));
      const result = apply(board.tasks);
      const file = await open(`${this.path}.tmp`, "w");
      await file.writeFile(JSON.stringify(board));
      await file.sync();
      await file.close();
      await rename(`${this.path}.tmp`, this.path);
      return result;
    };
    const result = this.#last.then(() => (this.shared ? withLock(this.path, rewrite) : rewrite()));
    this.#last = result;
    return result;
  }
}
