import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Request } from "../../src/core/request.js";
import { CommandButton } from "../parts/command-button.js";
import { AgentLink, TaskLink } from "../parts/links.js";
import { Markdown } from "../parts/markdown.js";
import { ToolInput } from "../parts/tool-input.js";
import { unmasked } from "../parts/unmasked.js";
import type { Client } from "../state/client.js";

const ASKS = {
  permission: "asks for permission",
  plan: "proposes a plan",
  question: "has a question",
  shutdown: "asks to shut down",
};

/** What waits on a person. */
export function Requests({ client, requests }: { client: Client; requests: Request[] }): JSX.Element {
  return (
    <section class="requests" aria-label="Waiting for you" aria-live="polite">
      {requests.map((request) => (
        <RequestCard key={request.id} client={client} request={request} />
      ))}
    </section>
  );
}

function RequestCard({ client, request }: { client: Client; request: Request }): JSX.Element {
  const { id, kind, agent, taskId, text, input } = request;
  const [typed, setTyped] = useState("");
  const feedback = typed.trim() || undefined;
  const [yes, no] = kind === "permission" ? ["Allow", "Deny"] : ["Approve", "Reject"];
  const answer = (event: Event): void => {
    event.preventDefault();
    if (kind === "question" && feedback) void client.command({ type: "answer", id, text: feedback });
  };
  return (
    <form class="request waiting" aria-label={`${agent} ${ASKS[kind]}`} onSubmit={answer}>
      <h2>
        <AgentLink name={agent} /> {ASKS[kind]}{" "}
        {taskId && (
          <>
            on <TaskLink id={taskId} />
          </>
        )}
      </h2>
      <div class="asked">
        {kind === "permission" ? <pre>{unmasked(text)}</pre> : <Markdown text={text} />}
        {input !== undefined && <ToolInput input={input} />}
      </div>
      <div class="reply">
        <input
          aria-label={kind === "question" ? "Your answer" : "Feedback"}
          placeholder={kind === "question" ? "Your answer" : "Feedback (optional)"}
          required={kind === "question"}
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
        {kind === "question" ? (
          <button type="submit" class="primary">
            Answer
          </button>
        ) : (
          <>
            <CommandButton client={client} command={{ type: "approve", id, feedback }} class="primary">
              {yes}
            </CommandButton>
            <CommandButton client={client} command={{ type: "reject", id, feedback }}>
              {no}
            </CommandButton>
          </>
        )}
      </div>
    </form>
  );
}
