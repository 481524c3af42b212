import { Transcript } from "../agent/transcript.js";
import { hasCode, messageOf } from "../core/errors.js";
import type { Role } from "../core/role.js";
import type { TurnHost, TurnJob, TurnOutcome, TurnRunner } from "../core/turn.js";
import { Teammate } from "../team/teammate.js";
import type { Surroundings } from "./outside-turn.js";
import { checkInstalled, launchOf } from "./presets.js";
import type { Seat } from "./seat.js";

/** Runs the turns of teammates whose role names a command. The protocol's packages load with the first such turn. */
export class OutsideRunner implements TurnRunner {
  readonly #seats = new Map<string, Seat>();

  constructor(
    private readonly surroundings: () => Surroundings,
    private readonly home: { env: NodeJS.ProcessEnv; root: string },
  ) {}

  /** Fails, saying what to install, unless the role's program is there. */
  async check(role: Role): Promise<this> {
    await checkInstalled(role, this.surroundings().runner, this.home.root);
    return this;
  }

  async run(job: TurnJob, host: TurnHost, signal: AbortSignal): Promise<TurnOutcome> {
    const around = this.surroundings();
    const teammate = around.team.supervisor.find(job.agent)?.duty;
    // It is being stopped.
    if (!(teammate instanceof Teammate)) return { kind: "interrupted" };
    let transcript: Transcript | undefined;
    try {
      const [{ Seat }, { OutsideTurn }] = await Promise.all([import("./seat.js"), import("./outside-turn.js")]);
      const launch = launchOf(around.team.profiles.role(teammate.profile.role), this.home.env);
      const seat = this.#seats.get(job.agent) ?? new Seat(around.runner, launch);
      this.#seats.set(job.agent, seat);
      transcript = new Transcript(job.transcript);
      if (job.restart) transcript.restart();
      const outcome = await new OutsideTurn(around, { teammate, seat, transcript, job, host, signal }).run();
      // Whatever led it astray is in its history, so the next attempt gets a new process.
      if (outcome.kind === "fault" || outcome.kind === "failed") await seat.close();
      return outcome;
    } catch (error) {
      await this.release(job.agent);
      const cause = hasCode(error, "write_failed") ? "storage" : "crashed";
      return { kind: "failed", cause, message: messageOf(error) };
    } finally {
      transcript?.close();
    }
  }

  async release(agent: string): Promise<void> {
    const seat = this.#seats.get(agent);
    this.#seats.delete(agent);
    await seat?.close();
  }

  async close(): Promise<void> {
    await Promise.all([...this.#seats.keys()].map((agent) => this.release(agent)));
  }
}
