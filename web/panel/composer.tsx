import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import type { Command } from "../../src/core/commands.js";
import { LEAD } from "../../src/core/ids.js";
import type { Client } from "../state/client.js";

/** A message to the lead is its next turn. One to anyone else, or with no leader running, is mail. */
export function Composer({
  client,
  to,
  children,
}: {
  client: Client;
  to: string;
  children?: ComponentChildren;
}): JSX.Element {
  const [text, setText] = useState("");
  const label = `Message ${to === "*" ? "everyone" : to}`;
  const send = async (event: Event): Promise<void> => {
    event.preventDefault();
    if (!text.trim()) return;
    const command: Command =
      to === LEAD && client.live ? { type: "prompt", text } : { type: "send", to, text, wake: true };
    setText("");
    if (!(await client.command(command))) setText((typedSince) => text + typedSince);
  };
  return (
    <form class="composer" onSubmit={send}>
      <textarea
        rows={2}
        aria-label={label}
        placeholder={client.view.live ? label : `${label}, to be read in the next run`}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={(event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && send(event)}
      />
      <div class="reply">
        {children}
        <button type="submit" class="primary" disabled={!text.trim()}>
          Send
        </button>
      </div>
    </form>
  );
}
