import { setTimeout } from "node:timers/promises";
import { LIMITS } from "../core/limits.js";
import type { Event, Session, Team, TeamView } from "../index.js";
import type { Peer } from "./peer.js";
import type { ServerMessageOf } from "./protocol.js";

const QUIET_POLL_MS = 1000;
const QUIET_POLL_SHARE = 0.05;

/** Sends one client each of a team's events once and in order, at the pace that it reads. */
export class Feed {
  readonly #team: Team;
  readonly #peer: Peer;
  #seq: number;

  constructor(team: Team, peer: Peer, after: number) {
    this.#team = team;
    this.#peer = peer;
    this.#seq = after;
  }

  /** From the leader in this process. Once `until` aborts, it sends what has happened so far and ends. */
  async fromSession(session: Session, until: AbortSignal): Promise<void> {
    do {
      const backlog = new Backlog(session, until);
      try {
        await this.#catchUp(session.view);
        for await (const event of backlog) await this.#send(event);
      } finally {
        backlog.end();
      }
    } while (!this.#peer.gone.aborted && (!until.aborted || this.#seq < session.view.seq));
  }

  /** From the log, which a leader in another process may be writing. */
  async fromLog(until: AbortSignal): Promise<void> {
    await this.#catchUp(await this.#team.view());
    await Promise.all([this.#followLog(until), this.#followUnlogged(until)]);
  }

  async #catchUp(view: TeamView): Promise<void> {
    const { seq } = view;
    const state = stateOf(view);
    for await (const event of this.#seq < seq ? this.#team.events({ after: this.#seq }) : []) {
      if (event.seq > seq || this.#peer.gone.aborted) break;
      await this.#send(event);
    }
    this.#seq = seq;
    await this.#peer.send(state);
  }

  async #followLog(until: AbortSignal): Promise<void> {
    for await (const event of this.#team.events({ after: this.#seq, follow: until })) await this.#send(event);
  }

  /** A leader that is killed logs nothing, and neither does a change to the board while there is none. */
  async #followUnlogged(until: AbortSignal): Promise<void> {
    let told = "";
    let pause = QUIET_POLL_MS;
    for (let seq = this.#seq; await sleep(pause, until); seq = this.#seq) {
      if (seq !== this.#seq) continue;
      const started = performance.now();
      const view = await this.#team.view();
      // Each look reads the whole log, so a long one is looked at less often.
      pause = Math.max(QUIET_POLL_MS, (performance.now() - started) / QUIET_POLL_SHARE);
      if (view.live || view.seq !== this.#seq) continue;
      const state = stateOf(view);
      const telling = JSON.stringify([view.seq, state]);
      if (telling !== told) await this.#peer.send(state);
      told = telling;
    }
  }

  #send(event: Event): Promise<void> {
    this.#seq = event.seq;
    return this.#peer.send({ type: "event", event });
  }
}

/** False when it was cut short. */
function sleep(ms: number, signal: AbortSignal): Promise<boolean> {
  return setTimeout(ms, true, { signal }).catch(() => false);
}

function stateOf(view: TeamView): ServerMessageOf<"state"> {
  return { type: "state", live: view.live, tasks: [...view.tasks.values()], requests: [...view.requests.values()] };
}

/** A session's events that wait for one client. It ends rather than grow past its bound: the log has the rest. */
class Backlog implements AsyncIterable<Event> {
  readonly #session: Session;
  readonly #until: AbortSignal;
  readonly #events: Event[] = [];
  #ended: boolean;
  #wake?: () => void;

  constructor(session: Session, until: AbortSignal) {
    this.#session = session.on("event", this.#add);
    this.#until = until;
    this.#ended = until.aborted;
    until.addEventListener("abort", this.end);
  }

  readonly #add = (event: Event): void => {
    if (this.#events.push(event) >= LIMITS.socketBacklog) this.end();
    this.#wake?.();
  };

  readonly end = (): void => {
    this.#session.off("event", this.#add);
    this.#until.removeEventListener("abort", this.end);
    this.#ended = true;
    this.#wake?.();
  };

  async *[Symbol.asyncIterator](): AsyncIterator<Event> {
    while (!this.#ended || this.#events.length > 0) {
      const event = this.#events.shift();
      if (event) yield event;
      else await new Promise<void>((resolve) => (this.#wake = resolve));
    }
  }
}
