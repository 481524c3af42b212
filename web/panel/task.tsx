import { type ComponentChildren, Fragment, type JSX } from "preact";
import type { Task } from "../../src/core/task.js";
import { countOf } from "../../src/core/text.js";
import { cost } from "../../src/core/units.js";
import { AgentLink, TaskLink } from "../parts/links.js";
import { Markdown } from "../parts/markdown.js";
import type { Client } from "../state/client.js";
import { STAGE_NAMES, stageOf } from "../state/stage.js";
import { CommandOutput } from "./command-output.js";
import { Diff } from "./diff.js";
import { Frame } from "./frame.js";

export function TaskPanel({ client, id }: { client: Client; id: string }): JSX.Element {
  const task = client.view.tasks.get(id);
  const stage = task && stageOf(task, client.view.tasks);
  const heading = (
    <>
      <h2 class="id clip">{id}</h2>
      {stage && <span class={`pill ${stage}`}>{STAGE_NAMES[stage]}</span>}
    </>
  );
  return (
    <Frame label={`Task ${id}`} heading={heading}>
      {task ? <Detail client={client} task={task} /> : <p class="empty">The board has no such task.</p>}
    </Frame>
  );
}

function Detail({ client, task }: { client: Client; task: Task }): JSX.Element {
  const commands = client.history.commands.get(task.id) ?? [];
  const setback = task.status === "completed" ? undefined : task.setback;
  const changes = task.commit ?? task.work;
  return (
    <div class="sheet">
      <h3 class="title">{task.subject}</h3>
      <Facts client={client} task={task} />
      {client.view.taskFlags.get(task.id)?.map((flag) => (
        <p class="ending waiting" key={flag}>
          {flag}
        </p>
      ))}
      <Part title="Description">{task.description && <Markdown text={task.description} />}</Part>
      <Part title="Summary">{task.summary && <Markdown text={task.summary} />}</Part>
      <Part title={`Last setback: ${setback?.kind}`}>
        {setback && <pre class="output failed">{setback.detail}</pre>}
      </Part>
      <Part title="Checks">
        {commands.length > 0 &&
          commands.map((command) => <CommandOutput key={command.seq} command={command} open={false} />)}
      </Part>
      <Part title={task.commit ? "Changes" : "Saved work, not landed"}>
        {changes && <Diff key={changes} client={client} taskId={task.id} />}
      </Part>
    </div>
  );
}

function Facts({ client, task }: { client: Client; task: Task }): JSX.Element {
  const spend = client.view.taskSpend.get(task.id);
  const links = (ids: string[]): ComponentChildren => ids.length > 0 && ids.map((id) => <TaskLink key={id} id={id} />);
  const facts = {
    Owner: task.owner && <AgentLink name={task.owner} />,
    After: links(task.blockedBy),
    Before: links(task.blocks),
    Priority: task.priority !== 2 && String(task.priority),
    Estimate: task.estimate && `${task.estimate} min`,
    Files: task.files?.length && task.files.map((file) => <code key={file}>{file}</code>),
    Attempts: task.attempts,
    Spend: spend && `${cost(spend)} in ${countOf(spend.calls, "call")}`,
    Commit: task.commit && <code>{task.commit.slice(0, 10)}</code>,
  };
  return (
    <dl class="fields facts">
      {Object.entries(facts)
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <Fragment key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </Fragment>
        ))}
    </dl>
  );
}

function Part({ title, children }: { title: string; children: ComponentChildren }): JSX.Element | null {
  if (!children) return null;
  return (
    <section aria-label={title}>
      <h3>{title}</h3>
      {children}
    </section>
  );
}
