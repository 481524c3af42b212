import type { Command } from "commander";
import { CrewboardError } from "../../core/errors.js";
import { listOf } from "../../core/text.js";
import { type OfferedServer, openMcpServers, serveMcp } from "../../index.js";
import { contextOf } from "../context.js";
import { note } from "../output.js";
import { type Line, paragraphs, styled } from "../render/line.js";

export function register(program: Command): void {
  const mcp = program.command("mcp").description("serve the board over MCP, or accept the servers of .mcp.json");
  mcp.action(() => {
    if (process.stdin.isTTY) note("Waiting for an MCP client on stdin. `crewboard mcp --help` lists the other uses.");
    return serveMcp(contextOf(mcp).place);
  });

  const list = mcp.command("list").description("show what each server of .mcp.json would run");
  list.action(async () => {
    const { place, show } = contextOf(list);
    const { servers, notes } = (await openMcpServers(place)).read();
    note(...notes);
    show(servers, () => (servers.length > 0 ? serverLines(servers) : ["There is no server in .mcp.json."]));
  });

  const accept = mcp.command("accept [name]").description("let runs start this server, or all, as now written");
  accept.action(async (name?: string) => {
    const { place, show } = contextOf(accept);
    const acceptance = await openMcpServers(place);
    const accepted = choose(acceptance.read(), name).map((server) => ({ ...server, accepted: true }));
    for (const server of accepted) await acceptance.accept(server);
    show(accepted, () => serverLines(accepted));
  });

  const revoke = mcp.command("revoke [name]").description("take that back");
  revoke.action(async (name?: string) => {
    const { place, show } = contextOf(revoke);
    const acceptance = await openMcpServers(place);
    const revoked = choose(acceptance.read(), name).map((server) => ({ ...server, accepted: false }));
    for (const server of revoked) acceptance.revoke(server.name);
    show(revoked, () => revoked.map((server) => `Runs will not start ${server.name}.`));
  });
}

function choose({ servers, notes }: { servers: OfferedServer[]; notes: string[] }, name?: string): OfferedServer[] {
  const chosen = servers.filter((server) => name === undefined || server.name === name);
  if (chosen.length > 0) {
    note(...notes);
    return chosen;
  }
  const valid = name === undefined ? "" : ` named "${name}". Valid: ${listOf(servers.map((server) => server.name))}`;
  throw new CrewboardError(
    "invalid_input",
    [`The checkout's .mcp.json has no usable server${valid}.`, ...notes].join(" "),
  );
}

function serverLines(servers: OfferedServer[]): Line[] {
  return paragraphs(
    ...servers.map(({ name, config, accepted, variables, providerKeys, ignored }): Line[] => [
      [styled("bold", name), accepted ? ": accepted" : ": not accepted"],
      ...(config.type === "stdio"
        ? [`  Runs, outside the sandbox: ${[config.command, ...config.args].map(word).join(" ")}`]
        : [`  Connects to: ${word(config.url)}`]),
      ...Object.entries(config.type === "stdio" ? config.env : config.headers).map(
        ([key, value]) => `  With: ${word(key)}=${word(value)}`,
      ),
      ...(variables.length > 0 ? [`  Reads your variables: ${variables.join(", ")}`] : []),
      ...providerKeys.map((key) => [styled("red", `  Gets your model provider's key, from ${key}`)]),
      ...(ignored.length > 0 ? [`  Ignored keys: ${ignored.join(", ")}`] : []),
    ]),
  );
}

/** Quoted where needed, so that it is plain where each word ends. */
function word(text: string): string {
  return /^[\w@%+=:,./${}-]+$/.test(text) ? text : JSON.stringify(text);
}
