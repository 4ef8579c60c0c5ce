import { LocalCache, type PolicyName } from '@ringway/local';
import type { Names } from '../input/names.ts';

export interface ReplayPlan {
  readonly policies: readonly PolicyName[];
  /** Cache sizes, in entries. */
  readonly sizes: readonly number[];
}

export interface ReplayResult {
  readonly requests: number;
  /** In the plan's order. `hits` has a count for each size. */
  readonly policies: readonly { readonly policy: PolicyName; readonly hits: readonly number[] }[];
}

/**
 * Counts the hits of every policy at every size, in one pass over the keys. Each cache starts empty, and each miss
 * is followed by a set. Memory depends on the sizes, not on the length of the trace.
 */
export async function replay(batches: Names, { policies, sizes }: ReplayPlan): Promise<ReplayResult> {
  const rows = policies.map((policy) => ({
    policy,
    runs: sizes.map((maxEntries) => ({ cache: new LocalCache<string, true>({ policy, maxEntries }), hits: 0 })),
  }));
  const allRuns = rows.flatMap((row) => row.runs);
  let requests = 0;
  for await (const keys of batches) {
    requests += keys.length;
    for (const run of allRuns) run.hits += countHits(run.cache, keys);
  }
  return { requests, policies: rows.map(({ policy, runs }) => ({ policy, hits: runs.map((run) => run.hits) })) };
}

function countHits(cache: LocalCache<string, true>, keys: readonly string[]): number {
  let hits = 0;
  for (const key of keys) {
    if (cache.get(key)) hits++;
    else cache.set(key, true);
  }
  return hits;
}
