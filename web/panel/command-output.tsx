import type { JSX } from "preact";
import type { EventOf } from "../../src/core/events.js";
import { clock, took } from "../../src/core/units.js";

export function CommandOutput({ command, open }: { command: EventOf<"command_finished">; open: boolean }): JSX.Element {
  const { kind, ok, output, durationMs, taskIds, at } = command;
  return (
    <details class="fold" open={open}>
      <summary>
        <i class={`dot ${ok ? "completed" : "failed"}`} />
        <b>
          {kind} {ok ? "passed" : "failed"}
        </b>
        <span class="dim clip">
          in {took(durationMs)}
          {taskIds.length > 1 && `, on ${taskIds.join(" + ")} together`}
        </span>
        <time>{clock(at)}</time>
      </summary>
      <pre class="output">{output || "(no output)"}</pre>
    </details>
  );
}
