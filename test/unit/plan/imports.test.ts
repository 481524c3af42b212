import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { readPlan } from "../../../src/plan/read-plan.js";
import { folderWith, linksOf, read, refusal } from "./support.js";

const statusesOf = ({ tasks }) => tasks.map(({ status }) => status);

describe("Task Master", () => {
  const task = (id, rest) => ({ id, title: `Task ${id}`, details: "", status: "pending", dependencies: [], ...rest });

  test("keeps tasks and puts subtasks in their descriptions, tagged or not", async () => {
    const subtasks = [
      task(1, { status: "done", details: "old" }),
      task(2, { dependencies: [1], details: "Index it" }),
      task(2),
    ];
    const tasks = [
      task(1, { status: "done", priority: "high" }),
      task("2", { status: "in-progress", dependencies: [1, 77], testStrategy: "Run it", subtasks }),
      task(3, { status: "deferred", priority: "low", dependencies: ["2.2"] }),
    ];
    for (const value of [{ tasks }, { master: { tasks, metadata: {} } }]) {
      const plan = await read(JSON.stringify(value, null, 2));
      expect(plan.format).toBe("task-master");
      expect(linksOf(plan)).toEqual({ 1: "", 2: "1", 3: "2" });
      expect(statusesOf(plan)).toEqual(["completed", "pending", "cancelled"]);
      expect(plan.tasks.map(({ priority }) => priority)).toEqual([1, undefined, 3]);
      expect(plan.tasks[1].description).toMatch(
        /Run it.*\[x\] 2\.1 Task 1 \(done\)\n- \[ \] 2\.2 Task 2 \(after 2\.1\).*Index it/s,
      );
      expect(plan.notes.join("\n")).toMatch(/pending: 2\n.*cancelled: 3\n.*2 after 77\n.*3 subtasks/);
    }
  });

  test("a subtask's link binds its task, unless that closes a cycle", async () => {
    const waitsFor = (id) => ({ subtasks: [task(1, { dependencies: [id] })] });
    const tasks = [task(1, waitsFor("2.1")), task(2), task(3, waitsFor("4.1")), task(4, { dependencies: [3] })];
    const plan = await read(JSON.stringify({ tasks }));
    expect(linksOf(plan)).toEqual({ 1: "2", 2: "", 3: "", 4: "3" });
    expect(plan.notes).toContain("Left out inferred links that go against stated ones: 3 after 4");
  });

  test("reads the selected tag", async () => {
    const tags = JSON.stringify({ web: { tasks: [task(1)] }, app: { tasks: [task(2)] } });
    const folder = folderWith({ "tasks/tasks.json": tags, "state.json": '{"currentTag": "app"}' });
    const plan = await readPlan(join(folder, "tasks/tasks.json"));
    expect(plan).toMatchObject({ tasks: [{ id: "2" }], notes: [expect.stringMatching(/"app".*skipped: web/)] });
    expect(await refusal(tags)).toMatch(/tags web, app.*use-tag/);
  });
});

describe("beads", () => {
  const issue = (id, links = {}, rest = {}) => ({
    id,
    title: `Issue ${id}`,
    status: "open",
    issue_type: "task",
    dependencies: Object.entries(links).map(([depends_on_id, type]) => ({ issue_id: id, depends_on_id, type })),
    ...rest,
  });
  const lines = (...records) => `${records.map((record) => JSON.stringify(record)).join("\n\n")}\n`;
  const epic = { issue_type: "epic" };

  test("keeps work and blocking links", async () => {
    const plan = await read(
      lines(
        { _type: "memory", key: "style", value: "tabs" },
        issue("a", {}, { status: "closed", priority: 0 }),
        issue("gone", {}, { status: "tombstone" }),
        issue(
          "b",
          { a: "blocks", gone: "blocks", "external:x:y": "blocks" },
          { status: "in_progress", design: "A queue" },
        ),
        issue("c", { b: "waits-for", a: "related" }),
        issue("d", { c: "conditional-blocks" }),
      ),
    );
    expect(plan.format).toBe("beads");
    expect(linksOf(plan)).toEqual({ a: "", b: "a", c: "b", d: "c" });
    expect(statusesOf(plan)).toEqual(["completed", "pending", "pending", "cancelled"]);
    expect(plan.tasks.slice(0, 2)).toMatchObject([{ priority: 0 }, { description: "Design:\nA queue" }]);
    expect(plan.notes.join("\n")).toMatch(/memory records: style\n.*tombstone records: gone/);
  });

  test("children stand for an open epic", async () => {
    const plan = await read(
      lines(
        issue("first"),
        issue("e", { first: "blocks", x: "blocks" }, epic),
        issue("x", { e: "parent-child" }),
        issue("e.1", {}, epic),
        issue("e.1.1", { e: "blocks" }),
        issue("last", { e: "blocks" }),
        issue("childless", { last: "blocks" }, epic),
      ),
    );
    expect(linksOf(plan)).toEqual({ first: "", x: "first", "e.1.1": "first", last: "e.1.1 x", childless: "last" });
    expect(plan.notes).toContain("Open epics, which their children stand for: e, e.1");
  });

  test("any other parent is work that follows its children, and deferring it defers them", async () => {
    const plan = await read(lines(issue("p"), issue("p.1"), issue("q", {}, { status: "deferred" }), issue("q.1")));
    expect(linksOf(plan)).toMatchObject({ p: "p.1", "p.1": "" });
    expect(statusesOf(plan)).toEqual(["pending", "pending", "cancelled", "cancelled"]);
  });

  test("reads a file of one issue, and names a broken line or a loop of parents", async () => {
    expect(linksOf(await read(lines(issue("a"))))).toEqual({ a: "" });
    expect(await refusal(`${lines(issue("a"))}<<<<<<< HEAD\n`)).toMatch(/line 2: not JSON/);
    expect(await refusal(lines(issue("a"), issue("b", {}, { title: 1 })))).toMatch(/line 3: .*title: /);
    expect(await refusal(lines(issue("a", { b: "parent-child" }), issue("b", { a: "parent-child" })))).toMatch(
      /parents of "a"/,
    );
  });
});

