import type { Session, Team } from "../index.js";

export interface Served {
  team: Team;
  /** The team's leader, when that is in this process. Without it the server follows the team's log. */
  session?: Session;
}
