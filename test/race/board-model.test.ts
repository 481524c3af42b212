import fc from "fast-check";
import { expect, test } from "vitest";
import { boardAt, draft, newBoard } from "../support/board.js";

/** The rules at their plainest, over a list. An operation that is refused returns false. */
function modelOf(tasks) {
  const get = (id) => tasks.find((task) => task.id === id);
  const blocked = (task) => task.blockedBy.some((id) => get(id).status !== "completed");
  const reaches = (from, to) => from === to || get(from).blockedBy.some((id) => reaches(id, to));
  const dependents = (task) => tasks.filter((other) => other.blockedBy.includes(task.id));
  const path = (task) => (task.status === "cancelled" ? 0 : 1 + Math.max(0, ...dependents(task).map(path)));
  const set = (task, status, owner) => Boolean(Object.assign(task, { status, owner }));
  const is = (task, ...statuses) => statuses.includes(task.status);
  const ready = () =>
    tasks
      .filter((task) => is(task, "pending") && !blocked(task))
      .sort((one, other) => one.priority - other.priority || path(other) - path(one));
  const steps = {
    add: (task, _, { fresh, priority }) =>
      tasks.push({ id: fresh, status: "pending", owner: undefined, priority, blockedBy: [task.id] }) > 0,
    claim(_, __, { owner }) {
      const task = ready().find((one) => one.owner === owner) ?? ready().find((one) => !one.owner);
      return !task || set(task, "in_progress", owner);
    },
    complete: (task) => is(task, "in_progress") && set(task, "completed", task.owner),
    release: (task) => is(task, "in_progress") && set(task, "pending"),
    assign: (task, _, { owner }) => is(task, "pending", "in_progress") && set(task, "pending", owner),
    cancel: (task) => !is(task, "completed") && set(task, "cancelled"),
    retry: (task) => is(task, "cancelled") && set(task, "pending"),
    link(task, other) {
      if (task.blockedBy.includes(other.id)) return true;
      if (is(task, "completed") || reaches(other.id, task.id)) return false;
      task.blockedBy.push(other.id);
      return is(task, "in_progress") && blocked(task) ? set(task, "pending") : true;
    },
  };
  return {
    steps,
    ready,
    state: () => tasks.map((task) => ({ ...task, blocks: dependents(task).map(({ id }) => id) })),
  };
}

const Step = fc.record({
  kind: fc.constantFrom(..."add claim claim complete complete release assign cancel retry link".split(" ")),
  one: fc.nat(),
  other: fc.nat(),
  owner: fc.constantFrom("ann", "bob"),
  priority: fc.nat(4),
});
const Batches = fc.array(fc.tuple(fc.nat(1), fc.array(Step, { maxLength: 6 })), { minLength: 10, maxLength: 25 });

test("two handles on one board follow a plain model through random batches", async () => {
  const property = fc.asyncProperty(Batches, async (batches) => {
    // Just under a page of the file, so that additions cross into the next.
    const drafts = Array.from({ length: 30 }, (_, n) => (n < 4 ? draft(`t${n}`) : draft(`t${n}`, `t${n % 4}`)));
    const first = await newBoard(drafts);
    const boards = [first, await boardAt(first.path)];
    const tasks = drafts.map(({ id, blockedBy }) => ({
      id,
      blockedBy,
      status: "pending",
      owner: undefined,
      priority: 2,
    }));
    const model = modelOf(tasks);
    for (const [handle, steps] of batches) {
      const board = boards[handle];
      const tokens = new Map((await board.list()).map(({ id, token }) => [id, token]));
      const outcomes = steps.map(({ kind, one, other, owner, priority }) => {
        const held = tasks.filter(({ status }) => status === "in_progress");
        const pool = held.length > 0 && one % 3 > 0 ? held : tasks;
        const [task, blocker, fresh] = [pool[one % pool.length], tasks[other % tasks.length], `t${tasks.length}`];
        const claim = { task, token: tokens.get(task.id) ?? "none" };
        const stale = ["complete", "release"].includes(kind) && claim.token === "none";
        const allowed = !stale && model.steps[kind](task, blocker, { owner, priority, fresh });
        if (task.status !== "in_progress") tokens.delete(task.id);
        const calls = {
          add: () => board.add([{ ...draft(fresh, task.id), priority }]),
          claim: () => board.claim(owner),
          complete: () => board.complete(claim),
          release: () => board.release(claim),
          assign: () => board.assign(task.id, owner),
          cancel: () => board.cancel(task.id),
          retry: () => board.retry(task.id),
          link: () => board.update(task.id, { addBlockedBy: [blocker.id] }),
        };
        return { allowed, result: calls[kind]() };
      });
      const results = await Promise.allSettled(outcomes.map(({ result }) => result));
      expect(results.map(({ status }) => status === "fulfilled")).toEqual(outcomes.map(({ allowed }) => allowed));
      for (const each of boards) {
        const seen = (await each.list()).map(({ subject, description, attempts, token, ...rest }) => rest);
        expect(seen).toEqual(model.state());
        expect(each.current.ready().map(({ id }) => id)).toEqual(model.ready().map(({ id }) => id));
        expect(each.current.readyCount).toBe(model.ready().length);
      }
    }
  });
  await fc.assert(property, { seed: 7, numRuns: 30 });
});
