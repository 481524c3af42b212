import { openBoard } from "../board/board.js";
import { CrewboardError, hasCode } from "../core/errors.js";
import { startServers } from "../mcp/servers.js";
import { latch } from "../model/latch.js";
import { watchFiles } from "../system/watch.js";
import { restoreMail, squareWithGit } from "../team/recovery.js";
import { MailLog } from "../workers/mail-log.js";
import { ThreadRunner } from "../workers/pool/thread-runner.js";
import { Rules } from "../workers/rules.js";
import { TeamBranch } from "../worktree/team-branch.js";
import type { Session } from "./api.js";
import { listenForCommands } from "./control.js";
import { assemble, type Engine } from "./engine.js";
import { Journal } from "./journal.js";
import { LeaderSession, runInfoOf } from "./leader-session.js";
import { takeLeadership } from "./leadership.js";
import { Models } from "./models.js";
import { notifyBy } from "./notify.js";
import { configure, type SessionOptions } from "./options.js";
import { locate } from "./place.js";
import { rolesOf } from "./roles.js";
import { openSite } from "./site.js";
import { StoredTeam } from "./stored-team.js";
import { Teardown } from "./teardown.js";

export async function openSession(options: SessionOptions): Promise<Session> {
  const teardown = new Teardown();
  try {
    return await startUp(options, teardown);
  } catch (error) {
    await teardown.run().catch(() => {});
    throw error;
  }
}

/** A first start and a start after a crash take this same path. */
async function startUp(options: SessionOptions, teardown: Teardown): Promise<Session> {
  const place = await locate(options);
  const config = configure(options, place.root);
  const rules = new Rules({ allow: config.allow ?? [], ask: config.ask ?? [], deny: config.deny ?? [] });
  if (place.repository) await checkBranch(new TeamBranch(place.repository, place.team));
  const { roles, notes } = await rolesOf(place.root, config);
  const models = await Models.open(config, roles);

  let engine: Engine | undefined;
  let session: Session | undefined;
  const fail = (error: unknown): void => engine?.shift.fail(error);
  const started = latch();
  const control = await listenForCommands(async (command) => {
    await started.wait();
    if (!session) throw new CrewboardError("session_closed", "The team's leader could not start.");
    await session.command(command);
  });
  teardown.add(() => control.close());
  teardown.add(started.open);
  const { scratch, resign } = await takeLeadership(place, control.address);
  teardown.add(resign);

  const journal = new Journal(place, fail);
  const emit = journal.record;
  teardown.add(() => journal.close());
  const turns = new ThreadRunner({
    threads: config.threads,
    onReplaced: (reason) => emit({ type: "notice", level: "warning", text: `A worker thread was replaced: ${reason}` }),
  });
  teardown.add(() => turns.close());
  turns.warm();
  const board = await openBoard(place.path("board.json"));
  teardown.add(() => board.close());
  const mail = new MailLog(place.path("mail.jsonl"));
  teardown.add(() => mail.close());
  const site = await openSite(place, config, scratch, emit, teardown);
  const branch = site.workshop.git?.branch;
  await branch?.clearLocks();
  if (branch) await squareWithGit({ board, policy: config, emit }, branch);
  const mcp = await startServers({ root: place.root, env: config.env, runner: site.runner, given: config.mcpServers });
  teardown.add(mcp.close);

  const { freshConversation } = config;
  emit({ type: "session_started", run: runInfoOf(place, config, models, site), freshConversation });
  teardown.add(() => emit({ type: "session_closed" }));
  journal.follow(board);
  const pollMail = (): void => {
    for (const letter of mail.poll()) if (engine?.team.supervisor.find(letter.to)) engine.team.mailboxes.post(letter);
  };
  const catchUp = async (): Promise<void> => {
    await board.refresh();
    pollMail();
  };
  engine = await assemble({
    ...site,
    place,
    config,
    models,
    roles,
    mcpTools: mcp.tools,
    rules,
    board,
    mail,
    turns,
    emit,
    catchUp,
  });
  teardown.add(() => engine?.outside.close());
  await engine.crew.staff.restore();
  engine.team.requests.restore(engine.team.answeredBy);
  restoreMail(engine.team, mail.backlog());
  const watch = watchFiles(place.folder, ["board.json", "mail.jsonl"], () => void catchUp().catch(fail));
  teardown.add(watch.close);
  if (config.notify) teardown.add(notifyBy(config.notify, place, config.env, journal));

  const describe = (): ReturnType<typeof runInfoOf> => runInfoOf(place, config, models, site);
  const team = new StoredTeam(place, options, journal.view);
  session = new LeaderSession({
    engine,
    journal,
    team,
    describe,
    teardown,
    notes: [...notes, ...mcp.notes],
    dryRun: config.dryRun,
  });
  // A host that starts a run at once does so before any command that has waited.
  setImmediate(started.open);
  return session;
}

/** Git may be failing over what a crash left, which is cleared later on. If it still fails then, the run says so. */
async function checkBranch(branch: TeamBranch): Promise<void> {
  await branch.open({ dryRun: true }).catch((error) => {
    if (!hasCode(error, "git_failed")) throw error;
  });
}
