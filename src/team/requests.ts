import * as z from "zod";
import { CrewboardError, messageOf } from "../core/errors.js";
import { newId, RUNTIME, USER } from "../core/ids.js";
import { Decision, type Request } from "../core/request.js";
import { listOf } from "../core/text.js";
import type { Agent } from "../workers/agent.js";
import type { TeamContext } from "./context.js";

/** A host's way to decide what would go to a person. Returning nothing leaves the request open for one. */
export type Approver = (
  request: Request,
  signal: AbortSignal,
) => Decision | boolean | undefined | Promise<Decision | boolean | undefined>;

const Verdict = z.union([Decision, z.boolean().transform((approve): Decision => ({ approve })), z.undefined()]);

const WITHDRAWN: Decision = { approve: false, feedback: "The request was withdrawn: its agent was interrupted." };
const LEFT_STANDING: Decision = { approve: false, feedback: "No decision yet. It will reach you as a message." };

interface Open {
  request: Request;
  closed: AbortController;
  reminded: boolean;
  /** Absent once the call that asked has ended. The decision then goes by mail. */
  settle?: (decision: Decision) => void;
}

type Needs = Pick<TeamContext, "supervisor" | "mailboxes" | "roster" | "policy" | "pulse" | "emit">;

/** Open requests. Only a call that names a live id, made by its decider, settles one; no text does. */
export class Requests {
  readonly #open = new Map<string, Open>();

  constructor(
    private readonly team: Needs,
    private readonly approver?: Approver,
  ) {}

