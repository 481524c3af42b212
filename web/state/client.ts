import type { Command } from "../../src/core/commands.js";
import { messageOf } from "../../src/core/errors.js";
import { TeamView } from "../../src/core/view.js";
import { type ClientMessage, type MessageId, ServerMessage, type ServerMessageOf } from "../../src/server/protocol.js";
import { History } from "./history.js";

const RECONNECT_MS = 1000;
const GOING_AWAY = 1001;

type Reply = ServerMessageOf<"reply">;
type Entry = ServerMessageOf<"entry">;

interface Waiting {
  resolve(reply: Reply): void;
  reject(error: Error): void;
  onEntry?(entry: Entry): void;
}

/** The page's end of the socket, and what the events from it add up to. */
export class Client {
  readonly view = new TeamView();
  readonly history = new History();
  team = "";
  /** `open` once it has caught up. A `lost` link is tried again; an `ended` one was closed by the server for good. */
  link: "connecting" | "open" | "lost" | "ended" = "connecting";
  /** Why the last command failed. */
  failure?: string;
  onChange?: () => void;
  readonly #url: URL;
  readonly #waiting = new Map<MessageId, Waiting>();
  #socket: WebSocket;
  #lastId = 0;

  constructor(pageUrl: string) {
    this.#url = new URL(pageUrl.replace(/^http/, "ws"));
    this.#url.hash = "";
    this.#socket = this.#connect();
  }

  /** A leader is running, and this page can reach it. */
  get live(): boolean {
    return this.link === "open" && this.view.live;
  }

  /** Clocks stand still when nothing can be seen to run. */
  get now(): number {
    return this.live ? Math.max(Date.now(), this.view.lastEventAt) : this.view.lastEventAt;
  }

  /** Whether the command was accepted. */
  async command(command: Command): Promise<boolean> {
    this.showFailure(undefined);
    try {
      await this.#ask({ type: "command", id: ++this.#lastId, command });
      return true;
    } catch (error) {
      this.showFailure(messageOf(error));
      return false;
    }
  }

  showFailure(failure: string | undefined): void {
    this.failure = failure;
    this.onChange?.();
  }

  async diff(taskId: string): Promise<string> {
    return (await this.#ask({ type: "diff", id: ++this.#lastId, taskId })).diff ?? "";
  }

  async followTranscript(agent: string, until: AbortSignal, onEntry: (entry: Entry) => void): Promise<void> {
    const id = ++this.#lastId;
    until.addEventListener("abort", () => this.#send({ type: "cancel", id: ++this.#lastId, target: id }));
    await this.#ask({ type: "transcript", id, agent, follow: true }, onEntry);
  }

  #ask(message: ClientMessage, onEntry?: Waiting["onEntry"]): Promise<Reply> {
    return new Promise((resolve, reject) => {
      if (this.#send(message)) this.#waiting.set(message.id, { resolve, reject, onEntry });
      else reject(new Error("The page is not connected. `crewboard serve` opens the team again."));
    });
  }

  #send(message: ClientMessage): boolean {
    const open = this.#socket.readyState === WebSocket.OPEN;
    if (open) this.#socket.send(JSON.stringify(message));
    return open;
  }

  #connect(): WebSocket {
    this.#url.searchParams.set("after", String(this.view.seq));
    const socket = new WebSocket(this.#url);
    socket.onmessage = ({ data }) => {
      this.#receive(ServerMessage.parse(JSON.parse(data)));
      if (this.link === "open") this.onChange?.();
    };
    socket.onclose = ({ code }) => {
      for (const { reject } of this.#waiting.values()) reject(new Error("The connection closed before the answer."));
      this.#waiting.clear();
      this.link = code === GOING_AWAY ? "ended" : "lost";
      if (this.link === "lost") setTimeout(() => (this.#socket = this.#connect()), RECONNECT_MS);
      this.onChange?.();
    };
    return socket;
  }

  #receive(message: ServerMessage): void {
    switch (message.type) {
      case "hello":
        this.team = message.team;
        break;
      case "event":
        this.view.apply(message.event);
        this.history.apply(message.event);
        break;
      case "state":
        this.#adopt(message);
        break;
      case "entry":
        this.#waiting.get(message.id)?.onEntry?.(message);
        break;
      case "reply":
        this.#take(message.id)?.resolve(message);
        break;
      case "error":
        if (message.id === undefined) this.showFailure(message.message);
        else this.#take(message.id)?.reject(new Error(message.message));
        break;
    }
  }

  #take(id: MessageId): Waiting | undefined {
    const waiting = this.#waiting.get(id);
    this.#waiting.delete(id);
    return waiting;
  }

  #adopt({ live, tasks, requests }: ServerMessageOf<"state">): void {
    const { view } = this;
    this.link = "open";
    if (!live) {
      view.goQuiet();
      this.history.timeline.endAll();
    }
    view.setTasks(tasks);
    view.requests.clear();
    for (const request of requests) view.requests.set(request.id, request);
  }
}
