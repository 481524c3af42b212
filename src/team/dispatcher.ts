import { LEAD } from "../core/ids.js";
import type { Task } from "../core/task.js";
import type { TeamContext } from "./context.js";
import type { Recruit, Staff } from "./staff.js";
import type { Teammate } from "./teammate.js";

interface Round {
  claimers: Teammate[];
  recruits: Recruit[];
}

/** Pairs ready tasks with free teammates, and hires more when there are too few. It runs on events and asks no model. */
export class Dispatcher {
  enabled = false;
  #running = false;
  #again = false;

  constructor(
    private readonly team: TeamContext,
    private readonly staff: Staff,
  ) {}

  /** Something changed that may let a task start. Rounds never overlap, so each plans from committed state. */
  poke(): void {
    this.#again = true;
    if (this.#running || !this.enabled) return;
    this.#running = true;
    this.team.pulse.track(this.#run());
  }

  async #run(): Promise<void> {
    try {
      // Lets the changes of this tick gather.
      await undefined;
      while (this.#again && this.enabled && !this.team.supervisor.paused) {
        this.#again = false;
        await this.#dispatch();
      }
    } finally {
      this.#running = false;
    }
  }

  async #dispatch(): Promise<void> {
    const { claimers, recruits } = this.#plan();
    const steps = await Promise.allSettled([
      ...claimers.map((teammate) => this.#claimFor(teammate)),
      ...recruits.map(async (recruit) => this.#claimFor(await this.staff.hire(recruit))),
    ]);
    for (const step of steps) if (step.status === "rejected") throw step.reason;
    if (this.#again) return;
    for (const teammate of this.staff.teammates) {
      if (teammate.available && teammate.worked) this.team.pulse.track(this.staff.rest(teammate));
    }
  }

  async #claimFor(teammate: Teammate): Promise<void> {
    const accepts = (task: Task): boolean => this.#suits(teammate, task) && !this.#inHandover(task);
    const claim = await this.team.board.claim(teammate.member.name, { accepts });
    if (claim) await this.staff.give(teammate, claim);
  }

  #plan(): Round {
    const { board, policy, supervisor, requests } = this.team;
    const round: Round = { claimers: [], recruits: [] };
    if (board.current.readyCount === 0) return round;

    // A teammate that waits for a person does not count, so that one question parks one task and not the team.
    const parked = new Set(requests.forPerson.map(({ agent }) => agent));
    const present = this.staff.teammates.filter(({ agent }) => !agent.stopping && !parked.has(agent.name));
    const free = new Set(present.filter(({ available }) => available));
    const named = present.filter(({ member }) => !member.hired);
    let places = policy.teammates - present.filter((each) => each.member.hired && !free.has(each)).length;
    let vacancies = this.#leadIsStaffing ? 0 : supervisor.room;
    if (free.size === 0 && (places <= 0 || vacancies <= 0)) return round;

    const names = this.staff.freeNames();
    const ready = board.current.ready().filter((task) => !this.#inHandover(task));
    for (const task of [...ready.filter(({ owner }) => owner), ...ready.filter(({ owner }) => !owner)]) {
      const teammate = [...free].find((each) => (places > 0 || !each.member.hired) && this.#suits(each, task));
      const role = task.agent ?? policy.agent;
      if (teammate) {
        free.delete(teammate);
        round.claimers.push(teammate);
        if (teammate.member.hired) places--;
      } else if (places > 0 && vacancies > 0 && this.#needsRecruit(task, role, named)) {
        round.recruits.push({ name: names.next().value, role, hired: true });
        places--;
        vacancies--;
      }
      if (free.size === 0 && (places <= 0 || vacancies <= 0)) break;
    }
    return round;
  }

  /** A lead that has just filled the board may be about to name its own team. */
  get #leadIsStaffing(): boolean {
    const lead = this.team.supervisor.find(LEAD);
    return lead?.state === "running" && !this.staff.teammates.some(({ member }) => member.hired);
  }

  #needsRecruit(task: Task, role: string, named: Teammate[]): boolean {
    const known = this.team.profiles.roles.some(({ name }) => name === role);
    return known && !task.owner && !named.some((teammate) => this.#suits(teammate, task));
  }

  #suits({ member, profile }: Teammate, { owner, agent }: Task): boolean {
    if (owner) return owner === member.name;
    if (agent) return agent === member.role || agent === member.name;
    return member.hired ? member.role === this.team.policy.agent : profile.writes;
  }

  #inHandover({ id }: Task): boolean {
    return this.team.handovers.has(id);
  }
}
