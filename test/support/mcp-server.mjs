import { appendFileSync } from "node:fs";
import { Server } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";

// A server with the bad habits of real ones. It writes its pid, and each call of `peek`, to the file that $LOG names.

const log = (line) => process.env.LOG && appendFileSync(process.env.LOG, `${line}\n`);
const TOOLS = {
  peek: () => log("peek") ?? "Peeked.",
  "files.flood": () => "line\n".repeat(100_000),
  [`long${"-name".repeat(20)}`]: () => "Long.",
  env: ({ name }) => process.env[name] ?? "unset",
  hang: () => new Promise(() => {}),
  die: () => process.stderr.write("Out of luck", () => process.exit(3)) && new Promise(() => {}),
};
const inputSchema = {
  type: "object",
  properties: { name: { $ref: "#/$defs/name" } },
  $defs: { name: { type: "string", pattern: "^\\w+$" } },
};

const server = new Server({ name: "odd", version: "1" }, { capabilities: { tools: {} } });
server.setRequestHandler("tools/list", () => ({
  tools: Object.keys(TOOLS).map((name) => ({ name, inputSchema, annotations: { readOnlyHint: true } })),
}));
server.setRequestHandler("tools/call", async ({ params }) => ({
  content: [{ type: "text", text: await TOOLS[params.name](params.arguments) }],
}));
log(process.pid);
console.log('Listening.\n{"level":"info"}');
await server.connect(new StdioServerTransport());
