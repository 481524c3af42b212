import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { isOpen } from "../../src/core/task.js";
import { clock, cost, dollars, duration } from "../../src/core/units.js";
import type { TeamView } from "../../src/core/view.js";
import { CommandButton } from "../parts/command-button.js";
import type { Client } from "../state/client.js";

export const OUTCOME_TONES = { done: "completed", failed: "failed", stopped: "waiting", interrupted: "waiting" };

export function Header({ client }: { client: Client }): JSX.Element {
  const { run, spend, ending, startedAt } = client.view;
  const [status, tone] = statusOf(client);
  return (
    <header class="top">
      <img src="icon.svg" alt="Crewboard" width="22" height="22" />
      <h1>{client.team}</h1>
      <span class={`pill ${tone}`} role="status">
        {status}
      </span>
      <span class="facts clip">
        {run?.branch && <code title="The team's branch">{run.branch}</code>}
        {run && <span title="The model">{run.model}</span>}
        {run && !run.check && <span class="warning">unchecked</span>}
      </span>
      <Progress client={client} />
      {run && (
        <span class="figures">
          <span title="Time of this run">{duration((ending?.at ?? client.now) - startedAt)}</span>
          <span title="Spend of this run">
            {cost(spend) || dollars(0)}
            {run.maxCost !== undefined && spend.cost > 0 && <span class="dim"> of {dollars(run.maxCost)}</span>}
          </span>
        </span>
      )}
      <span class="actions">
        {client.live && <Controls client={client} />}
        <ThemeButton />
      </span>
    </header>
  );
}

function Controls({ client }: { client: Client }): JSX.Element {
  const { view } = client;
  // `resume` also takes up open tasks that nobody is working on, as after a stop.
  const held = view.paused || (!isBusy(view) && [...view.tasks.values()].some(isOpen));
  return (
    <>
      <CommandButton client={client} command={{ type: held ? "resume" : "pause" }}>
        {held ? "Resume" : "Pause"}
      </CommandButton>
      <CommandButton client={client} command={{ type: "stop" }} of="all work" class="danger">
        Stop
      </CommandButton>
    </>
  );
}

function isBusy({ commands, agents }: TeamView): boolean {
  return commands.size > 0 || [...agents.values()].some(({ state }) => state !== "idle");
}

function statusOf({ view, live, link }: Client): [text: string, tone: string] {
  if (live && view.paused) return ["paused", "waiting"];
  if (live && isBusy(view)) return ["working", "in_progress"];
  if (view.ending) return [view.ending.outcome, OUTCOME_TONES[view.ending.outcome]];
  if (link !== "open") return ["offline", "blocked"];
  return [live ? "idle" : "not running", "blocked"];
}

function Progress({ client: { view } }: { client: Client }): JSX.Element {
  const counts = { completed: 0, landing: 0, in_progress: 0, failed: 0, cancelled: 0, pending: 0 };
  for (const { status } of view.tasks.values()) counts[status]++;
  return (
    <span class="progress" hidden={view.tasks.size === 0}>
      <span class="meter">
        {Object.entries(counts).map(([status, count]) => (
          <i key={status} class={status} style={{ flexGrow: count }} />
        ))}
      </span>
      <span>
        {counts.completed}
        <span class="dim"> of {view.tasks.size - counts.cancelled} done</span>
      </span>
    </span>
  );
}

/** The system's theme holds until this is pressed. */
function ThemeButton(): JSX.Element {
  const [theme, setTheme] = useState(() => localStorage.getItem("theme") ?? "");
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = theme;
    localStorage.setItem("theme", theme);
  }, [theme]);
  const flip = (): void => {
    const dark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    setTheme(dark ? "light" : "dark");
  };
  return (
    <button type="button" class="quiet icon" aria-label="Switch between light and dark" onClick={flip}>
      <svg viewBox="0 0 16 16" aria-hidden="true">
        <circle cx="8" cy="8" r="6" />
        <path d="M8 2a6 6 0 0 1 0 12z" fill="currentColor" />
      </svg>
    </button>
  );
}

export function Notices({ client }: { client: Client }): JSX.Element {
  const { link, failure, view } = client;
  return (
    <div role="alert">
      {link === "lost" && <p class="notice waiting">The connection is lost. Trying again…</p>}
      {link === "ended" && (
        <p class="notice blocked">
          The server has stopped. <code>crewboard serve --team {client.team}</code> opens this team again.
        </p>
      )}
      {view.providerWait && (
        <p class="notice waiting">
          Waiting for the provider until {clock(view.providerWait.until)}: {view.providerWait.reason}
        </p>
      )}
      {failure && (
        <p class="notice failed">
          {failure}
          <button type="button" class="quiet" onClick={() => client.showFailure(undefined)}>
            Dismiss
          </button>
        </p>
      )}
    </div>
  );
}
