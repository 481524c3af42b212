import { randomUUID } from "node:crypto";
import { call, type ScriptedCall } from "../../src/testing.js";
import { BROKEN, LIST, listOf, type Scenario, traitsIn } from "./scenario.js";

/*
 * The model. Like a real one it knows only what it is sent, and does not repeat a step that its history shows as done.
 * So a run that loses a file, an approval or a part of a transcript ends with the wrong tree, or does not end.
 */

/** A piece of input, or a call with its result. */
export interface Line {
  text: string;
  call?: { name: string; input: Record<string, string> };
}

export type Reply = string | ScriptedCall[];

const CUT_OFF = /^(This call|Interrupted)/;

export function replyTo(history: Line[], tools: string[], scenario: Scenario): Reply {
  if (tools.includes("StructuredOutput")) return [call("StructuredOutput", { approve: true })];
  const done = history.filter(({ call, text }) => !call || !CUT_OFF.test(text));
  return tools.includes("TeamCreate") ? lead(done, scenario) : teammate(done);
}

function lead(history: Line[], { fromGoal, tasks }: Scenario): Reply {
  if (fromGoal && !history.some(({ call }) => call?.name === "TaskCreate")) return [call("TaskCreate", { tasks })];
  const answered = new Set(history.map(({ call }) => call?.input.request_id));
  const asked = new Set(history.flatMap(({ text }) => /request_id="([^"]+)"/.exec(text)?.[1] ?? []));
  const open = [...asked].filter((id) => !answered.has(id));
  return open.length > 0 ? open.map((request_id) => call("Respond", { request_id, approve: true })) : "Noted.";
}

function teammate(history: Line[]): Reply {
  const start = history.findLastIndex(({ text }) => text.includes("<assignment "));
  const lines = history.slice(start);
  const assignment = history[start]?.text ?? "";
  const id = /task_id="([^"]+)"/.exec(assignment)?.[1];
  const heard = (pattern: RegExp): boolean => lines.some(({ text }) => pattern.test(text));
  const called = (name: string): boolean => lines.some(({ call }) => call?.name === name);
  if (!id || heard(/is handed in|is not yours/)) return "Noted.";

  if (assignment.includes("<mode>") && !heard(/plan is approved, for|not in plan mode/)) {
    return [call("ExitPlanMode", { plan: `Write ${id}.txt` })];
  }
  const traits = traitsIn(assignment);
  if (!assignment.includes("<setback")) {
    if (traits.includes("question") && !heard(/The user answers/)) return [call("AskUser", { question: `${id}?` })];
    if (traits.includes("server") && !called("Bash")) {
      return [call("Bash", { command: "sleep 3600", run_in_background: true })];
    }
    if (traits.includes("mail") && !called("SendMessage")) {
      return [call("SendMessage", { to: "lead", message: `word-${randomUUID()}` })];
    }
  }

  const mended = !traits.includes("red") || !assignment.includes('attempt="1 of');
  const contents = new Map([[`${id}.txt`, (_: string): string => `${mended ? id : BROKEN}\n`]]);
  if (traits.includes("shared")) contents.set(LIST, (old) => listOf([id, ...(old.match(/task-\d+/g) ?? [])]));
  const steps = [...contents].flatMap(([file_path, change]) => {
    const last = lines.findLast(({ call }) => call?.input.file_path === file_path);
    if (last?.call?.name === "Read") return [call("Write", { file_path, content: change(last.text) })];
    return last && !last.text.includes("file_stale") ? [] : [call("Read", { file_path })];
  });
  return steps.length > 0 ? steps : [call("TaskUpdate", { taskId: id, status: "completed", summary: "Written." })];
}
