import type { JSX } from "preact";
import { memo } from "preact/compat";
import { isOpen, type Task } from "../../src/core/task.js";
import { listOf } from "../../src/core/text.js";
import { moveFocus } from "../parts/arrow-keys.js";
import { useCapped } from "../parts/capped.js";
import type { Client } from "../state/client.js";
import { openTask } from "../state/route.js";
import { blockersOf, STAGE_NAMES, type Stage, stageOf } from "../state/stage.js";

interface Props {
  client: Client;
  selected?: string;
}

export function Board({ client, selected, filter }: Props & { filter: string }): JSX.Element {
  const { tasks } = client.view;
  if (tasks.size === 0) return <NoTasks />;
  const wanted = filter.trim().toLowerCase();
  const columns = new Map(Object.keys(STAGE_NAMES).map((stage) => [stage as Stage, [] as Task[]]));
  for (const task of tasks.values()) {
    if (wanted && !`${task.id} ${task.subject} ${task.owner ?? ""}`.toLowerCase().includes(wanted)) continue;
    columns.get(stageOf(task, tasks))?.push(task);
  }
  // While there is work to do, the columns that it passes through keep their places.
  const flowing = [...tasks.values()].some(isOpen);
  return (
    <div class="board">
      {[...columns]
        .filter(([stage, held]) => held.length > 0 || (flowing && stage !== "failed" && stage !== "cancelled"))
        .map(([stage, held]) => (
          <Column key={stage} client={client} stage={stage} tasks={held} selected={selected} />
        ))}
    </div>
  );
}

export function NoTasks(): JSX.Element {
  return (
    <p class="empty">
      <span>
        No tasks yet. Tell the lead what you want, or add one with <code>crewboard task add</code>.
      </span>
    </p>
  );
}

function Column({ client, stage, tasks, selected }: Props & { stage: Stage; tasks: Task[] }): JSX.Element {
  const { shown, more } = useCapped(tasks);
  return (
    <section class={`column ${stage}`} aria-label={STAGE_NAMES[stage]} onKeyDown={moveFocus}>
      <h2>
        <i class="dot" /> {STAGE_NAMES[stage]} <span class="dim">{tasks.length}</span>
      </h2>
      <div class="cards">
        {shown.map((task, index) => (
          <Card
            key={task.id}
            task={task}
            note={stage === "blocked" ? `after ${listOf(blockersOf(task, client.view.tasks), 2)}` : task.owner}
            flagged={client.view.taskFlags.has(task.id)}
            selected={task.id === selected}
            first={index === 0}
          />
        ))}
        {more}
      </div>
    </section>
  );
}

interface CardProps {
  task: Task;
  note?: string;
  flagged: boolean;
  selected: boolean;
  first: boolean;
}

const Card = memo(({ task, note, flagged, selected, first }: CardProps): JSX.Element => {
  return (
    <button
      type="button"
      class="card"
      aria-current={selected}
      tabIndex={first ? 0 : -1}
      onClick={() => openTask(task.id)}
    >
      <span class="subject">{task.subject}</span>
      <span class="meta">
        <span class="id clip">{task.id}</span>
        {task.setback && task.status !== "completed" && <span class="tag failed">{task.setback.kind}</span>}
        {flagged && <span class="tag waiting">review</span>}
        <span class="note clip">{note}</span>
      </span>
    </button>
  );
});
