import type { AgentInfo } from "../../src/core/agent-info.js";
import type { Event } from "../../src/core/events.js";

export interface Span {
  start: number;
  /** Absent while it lasts. */
  end?: number;
  tone: "working" | "waiting" | "checking" | "passed" | "failed";
  label: string;
  taskId?: string;
}

/** Who did what when, under the last leader that did anything. */
export class Timeline {
  readonly agents = new Map<string, Span[]>();
  /** Commands that overlap take a row each. */
  readonly commandRows: Span[][] = [];
  start = 0;
  #lastEnd = 0;
  #lastEventAt = 0;
  #stale = true;
  readonly #openAgents = new Map<string, Span>();
  readonly #openCommands = new Map<string, Span>();

  /** The right edge: now while anything runs, or else where the last thing ended. */
  end(now: number): number {
    return this.#openAgents.size + this.#openCommands.size > 0 ? now : this.#lastEnd;
  }

  apply(event: Event): void {
    // Before the clock moves: what a killed leader left open ended with its last event, not with the next start.
    if (event.type === "session_started") {
      this.endAll();
      this.#stale = true;
    }
    this.#lastEventAt = event.at;
    if (event.type === "session_closed") this.endAll();
    if (event.type === "agent_changed") this.#track(event.agent);
    if (event.type === "command_started") {
      const label = event.kind === "check" ? event.taskIds.join(", ") : event.kind;
      const span = this.#begin({ tone: "checking", label, taskId: event.taskIds[0] });
      const row = this.commandRows.find((spans) => spans.at(-1)?.end !== undefined);
      if (row) row.push(span);
      else this.commandRows.push([span]);
      this.#openCommands.set(event.id, span);
    }
    if (event.type === "command_finished") this.#finish(this.#openCommands, event.id, event.ok ? "passed" : "failed");
  }

  endAll(): void {
    for (const open of [this.#openAgents, this.#openCommands]) for (const key of open.keys()) this.#finish(open, key);
  }

  #track({ name, kind, state, taskId }: AgentInfo): void {
    const tone = state === "running" ? "working" : state === "waiting" ? "waiting" : undefined;
    const open = this.#openAgents.get(name);
    if (open?.tone === tone && open?.taskId === taskId) return;
    this.#finish(this.#openAgents, name);
    // Helpers come and go by the hundred, and are shown only while they live.
    if (state === "stopped" && (kind === "subagent" || kind === "worker")) this.agents.delete(name);
    if (!tone) return;
    const span = this.#begin({ tone, label: taskId ?? "", taskId });
    this.#openAgents.set(name, span);
    const spans = this.agents.get(name);
    if (spans) spans.push(span);
    else this.agents.set(name, [span]);
  }

  #begin(span: Omit<Span, "start">): Span {
    if (this.#stale) {
      this.agents.clear();
      this.commandRows.length = 0;
      this.start = this.#lastEventAt;
      this.#stale = false;
    }
    return { ...span, start: this.#lastEventAt };
  }

  #finish(open: Map<string, Span>, key: string, tone?: Span["tone"]): void {
    const span = open.get(key);
    if (!span) return;
    open.delete(key);
    this.#lastEnd = this.#lastEventAt;
    Object.assign(span, { end: this.#lastEnd, tone: tone ?? span.tone });
  }
}
