/** One line of the table. */
export interface Measure {
  measure: string;
  ours: number;
  baseline?: number;
  unit: string;
  /** What the goal is set for. Without a ratio, the goal is for `ours` itself. */
  ratio?: number;
  /** A least value, unless it is a `ceiling`. */
  goal: number;
  ceiling?: boolean;
  note?: string;
}

export interface Inputs {
  seed: number;
  /** Plan files to schedule in place of the generated graphs. */
  graphs: string[];
  /** An empty folder, removed afterwards. */
  folder: string;
}

export function meetsGoal({ ours, ratio = ours, goal, ceiling }: Measure): boolean {
  return ceiling ? ratio <= goal : ratio >= goal;
}

/** For a cost, such as a time, that should be `goal` times smaller than the baseline's. */
export function timesLess(measure: string, ours: number, baseline: number, unit: string, goal: number): Measure {
  return { measure, ours, baseline, unit, ratio: baseline / ours, goal };
}

export async function timed(action: () => unknown): Promise<number> {
  const start = performance.now();
  await action();
  return performance.now() - start;
}

/** The median of each side's figures. The sides take turns, so that a change in load meets both. */
export async function inTurns(
  rounds: number,
  ours: () => Promise<number>,
  baseline: () => Promise<number>,
): Promise<[ours: number, baseline: number]> {
  const figures: [number[], number[]] = [[], []];
  for (let round = 0; round < rounds; round++) {
    figures[0].push(await ours());
    figures[1].push(await baseline());
  }
  return [percentile(figures[0], 50), percentile(figures[1], 50)];
}

export function percentile(values: number[], percent: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil((values.length * percent) / 100) - 1] ?? Number.NaN;
}

export function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
