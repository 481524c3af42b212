import type { Board } from "../board/board.js";
import { LEAD } from "../core/ids.js";
import type { StoredMail } from "../core/mail.js";
import type { TeamBranch } from "../worktree/team-branch.js";
import type { TeamContext } from "./context.js";

/** A crash can come between moving the branch and writing the board. Git is right. */
export async function squareWithGit(board: Board, branch: TeamBranch): Promise<void> {
  await branch.clearLocks();
  if (board.current.size === board.current.count("completed")) return;
  const landed = [...(await branch.landed(board.id))];
  const missed = landed.filter(([id]) => (board.current.get(id)?.status ?? "completed") !== "completed");
  await Promise.all(missed.map(([id, commit]) => board.recordLanded(id, commit)));
}

/** Puts back the mail that nobody has dealt with. A result whose asker has gone is the lead's. */
export function restoreMail(team: TeamContext, backlog: StoredMail[]): void {
  const { supervisor, mailboxes, requests } = team;
  // Mail that a transcript holds already is not added twice, and only wakes its reader. One that is parked sleeps on.
  const readBy = (name: string): Set<string> =>
    supervisor.find(name) && !requests.parks(name) ? team.answeredBy(name) : team.deliveredTo(name);
  const readers = new Set([LEAD, ...backlog.map(({ to }) => to)]);
  const read = new Set(backlog.length > 0 ? [...readers].flatMap((name) => [...readBy(name)]) : []);
  for (const mail of backlog) {
    if (read.has(mail.id)) continue;
    if (supervisor.find(mail.to)) mailboxes.post(mail);
    else if (mail.kind === "result") mailboxes.post({ ...mail, to: LEAD });
  }
}
