import { once } from "node:events";
import type { Session } from "../index.js";
import type { ServeOptions, Server } from "../server/index.js";
import { note } from "./output.js";
import { styled } from "./render/line.js";

type Open = () => Promise<Session>;

export interface PageOptions {
  port?: number;
  announce(url: string): void;
}

/** Starts the server, which only the commands that need it load, and tells its address. */
export async function openPage(served: ServeOptions, { port, announce }: PageOptions): Promise<Server> {
  const server = await (await import("../server/index.js")).serve({ ...served, port });
  announce(server.url);
  return server;
}

/** With `page`, the session that `work` opens is served until `work` ends, so that its closing is seen too. */
export async function withPage<Result>(
  page: PageOptions | undefined,
  open: Open,
  work: (open: Open) => Promise<Result>,
): Promise<Result> {
  if (!page) return work(open);
  let server: Server | undefined;
  const openServed = async (): Promise<Session> => {
    const session = await open();
    try {
      server = await openPage({ team: session.team, session }, page);
      return session;
    } catch (error) {
      await session.close();
      throw error;
    }
  };
  return work(openServed).finally(() => server?.close());
}

/** What `--web` asks for. The address goes to stderr, since stdout is for the run's result. */
export function pageFor(web: boolean | undefined): PageOptions | undefined {
  return web ? { announce: (url) => note(["Watch and steer at ", styled("bold", url)], "") } : undefined;
}

export async function untilAborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await once(signal, "abort");
}
