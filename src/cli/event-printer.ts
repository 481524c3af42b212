import type { Event } from "../core/events.js";
import type { TeamView } from "../core/view.js";
import { canRedraw, LiveRegion } from "./live-region.js";
import { painted, printJson } from "./output.js";
import { dashboard } from "./render/dashboard.js";
import { eventLines } from "./render/events.js";
import type { Line } from "./render/line.js";

export interface EventPrinter {
  /** `view` must already hold the event. */
  print(event: Event): void;
  /** Adds lines to the log without tearing the live display. */
  log(lines: Line[]): void;
  close(): void;
}

/** With `json`, events go to stdout. Otherwise `stream` gets a log, with the dashboard under it on a terminal. */
export function eventPrinter(view: TeamView, json: boolean, stream: NodeJS.WriteStream = process.stderr): EventPrinter {
  const live =
    !json && canRedraw(stream) ? new LiveRegion(stream, (height) => dashboard(view, Date.now(), height)) : undefined;
  const log = (lines: Line[]): void => {
    if (lines.length === 0) return;
    if (live) live.log(lines);
    else stream.write(painted(stream, lines));
  };
  return {
    print: (event) => (json ? printJson(event) : log(eventLines(event, view))),
    log,
    close: () => live?.close(),
  };
}
