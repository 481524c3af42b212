import { createRequire } from "node:module";
import { Server, type Tool } from "@modelcontextprotocol/server";
import { resultOf, type ToolDefinition, type ToolResult } from "../core/tool.js";
import { toolSchema } from "../model/request-size.js";

export interface ToolServerOptions {
  name: string;
  tools: ToolDefinition[];
  /** Gets the name and input as the client sent them, and checks both. A thrown error becomes a failed result. */
  call(name: string, input: unknown, signal: AbortSignal): Promise<ToolResult>;
  /** What a client may tell its model about the tools as a whole. */
  instructions?: string;
}

/** An MCP server for a list of tools, ready to connect to a transport. The SDK is heavy: import this on first use. */
export function toolServer({ name, tools, call, instructions }: ToolServerOptions): Server {
  const { version } = createRequire(import.meta.url)("crewboard/package.json");
  // The SDK's higher-level server would check the input itself, in other words than our own agents read.
  const server = new Server({ name, version }, { capabilities: { tools: {} }, instructions });
  server.setRequestHandler("tools/list", () => ({
    tools: tools.map((tool) => ({
      name: tool.name,
      description: tool.description,
      inputSchema: toolSchema(tool) as Tool["inputSchema"],
    })),
  }));
  server.setRequestHandler("tools/call", async ({ params }, { mcpReq }) => {
    const { text, failed = false } = await resultOf(() => call(params.name, params.arguments ?? {}, mcpReq.signal));
    return { content: [{ type: "text", text }], isError: failed };
  });
  return server;
}
