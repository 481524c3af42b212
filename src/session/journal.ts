import { EventEmitter } from "node:events";
import type { Board } from "../board/board.js";
import { messageOf } from "../core/errors.js";
import { type Emit, Event } from "../core/events.js";
import type { Task } from "../core/task.js";
import { TeamView } from "../core/view.js";
import { AppendLog, readLog } from "../system/append-log.js";
import { changeOf } from "../team/task-change.js";

export function replay(path: string): TeamView {
  const view = new TeamView();
  for (const event of readLog(path, Event)) view.apply(event);
  return view;
}

/** The leader's one stream of events: numbered, logged, folded into the view, then heard, in that order. */
export class Journal extends EventEmitter<{ event: [Event] }> {
  readonly view: TeamView;
  readonly #log: AppendLog<Event>;
  readonly #queue: Parameters<Emit>[0][] = [];
  #closed = false;

  constructor(
    path: string,
    private readonly onWriteError: (error: unknown) => void,
  ) {
    super();
    this.setMaxListeners(0);
    this.view = replay(path);
    this.#log = new AppendLog(path);
  }

  /** An event that a listener causes waits its turn, so that all listeners hear one order. */
  readonly record: Emit = (body) => {
    if (this.#closed || this.#queue.push(body) > 1) return;
    for (const next of this.#queue) {
      const logged = next.type !== "text_delta";
      this.#publish({ ...next, seq: this.view.seq + Number(logged), at: Date.now() }, logged);
    }
    this.#queue.length = 0;
  };

  /** Records what changed on the board while no leader ran, and then each change as it comes. */
  follow(board: Board): void {
    const tell = (before: Task | undefined, task: Task): void =>
      this.record({ type: "task_changed", change: changeOf(before, task), task });
    for (const task of board.current.all()) {
      const known = this.view.tasks.get(task.id);
      if (!known || fingerprint(known) !== fingerprint(task)) tell(known, task);
    }
    // A board that the user has replaced may lack tasks that the log knows.
    for (const id of this.view.tasks.keys()) if (!board.current.get(id)) this.view.tasks.delete(id);
    board.onChange((changes) => {
      for (const { before, after } of changes) tell(before, after);
    });
  }

  close(): void {
    this.#closed = true;
    this.#log.close();
    this.removeAllListeners();
  }

  #publish(event: Event, logged: boolean): void {
    try {
      if (logged) this.#log.append(event);
    } catch (error) {
      this.onWriteError(error);
    }
    this.view.apply(event);
    for (const listener of this.listeners("event")) {
      try {
        listener(event);
      } catch (error) {
        process.emitWarning(`A listener of Crewboard's events threw: ${messageOf(error)}`);
      }
    }
  }
}

function fingerprint(task: Task): string {
  const fields = Object.entries(task).filter(([, value]) => value !== undefined);
  return JSON.stringify(fields.sort(([a], [b]) => (a < b ? -1 : 1)));
}
