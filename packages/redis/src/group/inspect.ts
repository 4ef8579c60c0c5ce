import type { GroupSettings, NodeAddress } from '@ringway/contract';
import { type Access, accessTo } from './access.ts';
import { Lookout } from './lookout.ts';

/** One shard of a group. Each server comes with what `inspectRedis` needs to reach it. */
export interface ShardFacts {
  readonly primary: Access;
  readonly replicas: readonly (Access & { readonly failed: boolean; readonly isBystander: boolean })[];
  /** The first and the last slot of each run. Under sentinels there is one slot, 0. */
  readonly ranges: readonly (readonly [number, number])[];
}

/** Asks a cluster or its sentinels for the shards, once. It rejects with the cause if none answers. */
export async function inspectRedisGroup(seeds: readonly NodeAddress[], settings: GroupSettings): Promise<ShardFacts[]> {
  const seed = seeds[0] as NodeAddress;
  const lookout = new Lookout(seeds, settings, {});
  await lookout.look();
  const { view, failure } = lookout;
  lookout.close();
  if (!view) throw failure;
  return view.shards.map(({ primary, replicas, ranges }) => ({
    primary: accessTo(primary, seed, settings),
    replicas: replicas.map((replica) => ({
      ...accessTo(replica, seed, settings),
      failed: replica.failed,
      isBystander: replica.isBystander,
    })),
    ranges,
  }));
}
