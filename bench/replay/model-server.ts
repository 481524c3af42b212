import { type ChatCompletionRequest, type FixtureResponse, LLMock } from "@copilotkit/aimock";
import type { Commit } from "./history.js";
import { repliesOf } from "./replies.js";

/** Answers each request, in any provider's format, with the next reply for the task that it is about. */
export async function serveCommits(cwd: string, commits: Commit[]): Promise<LLMock> {
  const replies = new Map(commits.map((commit) => [commit.id, repliesOf(cwd, commit)]));

  function response({ messages }: ChatCompletionRequest): FixtureResponse {
    const told = messages.flatMap(({ role, content }) => (role === "user" ? String(content) : []));
    if (told.at(-1)?.includes("Your context is nearly full")) return { content: "I am replaying a commit." };
    const assigned = [...told.join("\n").matchAll(/<assignment task_id="(\w+)"/g)].at(-1)?.[1];
    const calls = replies.get(assigned ?? "")?.next().value;
    if (!calls) return { content: "I have no commit to replay." };
    return { toolCalls: calls.map(({ name, input }) => ({ name, arguments: JSON.stringify(input) })) };
  }

  const server = new LLMock({ host: "127.0.0.1", port: 0, chunkSize: 2000, logLevel: "silent", journalMaxEntries: 1 });
  await server.addFixture({ match: { predicate: () => true }, response }).start();
  return server;
}
