/** What the checks so far say about one waiting entry. */
export type Standing =
  | { kind: "fresh" }
  /** It passed, but something else landed first. */
  | { kind: "cleared" }
  /** It was in a red batch. All members of that batch share this object. */
  | { kind: "suspect" }
  /** It failed among many failures, which checks that disturb each other would also explain. */
  | { kind: "doubtful" };

export interface Ranked {
  standing: Standing;
}

/** Chooses up to `width` batches to check side by side, each on top of the tip. With no suspects that is one batch. */
export function chooseBatches<T extends Ranked>(waiting: T[], width: number): T[][] {
  const those = (...kinds: Standing["kind"][]): T[] => waiting.filter(({ standing }) => kinds.includes(standing.kind));
  const [doubtful] = those("doubtful");
  if (doubtful) return [[doubtful]];

  const cleared = those("cleared");
  const hopeful = those("cleared", "fresh");
  // Cleared entries also go by themselves, so that a bad newcomer does not hold them up again.
  const batches = [hopeful, cleared.length < hopeful.length && width > 2 ? cleared : []].filter(
    (batch) => batch.length > 0,
  );
  const redBatches = [...new Set(those("suspect").map(({ standing }) => standing))];
  const lanes = Math.max(1, width - batches.length);
  const parts = redBatches.flatMap((red) => {
    const members = waiting.filter(({ standing }) => standing === red);
    return split(members, Math.max(2, Math.floor(lanes / redBatches.length)));
  });
  return [...parts.slice(0, lanes), ...batches].slice(0, width);
}

/** Earlier parts are never smaller, so of two entries that only fail together the earlier one lands. */
function split<T>(items: T[], count: number): T[][] {
  const rest = [...items];
  const parts: T[][] = [];
  while (rest.length > 0) parts.push(rest.splice(0, Math.ceil(rest.length / (count - parts.length))));
  return parts;
}

/** Narrows suspicion to a red batch, or to its newcomers if the others have passed before. */
export function suspect<T extends Ranked>(batch: T[]): void {
  const unproven = batch.filter(({ standing }) => standing.kind !== "cleared");
  const standing: Standing = { kind: "suspect" };
  for (const member of unproven.length > 0 ? unproven : batch) member.standing = standing;
}
