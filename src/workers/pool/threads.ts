import { createRequire } from "node:module";
import type { Worker } from "node:worker_threads";
import type { Piscina } from "piscina";
import { messageOf } from "../../core/errors.js";
import type { TurnOutcome } from "../../core/turn.js";
import type { TurnTask } from "./wire.js";

/** A turn's place in the pool. */
export interface Seat {
  /** The thread that has the agent's transcript in memory. */
  wanted: number | undefined;
  /** Set by the pool once the turn is on a thread. */
  thread?: number;
  /** Makes the turn's thread say something. */
  ping(): void;
}

interface Pulse {
  worker: Worker;
  /** How many more beats the thread may stay silent. */
  patience: number;
  fate?: string;
}

/** Silence is counted in beats, not in time, so a machine's sleep or a stalled leader adds only one. */
const SILENT_BEATS = 5;
const STARTING_BEATS = 30;

/** A piscina pool whose threads are shared by turns, watched by heartbeat and replaced when they die. */
export class Threads {
  readonly #seats = new Set<Seat>();
  readonly #pulses = new Map<number | undefined, Pulse>();
  #pool: Promise<{ pool: Piscina; seatKey: symbol }> | undefined;
  #heartbeat: NodeJS.Timeout | undefined;

  constructor(
    private readonly size: number,
    private readonly heartbeatMs: number,
    private readonly onReplaced: (reason: string) => void,
  ) {}

  start(): Promise<{ pool: Piscina; seatKey: symbol }> {
    this.#pool ??= this.#create();
    return this.#pool;
  }

  /** Rejects when the turn's thread dies. */
  async run(task: TurnTask, seat: Seat): Promise<TurnOutcome> {
    const { pool, seatKey } = await this.start();
    this.#seats.add(seat);
    this.#heartbeat ??= setInterval(() => this.#beat(pool), this.heartbeatMs).unref();
    try {
      const outcome = await pool.run({ ...task, [seatKey]: seat }, { transferList: [task.port] });
      this.heardFrom(seat);
      return outcome;
    } finally {
      this.#seats.delete(seat);
    }
  }

  heardFrom(seat: Seat): void {
    const pulse = this.#pulses.get(seat.thread);
    if (pulse) pulse.patience = SILENT_BEATS;
  }

  /** Ends the threads, and with them any turns. A later `run` starts new ones. */
  async stop(): Promise<void> {
    const starting = this.#pool;
    this.#pool = undefined;
    const pool = (await starting?.catch(() => undefined))?.pool;
    if (!pool) return;
    this.#stopHeartbeat();
    this.#pulses.clear();
    // Otherwise the late exit of a thread that had already failed would start another.
    pool.options.minThreads = 0;
    await pool.destroy();
  }

  async #create(): Promise<{ pool: Piscina; seatKey: symbol }> {
    const { Piscina, queueOptionsSymbol: seatKey } = await import("piscina");
    const pool = new Piscina({
      filename: createRequire(import.meta.url).resolve("#dist/turn-thread.js"),
      minThreads: this.size,
      maxThreads: this.size,
      concurrentTasksPerWorker: Number.MAX_SAFE_INTEGER,
      // A thread that sleeps in Atomics.wait would not hear its turns' ports.
      atomics: "disabled",
      recordTiming: false,
      // The host's own flags, such as loaders or --input-type, would slow or break the threads.
      execArgv: [],
      loadBalancer: (task, workers) => {
        const seat = Reflect.get(task, seatKey) as Seat;
        const wanted = workers.find(({ id }) => id === seat.wanted);
        const worker = wanted ?? workers.toSorted((a, b) => a.currentUsage - b.currentUsage)[0];
        seat.thread = worker?.id;
        return worker ?? null;
      },
    });
    const watchAll = (): void => {
      for (const worker of pool.threads) if (!this.#pulses.has(worker.threadId)) this.#watch(worker);
    };
    watchAll();
    // The pool repeats the error of an idle thread, which `#watch` has already heard.
    pool.on("workerCreate", watchAll).on("error", () => {});
    return { pool, seatKey };
  }

  #watch(worker: Worker): void {
    const id = worker.threadId;
    const pulse: Pulse = { worker, patience: STARTING_BEATS };
    this.#pulses.set(id, pulse);
    worker.on("error", (error) => {
      pulse.fate = `A worker thread threw: ${messageOf(error)}`;
    });
    worker.once("exit", (code) => {
      if (this.#pulses.delete(id)) this.onReplaced(pulse.fate ?? `A worker thread exited with code ${code}`);
    });
  }

  #beat(pool: Piscina): void {
    if (this.#seats.size === 0) this.#stopHeartbeat();
    // Piscina gives up on threads that die while starting, and would hold the queued turns for ever.
    else if (pool.threads.length === 0) void this.stop();
    for (const [thread, seat] of new Map([...this.#seats].map((seat) => [seat.thread, seat]))) {
      const pulse = this.#pulses.get(thread);
      if (!pulse) continue;
      if (pulse.patience-- > 0) seat.ping();
      else {
        pulse.fate = "A worker thread stopped answering";
        void pulse.worker.terminate();
      }
    }
  }

  #stopHeartbeat(): void {
    clearInterval(this.#heartbeat);
    this.#heartbeat = undefined;
  }
}