  get all(): Request[] {
    return [...this.#open.values()].map(({ request }) => request);
  }

  get forPerson(): Request[] {
    return this.all.filter(({ decider }) => decider === USER);
  }

  /** Asks in the agent's name and waits, with its slot given up. An interrupt withdraws the request. */
  async ask(agent: Agent, fields: Omit<Request, "id" | "agent" | "taskId">): Promise<Decision> {
    const request: Request = { ...fields, id: newId(fields.kind), agent: agent.name, taskId: agent.duty.taskId };
    const signal = agent.turn?.signal ?? AbortSignal.abort();
    // A permission is about one call, and a lead can be asked again. A person may answer tomorrow.
    const stands = request.decider === USER && request.kind !== "permission" && agent.depth <= 1;
    if (stands) {
      this.team.roster.requests.set(request.id, { request });
      await this.team.roster.save();
    }
    const open: Open = { request, closed: new AbortController(), reminded: false };
    const decided = new Promise<Decision>((settle) => (open.settle = settle));
    const onAbort = (): void => {
      if (stands && this.team.supervisor.suspended) open.settle?.(LEFT_STANDING);
      else this.#close(open, WITHDRAWN);
      open.settle = undefined;
    };
    this.#publish(open);
    if (signal.aborted) onAbort();
    else signal.addEventListener("abort", onAbort, { signal: open.closed.signal });
    return this.team.supervisor.whileWaiting(agent, decided);
  }

  /** Undefined when there is nobody to ask. */
  async askPermission(agent: Agent, tool: string, input: unknown, text: string): Promise<Decision | undefined> {
    if (!this.approver && !this.team.policy.attended) return undefined;
    return this.ask(agent, { kind: "permission", decider: USER, text, tool, input });
  }

  async decide(id: string, decider: string, decision: Decision): Promise<Request> {
    const open = this.#open.get(id);
    if (open?.request.decider !== decider) throw unknownRequest(id, this.all, decider);
    const { request, settle } = open;
    const member = this.team.roster.members.get(request.agent);
    if (request.kind === "plan" && decision.approve) {
      member?.approvals.push({ taskId: request.taskId, plan: request.text });
    }
    // The mail is written before the request leaves the roster, so that a crash cannot lose the answer.
    const mailed = settle ? undefined : this.#mailDecision(request, decision);
    this.#close(open, decision);
    await Promise.all([mailed, request.kind === "plan" && this.team.roster.save()]);
    return request;
  }

  /** Called when an agent's turn has ended: what it left unanswered gets one reminder, then the safe answer. */
  chase(decider: string): void {
    const unread = new Set(this.team.mailboxes.unread(decider).map(({ id }) => id));
    for (const open of this.#open.values()) {
      const { request } = open;
      if (request.decider !== decider || unread.has(request.id) || unread.has(`${request.id}-again`)) continue;
      if (open.reminded) {
        this.#close(open, { approve: request.kind === "shutdown", feedback: `${decider} did not answer.` });
      } else {
        open.reminded = true;
        this.#mailRequest(request, `${request.id}-again`, `Still unanswered; call Respond now.\n\n${request.text}`);
      }
    }
  }

  withdraw(which: (request: Request) => boolean, decision = WITHDRAWN): void {
    for (const open of this.#open.values()) if (which(open.request)) this.#close(open, decision);
  }

  /** Opens again what the last run left for a person, and passes on what they have decided since. */
  async restore(): Promise<void> {
    for (const { request, decision } of this.team.roster.requests.values()) {
      const agent = this.team.supervisor.find(request.agent);
      const open: Open = { request, closed: new AbortController(), reminded: false };
      if (!agent || agent.duty.taskId !== request.taskId) this.team.roster.requests.delete(request.id);
      else if (!decision) this.#publish(open);
      else {
        this.#open.set(request.id, open);
        await this.decide(request.id, USER, decision);
      }
    }
  }

  #publish(open: Open): void {
    const { request } = open;
    this.#open.set(request.id, open);
    this.team.emit({ type: "request_opened", request });
    if (open.closed.signal.aborted) return;
    if (request.decider !== USER) this.#mailRequest(request, request.id, request.text);
    else if (this.approver) this.team.pulse.track(this.#consult(this.approver, open));
  }

  async #consult(approver: Approver, { request, closed }: Open): Promise<void> {
    const asked = (async () => Verdict.parse(await approver(request, closed.signal)))().catch(
      (error): Decision => ({ approve: false, feedback: `The approver failed: ${messageOf(error)}` }),
    );
    const overtaken = new Promise<undefined>((resolve) =>
      closed.signal.addEventListener("abort", () => resolve(undefined)),
    );
    const decision = await Promise.race([asked, overtaken]);
    if (closed.signal.aborted) return;
    if (decision) await this.decide(request.id, USER, decision);
    else if (request.kind === "permission" && !this.team.policy.attended) {
      await this.decide(request.id, USER, { approve: false, feedback: "Nobody is there to allow it." });
    }
  }

  #close({ request, closed, settle }: Open, decision: Decision): void {
    if (!this.#open.delete(request.id)) return;
    closed.abort();
    this.team.mailboxes.take(request.decider, (mail) => mail.kind === "request" && mail.requestId === request.id);
    if (this.team.roster.requests.delete(request.id)) this.team.pulse.track(this.team.roster.save());
    this.team.emit({ type: "request_closed", id: request.id, decision });
    settle?.(decision);
  }

  #mailRequest({ id: requestId, kind, agent, decider, taskId }: Request, id: string, text: string): void {
    const about = taskId && kind === "plan" ? `For task ${taskId}:\n${text}` : text;
    this.team.mailboxes.post({ id, kind: "request", about: kind, requestId, from: agent, to: decider, text: about });
  }

  #mailDecision(request: Request, decision: Decision): Promise<void> {
    const text = describeDecision(request.kind, decision);
    const id = `${request.id}-decided`;
    return this.team.mailboxes.send({ id, kind: "message", from: RUNTIME, to: request.agent, text, wake: true });
  }
}

export function unknownRequest(id: string, open: Request[], decider: string): CrewboardError {
  const valid = listOf(open.filter((request) => request.decider === decider).map((request) => request.id));
  return new CrewboardError("request_unknown", `No request "${id}" is waiting for you. Waiting: ${valid}.`);
}

/** A decision on a plan or a question, in words for the agent that asked. */
export function describeDecision(kind: Request["kind"], decision: Decision): string {
  const { approve, feedback = "" } = decision;
  if (decision === LEFT_STANDING || decision === WITHDRAWN) return feedback;
  if (kind === "question")
    return `${approve ? "The user answers:" : "The user declined to answer."} ${feedback}`.trim();
  const verdict = approve
    ? "Your plan is approved, for this task. Carry it out."
    : "Your plan is rejected, and you are still in plan mode. Revise it and call ExitPlanMode again.";
  return feedback ? `${verdict}\nFeedback: ${feedback}` : verdict;
}
