import { setTimeout } from "node:timers/promises";
import type { Event } from "../index.js";
import { call, latch, type Script, type ScriptedRequest, type Step } from "../testing.js";
import { FEATURES, type Feature } from "./features.js";
import { SETTINGS, specOf } from "./sample.js";

/** Both edit the one line of the settings. The first lands while the second still works on the old line. */
const FIRST = "tax";
export const CONFLICTED = "shipping";

/** What the demo's model says, and the listener that tells it what has landed. */
export function demoScript(stepMs: number): { script: Script; observe(event: Event): void } {
  const secondStarted = latch();
  const firstLanded = latch();
  return {
    async script(request: ScriptedRequest): Promise<Step> {
      const feature = FEATURES.find(({ id }) => id === request.taskId);
      if (!feature) return "This model is scripted, and knows only the tasks of the demo's plan.";
      const steps = stepsFor(feature, request.text.slice(request.text.lastIndexOf("<assignment ")));
      if (feature.id === CONFLICTED) secondStarted.open();
      if (request.step === steps.length - 1) {
        if (feature.id === FIRST) await secondStarted.wait();
        if (feature.id === CONFLICTED) await firstLanded.wait();
      }
      // Uneven, so that the teammates do not move in step.
      const pause = stepMs * (0.8 + ((FEATURES.indexOf(feature) + request.step) % 4) * 0.3);
      await setTimeout(pause, undefined, { signal: request.signal });
      return steps[request.step] ?? "The script has no further step for this task.";
    },
    observe(event: Event): void {
      if (event.type === "task_changed" && event.task.id === FIRST && event.change === "completed") firstLanded.open();
    },
  };
}

function stepsFor(feature: Feature, assignment: string): Step[] {
  const { id, source, exports, does, assertions, setting, slip } = feature;
  const [module, spec] = [`src/${id}.js`, `spec/${id}.js`];
  const read = (file_path: string): Step => call("Read", { file_path });
  const write = (file_path: string, content: string): Step => call("Write", { file_path, content });
  const test = call("Bash", { command: `node --test ${spec}` });
  const submit = call("TaskUpdate", { taskId: id, status: "completed", summary: `${module} ${does}.` });

  if (assignment.includes('<setback kind="conflict"')) {
    const both = FEATURES.flatMap(({ setting }) => setting ?? []).join(", ");
    const content = `export const settings = { symbol: "$", ${both} };\n`;
    const resolve = ["Both keys belong in the settings.", call("Write", { file_path: SETTINGS, content })];
    return [read(SETTINGS), resolve, test, submit];
  }
  if (slip && assignment.includes('<setback kind="check"')) {
    const fix = call("Edit", { file_path: module, old_string: slip.wrong, new_string: slip.right });
    return [read(module), ["The check is right: I left fractions of a cent.", fix], test, submit];
  }
  const addSetting = call("Edit", { file_path: SETTINGS, old_string: " };", new_string: `, ${setting} };` });
  return [
    ...(setting ? [read(SETTINGS), addSetting] : []),
    write(module, `${slip ? source.replace(slip.right, slip.wrong) : source}\n`),
    write(spec, specOf(id, exports, does, assertions)),
    ...(slip ? [["This is too simple to need a test run.", submit]] : [test, submit]),
  ];
}
