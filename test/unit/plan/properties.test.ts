import { writeFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { TaskDraft } from "../../../src/core/task.js";
import { parsePlan, readPlan } from "../../../src/plan/read-plan.js";
import { planFile } from "./support.js";

/** Checks `property` on the reading of each generated text. */
function forPlans(arbitrary, toText, property, numRuns = 150) {
  const path = planFile("");
  const check = (value) => {
    writeFileSync(path, toText(value));
    return property(readPlan(path), value);
  };
  return fc.assert(fc.asyncProperty(arbitrary, check), { seed: 8, numRuns });
}

const id = fc.oneof(
  fc.stringMatching(/^[a-m0-9][a-z0-9._-]{0,5}[a-z0-9]$/),
  fc.constantFrom("1.10", "007", "1e3", "true"),
);
const drafts = (text) =>
  fc.array(
    fc.record(
      {
        id,
        subject: text,
        description: fc.array(text, { minLength: 1, maxLength: 3 }).map((lines) => lines.join("\n")),
        blockedBy: fc.uniqueArray(id, { minLength: 1, maxLength: 3 }),
        priority: fc.nat(4),
      },
      { requiredKeys: ["subject"], noNullPrototype: true },
    ),
    { minLength: 1, maxLength: 5 },
  );
const anyText = fc
  .oneof(fc.string({ unit: "grapheme" }), fc.string(), fc.constantFrom("- [ ] x", "a: b", "#1", "null"))
  .map((text) => text.trim())
  .filter(Boolean);
const prose = fc.stringMatching(/^[A-Za-zé]{1,8}( [a-z#*&"']{1,8}){0,3}$/);

function toChecklist(tasks) {
  const items = tasks.map(({ subject, description, ...fields }) => {
    const brackets = Object.entries(fields).map(([key, value]) => ` (${key}: ${value})`);
    return `- [ ] ${subject}${brackets.join("")}\n${description?.replace(/^/gm, "  ") ?? ""}`;
  });
  return items.join("\n");
}

test.each([
  ["JSON", anyText, JSON.stringify],
  ["YAML", anyText, stringify],
  ["Markdown", prose, toChecklist],
])("tasks written as %s read back the same", (_, text, write) =>
  forPlans(drafts(text), write, async (reading, tasks) => {
    expect((await reading).tasks).toEqual(tasks);
  }),
);

async function expectPlanOrRefusal(reading) {
  const outcome = await reading.catch((error) => error);
  if (outcome instanceof Error) expect(outcome).toMatchObject({ name: "CrewboardError", code: "plan_invalid" });
  else for (const task of outcome.tasks) TaskDraft.parse(task);
}

test("any text gives a plan or a refusal", () => {
  const pieces =
    '- [ ] |- [x] |T001 |[P] |\n|\n  |- |subject: |id: |tasks:|after: |(|)|[|]|{|}|,|"|```|# |&a |*a |<<: |? |!!set |!!binary |!!omap |!!pairs |!!timestamp |%YAML 1.1\n---\n|metadata: |a|1|\0';
  const text = fc.array(fc.constantFrom(...pieces.split("|")), { maxLength: 25, size: "max" });
  return forPlans(text, (parts) => parts.join(""), expectPlanOrRefusal, 1500);
});

test("any value gives a plan or a refusal", () => {
  const keys =
    "tasks id title subject status priority dependencies subtasks issue_type _type blocks metadata __proto__ toString";
  const key = fc.constantFrom(...keys.split(" "));
  const odd = fc.dictionary(key, fc.anything({ key, maxDepth: 2 }), { maxKeys: 2 });
  const task = fc
    .tuple(fc.constantFrom({}, { subject: "a" }, { id: 1, title: "a", details: "" }), odd)
    .map(([base, rest]) => ({ ...base, ...rest }));
  const list = fc.array(task, { maxLength: 2 });
  const value = fc.oneof(
    list,
    list.map((tasks) => ({ master: { tasks } })),
    fc.anything({ key }),
  );
  const check = (plan) => expectPlanOrRefusal(Promise.resolve(plan).then(parsePlan));
  return fc.assert(fc.asyncProperty(value, check), { seed: 8, numRuns: 2000 });
});

test("inferred links never close a cycle, and stated ones all stay", () => {
  // Each task may wait for one of a lower rank, wherever in the file that is.
  const steps = fc.array(
    fc.record({ rank: fc.nat(9), parallel: fc.boolean(), done: fc.boolean(), after: fc.nat(11) }),
    {
      minLength: 3,
      maxLength: 12,
    },
  );
  const statedOf = (all, { rank, after }) => (all[after]?.rank < rank ? [`T${100 + after}`] : []);
  const write = (all) =>
    all
      .map(
        (step, index) =>
          `- [${step.done ? "x" : " "}] T${100 + index} ${step.parallel ? "[P]" : ""} a, after ${statedOf(all, step)}`,
      )
      .join("\n");
  return forPlans(steps, write, async (reading, all) => {
    const { tasks } = await reading;
    const done = new Set();
    for (const [index, task] of tasks.entries()) {
      expect(task.blockedBy).toEqual(expect.arrayContaining(statedOf(all, all[index])));
      for (const other of tasks) if (other.blockedBy.every((blocker) => done.has(blocker))) done.add(other.id);
    }
    expect(done.size).toBe(all.length);
  });
});
