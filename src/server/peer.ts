import { setImmediate } from "node:timers/promises";
import type { WebSocket } from "ws";
import type { ServerMessage } from "./protocol.js";

const UNSENT_BYTES = 256 * 1024;
const SENDS_BETWEEN_BREAKS = 200;

/** The sending side of one client's socket. */
export class Peer {
  readonly #socket: WebSocket;
  readonly #gone = new AbortController();
  #sent = 0;

  constructor(socket: WebSocket) {
    this.#socket = socket;
    socket.once("close", () => this.#gone.abort());
  }

  get gone(): AbortSignal {
    return this.#gone.signal;
  }

  /** Waits while the client is behind, so a sender that awaits this goes at the client's pace. */
  async send(message: ServerMessage): Promise<void> {
    // A failed write closes the socket, which `gone` reports.
    const written = new Promise((resolve) => this.#socket.send(JSON.stringify(message), resolve));
    if (this.#socket.bufferedAmount > UNSENT_BYTES) await written;
    // The team shares this thread, and must not wait for a long log to go out.
    else if (++this.#sent % SENDS_BETWEEN_BREAKS === 0) await setImmediate();
  }
}
