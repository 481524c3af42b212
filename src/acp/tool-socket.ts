import { once } from "node:events";
import { createServer, type Socket } from "node:net";
import type { McpServerStdio } from "@agentclientprotocol/sdk/unstable";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { type ToolServerOptions, toolServer } from "../mcp/tool-server.js";

/** Stdio is the one MCP transport that every agent must have, so the agent starts this to reach the leader. */
const BRIDGE =
  "process.stdin.pipe(require('net').connect(process.argv[1]).on('close', process.exit)).pipe(process.stdout)";

export interface ToolSocket {
  /** What to tell the agent. */
  server: McpServerStdio;
  close(): void;
}

/** Serves one agent's tools. Whoever can open `path` acts as that agent, so it belongs in a private folder. */
export async function openToolSocket(path: string, options: ToolServerOptions): Promise<ToolSocket> {
  const sockets = new Set<Socket>();
  const listener = createServer((socket) => {
    sockets.add(socket);
    socket.on("error", () => socket.destroy()).on("close", () => sockets.delete(socket));
    serveStdio(() => toolServer(options), { transport: new StdioServerTransport(socket, socket) });
  });
  await once(listener.listen(path), "listening");
  return {
    server: { name: options.name, command: process.execPath, args: ["-e", BRIDGE, path], env: [] },
    close() {
      listener.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
