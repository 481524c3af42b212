import { OutsideRunner } from "../acp/runner.js";
import { answeredIds, deliveredIds } from "../agent/transcript.js";
import type { Board } from "../board/board.js";
import type { Emit } from "../core/events.js";
import { LEAD } from "../core/ids.js";
import type { Role } from "../core/role.js";
import type { Tool } from "../core/tool.js";
import type { TurnRunner } from "../core/turn.js";
import { ModelClient } from "../model/client.js";
import type { Policy, TeamContext } from "../team/context.js";
import { Crew } from "../team/crew.js";
import { Hooks } from "../team/hooks.js";
import { Lead } from "../team/lead.js";
import { Profiles, type Toolbox } from "../team/profiles.js";
import { Requests } from "../team/requests.js";
import { reviewerRole } from "../team/review.js";
import { Roster } from "../team/roster.js";
import { Shift } from "../team/shift.js";
import type { Office } from "../team/tools/team-tool.js";
import { buildToolbox } from "../team/tools/toolbox.js";
import type { Agent } from "../workers/agent.js";
import { Conductor, type Stage } from "../workers/conductor.js";
import { describeCall } from "../workers/describe-call.js";
import { Gate } from "../workers/gate.js";
import { Mailboxes, type MailStore } from "../workers/mailboxes.js";
import type { Rules } from "../workers/rules.js";
import { Supervisor } from "../workers/supervisor.js";
import { workflowTool } from "../workflow/tool.js";
import { Workflows } from "../workflow/workflows.js";
import type { Models } from "./models.js";
import type { Config } from "./options.js";
import type { Place } from "./place.js";
import type { Site } from "./site.js";
import { checkNamesAreUnique, workTools } from "./work-tools.js";

/** What the engine stands on. Each part has been opened, and is closed, by somebody else. */
export interface Footing extends Site {
  place: Place;
  config: Config;
  models: Models;
  roles: Role[];
  mcpTools: Tool[];
  rules: Rules;
  board: Board;
  mail: MailStore;
  turns: TurnRunner;
  emit: Emit;
  /** Reads what other processes have written. */
  catchUp(): Promise<void>;
}

export interface Engine {
  team: TeamContext;
  stage: Stage;
  shift: Shift;
  crew: Crew;
  lead: Lead;
  office: Office;
  outside: TurnRunner;
  workflows: Workflows;
}

/** Joins the parts of a team. It holds no logic of theirs, and starts nothing. */
export async function assemble(footing: Footing): Promise<Engine> {
  const { place, config, models, board, workshop, runner, rules, emit, catchUp } = footing;
  const policy: Policy = { ...config, lastAttemptModel: await models.add(config.lastAttemptModel) };
  const leadModel = await models.add(config.leadModel);
  if (typeof config.review === "string") await models.add(config.review);

  const shift: Shift = new Shift(
    () => models.limits,
    () => ({ team, crew, lead, catchUp, fullDisk: footing.fullDisk }),
  );
  const mailboxes = new Mailboxes(footing.mail);
  const supervisor: Supervisor = new Supervisor({
    maxAgents: config.maxAgents,
    maxDepth: config.maxDepth,
    mailboxes,
    perform: (agent, turn, more) => new Conductor(stage, agent, turn).perform(more),
    dropScratch: footing.dropScratch,
    onChange(agent) {
      emit({ type: "agent_changed", agent: agent.info });
      if (agent.state !== "running") shift.beat();
    },
    onError: (error) => shift.fail(error),
  });
  const roster = new Roster(place.path("team.json"));
  const requests = new Requests({ supervisor, mailboxes, roster, policy, pulse: shift, emit }, config.approve);
  const outside: OutsideRunner = new OutsideRunner(() => ({ team, stage, runner, timeoutMs: config.agentTimeout }), {
    env: config.env,
    root: place.root,
  });
  const profiles = new Profiles({
    roles: footing.roles,
    maxSteps: config.taskMaxSteps,
    toolbox: (): Toolbox => toolbox,
    model: (name, inherited) => models.get(name, inherited),
    outside: (role) => outside.check(role),
  });
  const team: TeamContext = {
    policy,
    board,
    roster,
    supervisor,
    mailboxes,
    requests,
    workshop,
    profiles,
    hooks: new Hooks({ team: place.team, hooks: config.hooks ?? {}, root: place.root, runner, emit }),
    pulse: shift,
    handovers: new Set(),
    emit,
    deliveredTo: (name) => deliveredIds(place.transcriptOf(name)),
    // A teammate's turn may end on a call, and its task is what brings it back.
    answeredBy: (name) => answeredIds(place.transcriptOf(name), { wholly: name === LEAD }),
  };
  const stage: Stage = {
    supervisor,
    gate: openGate(rules, requests, emit),
    client: new ModelClient({
      retry: config.retry,
      onWaiting: (wait) => emit(wait ? { type: "provider_waiting", ...wait } : { type: "provider_resumed" }),
    }),
    runner: footing.turns,
    emit,
    secrets: footing.secrets,
    onToolFailed(output) {
      const full = footing.fullDisk(output);
      if (full) shift.fail(full);
    },
    runBudget: () => shift.budget,
    transcriptOf: (name) => place.transcriptOf(name),
    scratchOf: footing.scratchOf,
  };
  const workflows = new Workflows({
    team,
    shift,
    folder: place.path("workflows"),
    root: place.root,
    cwd: config.cwd ?? process.cwd(),
    maxTokens: config.maxTokens,
  });
  const office: Office = {
    team,
    staff: () => crew.staff,
    formed: () => crew.formed,
    form: () => crew.form(),
    disband: () => crew.disband(),
    stopOther: (name) => workflows.stop(name),
    transcriptOf: stage.transcriptOf,
  };
  const types = config.agentTypes?.map((name) => profiles.role(name)) ?? profiles.roles;
  const spawnable = types.filter(({ command }) => !command);
  const toolbox = buildToolbox(office, {
    work: workTools(runner, rules, [...(config.tools ?? []), ...footing.mcpTools]),
    lead: [workflowTool(team, workflows, spawnable)],
    spawnable,
  });
  checkNamesAreUnique(toolbox);
  const usual = profiles.role(policy.agent);
  if (usual.command) await outside.check(usual);
  if (policy.review) reviewerRole(profiles);

  const modelless = !leadModel && !models.team;
  const leadProfile = await profiles.make({ kind: "lead", role: "lead", model: leadModel, modelless });
  const lead: Lead = new Lead(team, leadProfile, {
    fresh: config.freshConversation ?? false,
    working: () => crew.working,
  });
  const crew: Crew = new Crew(team, lead);
  return { team, stage, shift, crew, lead, office, outside, workflows };
}

function openGate(rules: Rules, requests: Requests, emit: Emit): Gate {
  const told = new Set<string>();
  return new Gate({
    rules,
    ask: (agent: Agent, tool, input) => requests.askPermission(agent, tool, input, `${tool}: ${describeCall(input)}`),
    onUnattended({ name }, rule) {
      const text = `${name} was denied a call, since nobody is here to allow it. --allow '${rule}' would.`;
      if (!told.has(rule)) emit({ type: "notice", level: "warning", text });
      told.add(rule);
    },
  });
}
