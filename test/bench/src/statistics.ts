/** The middle of several rounds, and their extremes. */
export interface Spread {
  readonly median: number;
  readonly least: number;
  readonly most: number;
}

/** The smallest of the `sorted` values that at least this share of them do not exceed. */
export function percentile(sorted: ArrayLike<number>, share: number): number {
  const value = sorted[Math.max(Math.ceil(share * sorted.length) - 1, 0)];
  if (value === undefined) throw new RangeError('A percentile needs at least one value');
  return value;
}

export function median(values: readonly number[]): number {
  const sorted = Float64Array.from(values).sort();
  return (percentile(sorted, 0.5) + (sorted[sorted.length >> 1] as number)) / 2;
}

/** Divides round by round, so that a slow spell of the machine, which hits both sides of a round, cancels out. */
export function pairedRatio(above: readonly number[], below: readonly number[]): Spread {
  if (above.length !== below.length) throw new RangeError('Both sides of a ratio need the same rounds');
  const ratios = above.map((value, round) => value / (below[round] as number));
  return { median: median(ratios), least: Math.min(...ratios), most: Math.max(...ratios) };
}

/** Who goes when in a round. Each round starts one further on, so that nobody is always first. */
export function turnOrder<T>(entrants: readonly T[], round: number): T[] {
  const first = round % entrants.length;
  return [...entrants.slice(first), ...entrants.slice(0, first)];
}
