import type { Event, EventOf } from "../../src/core/events.js";
import { LEAD } from "../../src/core/ids.js";
import { addSpend, NO_SPEND, type Spend } from "../../src/core/spend.js";
import { Timeline } from "./timeline.js";

const NEWS = new Set(["completed", "returned", "failed", "cancelled"]);

/** The past events that the page shows. `TeamView` holds only the present. */
export class History {
  readonly timeline = new Timeline();
  /** The conversation with the lead, mail, and what became of tasks. */
  readonly activity: Event[] = [];
  /** Checks and set-ups, by task id. */
  readonly commands = new Map<string, EventOf<"command_finished">[]>();
  /** By agent, those who have left included. */
  readonly spend = new Map<string, Spend>();
  /** Each agent's latest call. Most calls are over before they could be read. */
  readonly lastCalls = new Map<string, EventOf<"tool_started">>();
  /** The titles of the phases so far, by workflow run. */
  readonly phases = new Map<string, Set<string>>();

  apply(event: Event): void {
    this.timeline.apply(event);
    if (isActivity(event)) this.activity.push(event);
    switch (event.type) {
      case "tool_started":
        this.lastCalls.set(event.agent, event);
        break;
      case "model_called":
        this.spend.set(event.agent, addSpend(this.spend.get(event.agent) ?? NO_SPEND, event.spend));
        break;
      case "workflow_started":
        this.phases.set(event.runId, new Set());
        break;
      case "workflow_phase":
        this.phases.get(event.runId)?.add(event.title);
        break;
      case "command_finished":
        for (const id of event.taskIds) this.commands.set(id, [...(this.commands.get(id) ?? []), event]);
        break;
    }
  }
}

function isActivity(event: Event): boolean {
  switch (event.type) {
    case "agent_said":
    case "tool_started":
      return event.agent === LEAD;
    case "task_changed":
      return NEWS.has(event.change);
    case "command_finished":
      return !event.ok && event.taskIds.length === 0;
    default:
      return /^(prompted|mail_sent|notice|task_flagged|run_started|run_finished|workflow_log)$/.test(event.type);
  }
}
