import type { JSX } from "preact";
import { useEffect, useReducer, useState } from "preact/hooks";
import { USER } from "../src/core/ids.js";
import { Graph } from "./graph/graph.js";
import { Activity } from "./panel/activity.js";
import { AgentPanel } from "./panel/agent.js";
import { TaskPanel } from "./panel/task.js";
import type { Client } from "./state/client.js";
import { openView, type Route, useRoute } from "./state/route.js";
import { Board } from "./views/board.js";
import { Crew } from "./views/crew.js";
import { Header, Notices } from "./views/header.js";
import { Requests } from "./views/requests.js";
import { SpendView } from "./views/spend.js";
import { Workflows } from "./views/workflows.js";

const VIEWS = { board: Board, graph: Graph, spend: SpendView, workflows: Workflows };
const REDRAW_MS = 100;

export function App({ client }: { client: Client }): JSX.Element {
  useRedraw(client);
  const route = useRoute();
  const waiting = [...client.view.requests.values()].filter(({ decider }) => decider === USER);
  useEffect(() => {
    document.title = `${waiting.length > 0 ? `(${waiting.length}) ` : ""}${client.team} · Crewboard`;
  }, [waiting.length, client.team]);
  if (client.link === "connecting") return <p class="empty">Connecting…</p>;
  return (
    <>
      <Header client={client} />
      <Notices client={client} />
      <div class="columns">
        <main>
          <Requests client={client} requests={waiting} />
          <Work client={client} route={route} />
          <Crew client={client} selected={route.agent} />
        </main>
        <div class="side">
          <Activity client={client} hidden={Boolean(route.task ?? route.agent)} />
          {route.task && <TaskPanel key={route.task} client={client} id={route.task} />}
          {route.agent && <AgentPanel key={route.agent} client={client} name={route.agent} />}
        </div>
      </div>
    </>
  );
}

function Work({ client, route }: { client: Client; route: Route }): JSX.Element {
  const [filter, setFilter] = useState("");
  const { workflows, tasks } = client.view;
  const names = Object.keys(VIEWS).filter((name) => name !== "workflows" || workflows.size > 0);
  const usual = workflows.size > 0 && tasks.size === 0 ? "workflows" : "board";
  const current = (names.find((name) => name === route.view) ?? usual) as keyof typeof VIEWS;
  const View = VIEWS[current];
  return (
    <section class="work" aria-label="Work">
      <nav class="bar tabs">
        {names.map((name) => (
          <button type="button" key={name} aria-current={name === current} onClick={() => openView(name)}>
            {name}
          </button>
        ))}
        {current === "board" && (
          <input
            type="search"
            placeholder="Filter tasks"
            aria-label="Filter tasks"
            value={filter}
            onInput={(event) => setFilter(event.currentTarget.value)}
          />
        )}
      </nav>
      <View client={client} selected={route.task} filter={filter} />
    </section>
  );
}

/** Draws a burst of events once, and each second for the clocks. */
function useRedraw(client: Client): void {
  const [, redraw] = useReducer<number, void>((count) => count + 1, 0);
  useEffect(() => {
    let timer: number | undefined;
    let drawnAt = 0;
    const draw = (): void => {
      timer = undefined;
      drawnAt = performance.now();
      redraw();
    };
    client.onChange = () => {
      if (timer === undefined) timer = setTimeout(draw, Math.max(0, drawnAt + REDRAW_MS - performance.now()));
    };
    client.onChange();
    const ticker = setInterval(() => client.live && client.onChange?.(), 1000);
    return () => clearInterval(ticker);
  }, [client]);
}
