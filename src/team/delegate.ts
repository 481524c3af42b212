import { CrewboardError } from "../core/errors.js";
import { LEAD, newId, RUNTIME } from "../core/ids.js";
import { LIMITS } from "../core/limits.js";
import type { Letter, Result } from "../core/mail.js";
import { element, headline } from "../core/text.js";
import type { TurnOutcome } from "../core/turn.js";
import type { Budget } from "../model/budget.js";
import type { Agent, AgentSpec, Turn } from "../workers/agent.js";
import type { Duty, Profile } from "../workers/duty.js";
import type { TeamContext } from "./context.js";
import { identityOf } from "./envelopes.js";
import { Loan } from "./loan.js";
import { endingOf, setbackOf } from "./outcomes.js";

/** How many finished sub-agents can still be resumed. Older ones are forgotten. */
const FINISHED_KEPT = 200;

export interface Delegation {
  kind: "subagent" | "worker";
  name: string;
  parent: Agent;
  profile: Profile;
  /** What is asked, in a line. It labels the result. */
  label: string;
  prompt: string;
  /** The caller waits for the first answer, which is then not mailed. */
  awaited: boolean;
  /** A worktree of its own; without one it works where its parent does. */
  loan?: Loan | undefined;
  /** Without a loan, what it reads in place of its parent's folder. */
  room?: (() => Promise<string>) | undefined;
  plans?: boolean;
  budgets?: Budget[];
  restart?: AgentSpec["restart"];
}

export interface Answer {
  status: "completed" | "failed" | "interrupted";
  text: string;
  /** The ref that holds what it changed in a worktree of its own. */
  kept?: string | undefined;
}

/** An agent that does one job for another, and answers it. */
export class Delegate implements Duty {
  readonly agent: Agent;
  readonly profile: Profile;
  answer: Answer | undefined;
  readonly #loan: Loan | undefined;
  #working = new AbortController();
  /** What the lead reads in place of a result, should the run end first. */
  #lossNotice: Letter | undefined;

  constructor(
    private readonly team: TeamContext,
    private readonly job: Delegation,
  ) {
    const { name, kind, parent, awaited, restart = {} } = job;
    this.profile = job.profile;
    this.#loan = job.loan ?? (parent.duty instanceof Delegate ? parent.duty.#loan : undefined);
    this.agent = team.supervisor.spawn({ name, kind, parent, duty: this, restart }, { awaited });
    this.agent.asked = { text: job.label, turn: parent.turn?.id ?? "" };
    const finished = team.supervisor.agents.filter((agent) => agent.finished && agent.children.size === 0);
    for (const old of finished.slice(0, -FINISHED_KEPT)) void team.supervisor.stop(old);
  }

  /** Nobody gets more than the agent that started it has. The lead has no approval to pass on but its own. */
  get planning(): boolean {
    const { parent, plans = false } = this.job;
    return plans || (parent.kind === "lead" ? this.team.policy.planApproval === "human" : parent.duty.planning);
  }

  get taskId(): string | undefined {
    return this.job.parent.duty.taskId;
  }

  get budgets(): Budget[] {
    return [...this.job.parent.duty.budgets, ...(this.job.budgets ?? [])];
  }

  get lifetime(): AbortSignal {
    return this.#working.signal;
  }

  workplace(): Promise<string> {
    return this.#loan?.enter(this) ?? this.job.room?.() ?? this.job.parent.duty.workplace();
  }

  briefing(): string {
    const mode = this.planning ? [element("mode", {}, "You are in plan mode, and can only read.")] : [];
    return [identityOf(this.agent), element("job", { from: this.job.parent.name }, this.job.prompt), ...mode].join(
      "\n",
    );
  }

  /** Gives it a turn on `text`, which at the start is its job. */
  async ask(text = this.briefing()): Promise<Answer> {
    this.answer = undefined;
    // A worktree that it shares must not go while it queues for a slot.
    if (!this.job.loan) this.#loan?.enter(this).catch(() => {});
    const outcome = await this.team.supervisor.order(this.agent, () => [{ text }]);
    return this.answer ?? answerOf(outcome);
  }

  /** Starts its job with nobody waiting. The answer goes by mail. */
  async start(): Promise<void> {
    const text = `${this.agent.path} was stopped before it answered: ${headline(this.job.label, 200)}`;
    this.#lossNotice = { id: newId("result"), kind: "message", from: RUNTIME, to: LEAD, text, wake: false };
    const stored = this.team.mailboxes.leaveBehind(this.#lossNotice);
    void this.ask();
    await stored;
  }

  async afterTurn(outcome: TurnOutcome, turn: Turn): Promise<void> {
    const ending = endingOf(outcome);
    if (ending) this.team.pulse.windDown(ending);
    this.answer = { ...answerOf(outcome), kept: await this.#rest() };
    const { status } = this.answer;
    const awaited = this.job.kind === "worker" || (turn.order && this.job.awaited);
    const lossNotice = this.#lossNotice;
    this.#lossNotice = undefined;
    const unanswered = status === "interrupted" || this.agent.stopping;
    if (lossNotice && unanswered && (ending || this.team.supervisor.suspended)) this.team.mailboxes.post(lossNotice);
    if (unanswered || awaited) return;
    const { name: from, path, asked } = this.agent;
    const result = { from, path, status, text: textOf(this.answer), answers: asked.text, turn: asked.turn };
    await sendResult(this.team, this.job.parent, result, lossNotice?.id);
  }

  async afterStop(): Promise<void> {
    await this.#rest();
  }

  async #rest(): Promise<string | undefined> {
    this.#working.abort();
    this.#working = new AbortController();
    const kept = await this.#loan?.leave(this, { keep: this.profile.writes });
    if (kept)
      this.team.emit({ type: "notice", level: "info", text: `The work of ${this.agent.name} is kept at ${kept}.` });
    return kept;
  }
}

/** A delegate that can write must not do so in the lead's view of the branch. */
export function loanFor(
  team: TeamContext,
  name: string,
  parent: Agent,
  profile: Profile,
  asked: boolean,
  at?: string,
): Loan | undefined {
  const needed = asked || (parent.kind === "lead" && profile.writes);
  if (needed && team.workshop.git) return new Loan(team.workshop, name, undefined, at);
  if (!asked) return undefined;
  throw new CrewboardError("invalid_input", 'This session has isolation "none", so there are no worktrees to give.');
}

/** Mails a result to the agent that asked or, if that one has gone, to the lead. */
export function sendResult(
  team: TeamContext,
  parent: Agent,
  result: Omit<Result, "id" | "kind" | "to">,
  id = newId("result"),
): Promise<void> {
  const to = parent.stopping || parent.finished ? LEAD : parent.name;
  return team.mailboxes.send({
    ...result,
    id,
    kind: "result",
    to,
    answers: headline(result.answers, 200),
  });
}

export function textOf({ text, kept }: Answer): string {
  const shown = text.length > LIMITS.messageBytes ? `${text.slice(0, LIMITS.messageBytes)}\n[Cut here.]` : text;
  return kept ? `${shown}\n\nIts changes have not landed. They are kept at the git ref ${kept}.` : shown;
}

function answerOf(outcome: TurnOutcome): Answer {
  if (outcome.kind === "interrupted") return { status: "interrupted", text: "It was interrupted." };
  const ending = endingOf(outcome);
  if (ending) return { status: "interrupted", text: `The run is stopping. ${ending.reason}` };
  const setback = setbackOf(outcome);
  if (setback) return { status: "failed", text: setback.detail };
  return { status: "completed", text: outcome.kind === "finished" ? outcome.text : "" };
}
