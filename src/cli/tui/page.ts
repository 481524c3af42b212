import { messageOf } from "../../core/errors.js";
import type { TeamView } from "../../core/view.js";
import type { Session } from "../../index.js";
import { block, type Line } from "../render/line.js";
import { transcriptLines } from "../render/transcript.js";
import { prose } from "./prose.js";
import { Scrollback, type Window } from "./scrollback.js";

/** What fills the main pane. */
export interface Page {
  readonly title: string;
  /** Whom typed words and an interrupt go to. Without it, the lead. */
  readonly agent?: string;
  readonly scrollback: Scrollback;
  window(width: number, height: number): Window;
  close?(): void;
}

/** Lines that are worked out from the view, again when it changes, and each second for the times in them. */
export function documentPage(title: string, view: TeamView, lines: () => Line[]): Page {
  const scrollback = new Scrollback("document");
  let seen = "";
  return {
    title,
    scrollback,
    window(width, height) {
      const moment = `${view.seq} ${Math.floor(Date.now() / 1000)}`;
      if (seen !== moment) scrollback.replace(lines());
      seen = moment;
      return scrollback.window(width, height);
    },
  };
}

/** All that an agent was told, said and did, followed as it grows. */
export function transcriptPage({ team, view }: Session, agent: string, changed: () => void): Page {
  const scrollback = new Scrollback("log");
  const open = new AbortController();
  const follow = async (): Promise<void> => {
    for await (const entry of team.transcript(agent, { follow: open.signal })) {
      scrollback.add(transcriptLines(entry, agent));
      changed();
    }
  };
  follow()
    .catch((error) => scrollback.add(block(messageOf(error), "", "red")))
    .finally(changed);
  return {
    title: agent,
    agent,
    scrollback,
    window(width, height) {
      const speaking = view.agents.get(agent)?.speaking;
      return scrollback.window(width, height, speaking ? ["", ...prose(speaking, "  ")] : []);
    },
    close: () => open.abort(),
  };
}
