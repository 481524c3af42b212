import { isOpen, type Task } from "../../src/core/task.js";

/**
 * The ids along the longest chain of open tasks, first to last; with none open, of all tasks.
 * A task weighs its estimate, or else the mean of those that are given.
 */
export function criticalPath(all: readonly Task[]): string[] {
  const tasks = new Map((all.some(isOpen) ? all.filter(isOpen) : all).map((task) => [task.id, task]));
  const estimates = all.flatMap(({ estimate }) => estimate ?? []);
  const usual = estimates.reduce((sum, minutes) => sum + minutes, 0) / estimates.length || 1;
  const chains = new Map<string, Chain>();
  const chainTo = ({ id, blockedBy, estimate = usual }: Task): Chain => {
    const known = chains.get(id);
    if (known) return known;
    // Links that arrive one event at a time can form a cycle for a moment.
    const chain: Chain = { id, minutes: 0 };
    chains.set(id, chain);
    const before = longest(blockedBy.flatMap((blocker) => tasks.get(blocker) ?? []).map(chainTo));
    return Object.assign(chain, {
      before: before?.minutes ? before : undefined,
      minutes: (before?.minutes ?? 0) + estimate,
    });
  };
  const path: string[] = [];
  for (let link = longest([...tasks.values()].map(chainTo)); link; link = link.before) path.push(link.id);
  return path.reverse();
}

interface Chain {
  id: string;
  minutes: number;
  before?: Chain;
}

function longest(chains: Chain[]): Chain | undefined {
  return chains.reduce<Chain | undefined>(
    (best, chain) => (best && best.minutes >= chain.minutes ? best : chain),
    undefined,
  );
}
