import { existsSync, readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { readTranscript } from "../agent/transcript.js";
import { type Board, openBoard } from "../board/board.js";
import { Command } from "../core/commands.js";
import { CrewboardError, hasCode } from "../core/errors.js";
import { Event } from "../core/events.js";
import { checkMessageSize } from "../core/mail.js";
import { parse } from "../core/parse.js";
import type { Report } from "../core/report.js";
import { listOf } from "../core/text.js";
import type { TeamView } from "../core/view.js";
import { readLog } from "../system/append-log.js";
import { TeamBranch } from "../worktree/team-branch.js";
import type { Cleaned, Finished, FinishOptions, Team, TranscriptEntry } from "./api.js";
import { sendCommand } from "./control.js";
import { replay } from "./journal.js";
import { liveLeader, takeLeadership } from "./leadership.js";
import { leaveForNextRun } from "./next-run.js";
import type { SessionOptions } from "./options.js";
import type { Place } from "./place.js";
import { reportOf } from "./report.js";

/** Somebody is watching, so a log that is followed is read about as often as a screen is drawn. */
const FOLLOW_MS = 100;
const HANDOVER_TRIES = 300;

/** Holds nothing open between calls, and reads the files afresh for each. */
export class StoredTeam implements Team {
  readonly name: string;
  readonly folder: string;
  readonly #place: Place;
  readonly #options: SessionOptions;

  constructor(place: Place, options: SessionOptions) {
    this.#place = place;
    this.#options = options;
    this.name = place.team;
    this.folder = place.folder;
  }

  async view(): Promise<TeamView> {
    const view = replay(this.#place.path("events.jsonl"));
    if (!liveLeader(this.#place)) view.goQuiet();
    view.tasks.clear();
    for (const task of await this.#withBoard((board) => board.list())) view.tasks.set(task.id, task);
    return view;
  }

  async report(): Promise<Report> {
    const view = await this.view();
    const report = await reportOf(this.name, view, this.#branch);
    if (view.live || report.tasks.length === 0) return report;
    // People work the board between runs too, so the last run's verdict may no longer hold.
    const done = report.tasks.every(({ status }) => status === "completed" || status === "cancelled");
    if (done ? view.ending : report.outcome !== "done") return report;
    return { ...report, outcome: done ? "done" : "unfinished" };
  }

  async *events({ after = 0, follow }: { after?: number; follow?: AbortSignal } = {}): AsyncIterable<Event> {
    const cursor = { offset: 0 };
    for await (const event of following(() => readLog(this.#place.path("events.jsonl"), Event, cursor), follow)) {
      if (event.seq > after) yield event;
    }
  }

  async *transcript(agent: string, { follow }: { follow?: AbortSignal } = {}): AsyncIterable<TranscriptEntry> {
    const folder = this.#place.path("transcripts");
    const written = existsSync(folder) ? readdirSync(folder) : [];
    const known = written.includes(agent) ? written : [...new Set([...(await this.view()).agents.keys(), ...written])];
    if (!known.includes(agent)) {
      throw new CrewboardError("agent_unknown", `There is no agent named "${agent}". Valid: ${listOf(known)}.`);
    }
    const cursor = { segment: 0, offset: 0 };
    yield* following(() => readTranscript(this.#place.transcriptOf(agent), cursor), follow);
  }

  async diff(taskId: string): Promise<string> {
    const { commit, work } = await this.#withBoard((board) => board.get(taskId));
    const shown = commit ?? work;
    return (shown && (await this.#branch?.diff(shown, { landed: shown === commit }))) || "";
  }

  async command(command: Command): Promise<void> {
    const checked = parse(Command, command, "Bad command");
    if ("text" in checked) checkMessageSize(checked.text);
    for (let tries = 1; ; tries++) {
      const control = liveLeader(this.#place)?.control;
      try {
        return await (control ? sendCommand(control, checked) : leaveForNextRun(this.#place, checked));
      } catch (error) {
        // A leader was just coming or going, and nothing has been done.
        if (!hasCode(error, "team_busy", "session_closed") || tries === HANDOVER_TRIES) throw error;
        await sleep(FOLLOW_MS);
      }
    }
  }

  async finish(taskId: string, options: FinishOptions): Promise<Finished> {
    const { finishTask } = await import("./finish-task.js");
    return this.#withBoard((board) => finishTask(this.#place, this.#options, board, taskId, options));
  }

  async clean(): Promise<Cleaned> {
    const branch = this.#branch;
    if (!branch || !existsSync(this.folder)) return { removed: [], kept: [] };
    const { WorktreePool } = await import("../worktree/pool.js");
    // While this process leads, no agent can be at work in a worktree.
    const { resign } = await takeLeadership(this.#place);
    const pool = new WorktreePool(branch, { env: this.#options.env ?? process.env });
    return branch
      .clearLocks()
      .then(() => pool.clean())
      .finally(resign);
  }

  get #branch(): TeamBranch | undefined {
    const { repository } = this.#place;
    return repository && new TeamBranch(repository, this.name);
  }

  async #withBoard<T>(use: (board: Board) => Promise<T>): Promise<T> {
    const board = await openBoard(this.#place.path("board.json"));
    return use(board).finally(() => board.close());
  }
}

async function* following<Entry>(
  readMore: () => Iterable<Entry>,
  follow: AbortSignal | undefined,
): AsyncIterable<Entry> {
  yield* readMore();
  while (follow && !follow.aborted) {
    await sleep(FOLLOW_MS, undefined, { signal: follow }).catch(() => {});
    yield* readMore();
  }
}
