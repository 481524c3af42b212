import { expect, test } from "vitest";
import { toMermaid } from "../../../src/plan/mermaid.js";

test("draws each task with its status, and an arrow from each blocker that is shown", () => {
  const chart = toMermaid([
    { id: "end", subject: "Add the table", status: "completed", blockedBy: [] },
    { id: "api", subject: "Add the endpoint", status: "in_progress", blockedBy: ["end", "elsewhere"] },
  ]);
  expect(chart.split("\n").filter((line) => !line.includes("classDef"))).toEqual([
    "flowchart TD",
    '  t0["end<br>Add the table<br>completed"]:::completed',
    '  t1["api<br>Add the endpoint<br>in progress"]:::in_progress',
    "  t0 --> t1",
    "",
  ]);
});

test("a subject stays text", () => {
  const chart = toMermaid([{ id: "a", subject: '"] <b>`%%\u001b#1;\nclick t0', status: "pending", blockedBy: [] }]);
  expect(chart).toContain('t0["a<br>#34;#93; #60;b#62;#96;#37;#37; #35;1#59;<br>pending"]');
  expect(chart).not.toContain("click");
  expect(toMermaid([{ id: "a", subject: "direction LR", status: "pending", blockedBy: [] }])).toContain(
    "direction#32;LR",
  );
});