describe("spec-kit", () => {
  test("infers the order from phases, position and [P]", async () => {
    const plan = await read(`# Tasks: Shop

## Phase 1: Setup

- [X] T001 Create the project in package.json

## Phase 2: User Story 1 (Priority: P1)

### Tests

- [ ] T002 [P] [US1] Test the cart in \`tests/cart.test.ts\`.
- [ ] **T003** [P] [US1] Test the till

### Implementation

- [ ] T004 [P] [US1] Add the cart
- [ ] T005 [US1] [P] Add the till (depends on T001)
  - [ ] T005a Round the total
- [ ] T006 Wire it up (depends on T002-T004, T099)

## Review

- [ ] All stories are covered
`);
    expect(plan.format).toBe("spec-kit");
    expect(linksOf(plan)).toEqual({
      T001: "",
      T002: "T001",
      T003: "T001",
      T004: "T002 T003",
      T005: "T001 T002 T003",
      T005a: "T004 T005",
      T006: "T002 T003 T004 T005a",
    });
    expect(plan.tasks.slice(0, 2)).toMatchObject([
      { status: "completed", files: ["package.json"] },
      { subject: "Test the cart in `tests/cart.test.ts`.", priority: 1, files: ["tests/cart.test.ts"] },
    ]);
    expect(plan.notes.join("\n")).toMatch(/All stories are covered.*T006 after T099.*4 tasks marked \[P\], 2 with/s);
  });

  test("a task ticked out of turn does not free those after it", async () => {
    expect(linksOf(await read("- [ ] T001 a\n- [x] T002 b\n- [ ] T003 c"))).toEqual({
      T001: "",
      T002: "",
      T003: "T001 T002",
    });
  });

  test("a stated dependency outranks the order of the file", async () => {
    expect(linksOf(await read("- [ ] T001 a (after T002)\n- [ ] T002 b"))).toEqual({ T001: "T002", T002: "" });
  });
});

describe("Claude Code", () => {
  const file = (id, rest) =>
    JSON.stringify({ id, subject: `Task ${id}`, description: null, status: "pending", ...rest }, null, 2);

  test("reads a folder in the order of its ids", async () => {
    const plan = await readPlan(
      folderWith({
        "10.json": `\uFEFF${file("10", { blockedBy: ["3"] }).replaceAll("\n", "\r\n")}\r\n\r\n`,
        "2.json": file("2", { status: "in_progress", owner: "ada", activeForm: "Working", blocks: ["10"] }),
        "3.json": file("3", { metadata: { _internal: true } }),
        ".lock": "",
      }),
    );
    expect(plan.format).toBe("claude-tasks");
    expect(plan.tasks).toEqual([
      { id: "2", subject: "Task 2", status: "pending", blockedBy: [] },
      { id: "10", subject: "Task 10", status: "pending", blockedBy: ["2"] },
    ]);
    expect(plan.placeOf(1)).toMatch(/10\.json$/);
  });

  test.each([
    [{ "tasks.md": "- [ ] a" }, /Name the plan's file/],
    [{ "1.json": "{" }, /1\.json: not JSON/],
    [{ "tasks.json": '{"tasks": []}' }, /name this file/],
  ])("refuses the folder %j", async (files, message) => {
    await expect(readPlan(folderWith(files))).rejects.toThrow(message);
  });
});
