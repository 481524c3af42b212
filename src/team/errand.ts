import * as z from "zod";
import { LEAD, newId } from "../core/ids.js";
import { element } from "../core/text.js";
import { defineTool, type Tool } from "../core/tool.js";
import type { TurnOutcome } from "../core/turn.js";
import type { Budget } from "../model/budget.js";
import type { TeamContext } from "./context.js";
import { Delegate, loanFor } from "./delegate.js";
import type { Loan } from "./loan.js";

const ANSWER_TOOL = "StructuredOutput";

export interface Errand {
  label: string;
  prompt: string;
  role: string;
  model?: string | undefined;
  /** The answer must fit this. Without it, the answer is the agent's final text. */
  schema?: z.ZodType | undefined;
  /** It may write, in a worktree of its own. Otherwise it only reads. */
  isolated?: boolean | undefined;
  /** What it reads in place of the team's branch. */
  loan?: Loan;
  /** A commit to start from in place of the team's branch, and a folder that shows it to those who only read. */
  base?: { commit: string; room(): Promise<string> } | undefined;
  budgets: Budget[];
  signal: AbortSignal;
  onStart?(name: string): void;
}

export type ErrandResult = ({ value: unknown } | { failure: string; interrupted: boolean; outcome?: TurnOutcome }) & {
  kept?: string | undefined;
};

/** Runs one supervised agent for code rather than for another agent: a workflow's call, or a review. */
export async function runErrand(team: TeamContext, errand: Errand): Promise<ErrandResult> {
  const { supervisor, profiles } = team;
  const { label, prompt, role, model, schema, isolated = false, budgets, signal } = errand;
  const given: { value: unknown }[] = [];
  const base = await profiles.make({ kind: "worker", role, model, readOnly: !isolated });
  const profile = schema
    ? { ...base, tools: [...base.tools, answerTool(schema, (value) => given.push({ value }))] }
    : base;
  if (signal.aborted) return { failure: "It was stopped.", interrupted: true };

  const name = newId("worker");
  const parent = supervisor.get(LEAD);
  const loan = errand.loan ?? loanFor(team, name, parent, profile, isolated, errand.base?.commit);
  const worker = new Delegate(team, {
    kind: "worker",
    name,
    parent,
    profile,
    label,
    prompt,
    awaited: true,
    loan,
    room: errand.base?.room,
    budgets,
  });
  const stop = (): Promise<void> => supervisor.stop(worker.agent);
  signal.addEventListener("abort", stop);
  try {
    errand.onStart?.(name);
    let answer = await worker.ask();
    if (schema && answer.status === "completed" && given.length === 0) {
      answer = await worker.ask(element("notice", { type: "reminder" }, `Give your answer by calling ${ANSWER_TOOL}.`));
    }
    const { status, text, kept } = answer;
    if (status !== "completed") {
      return { failure: text, interrupted: status === "interrupted", outcome: worker.agent.lastOutcome, kept };
    }
    if (!schema) return { value: text, kept };
    return given[0]
      ? { ...given[0], kept }
      : { failure: "It gave no answer that fits the schema.", interrupted: false, kept };
  } finally {
    signal.removeEventListener("abort", stop);
    await stop();
  }
}

function answerTool(schema: z.ZodType, onValue: (value: unknown) => void): Tool {
  // A tool's arguments are an object, so an answer of any other shape goes inside one.
  const wrapped = !(schema instanceof z.ZodObject);
  return defineTool<unknown>({
    name: ANSWER_TOOL,
    description:
      "Gives your answer and ends your turn. Call it once, when your work is done; a plain reply is not read.",
    input: wrapped ? z.object({ value: schema }) : schema,
    readOnly: true,
    run(input) {
      onValue(wrapped ? (input as { value: unknown }).value : input);
      return { text: "Received.", endsTurn: true };
    },
  });
}
