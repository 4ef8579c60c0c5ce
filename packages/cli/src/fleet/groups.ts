import { type NodeAddress, RingwayError } from '@ringway/contract';
import { nodeId } from '@ringway/core';
import type { ShardFacts } from '@ringway/redis';
import { nodeName } from '@ringway/ring';
import type { Server } from './servers.ts';

const NO_SLOTS = 'no node of the cluster has any slots. Create the cluster with redis-cli --cluster create';

/** What a server is to the cluster or the Sentinel group that it belongs to. */
export type Membership = { readonly seeds: readonly NodeAddress[] } & (
  | { readonly part: 'primary'; readonly shard: ShardFacts; readonly shards: readonly ShardFacts[] }
  | { readonly part: 'replica'; readonly shard: ShardFacts; readonly failed: boolean }
  /** A host of the URL that holds no keys. */
  | { readonly part: 'seed' | 'sentinel'; readonly shards: readonly ShardFacts[] }
  /** The whole group: before it has been asked for its servers, or with the reason why it did not name them. */
  | { readonly part: 'group'; readonly error?: unknown }
);

/** Asks the hosts of a URL for the shards, as a cache does when it starts. */
export async function askShards(seeds: readonly NodeAddress[], { settings }: Server): Promise<ShardFacts[]> {
  return (await import('@ringway/redis')).inspectRedisGroup(seeds, settings);
}

/** Replaces each group by its servers as they are now. A group that does not answer stays, with the error. */
export async function expandGroups(servers: readonly Server[]): Promise<Server[]> {
  const expanded = new Map<string, Server>();
  for (const server of (await Promise.all(servers.map(expand))).flat()) {
    const id = server.membership?.part === 'group' ? server.name : nodeId(server.address);
    if (!expanded.has(id)) expanded.set(id, server);
  }
  return [...expanded.values()];
}

async function expand(group: Server): Promise<Server[]> {
  if (group.membership?.part !== 'group') return [group];
  const { role, membership } = group;
  const { seeds } = membership;
  let shards: ShardFacts[];
  try {
    shards = await askShards(seeds, group);
    if (shards.length === 0) throw new RingwayError('MISCONFIGURED', NO_SLOTS);
  } catch (error) {
    return [{ ...group, membership: { ...membership, error } }];
  }
  const serverOf = ({ address, settings }: ShardFacts['primary'], membership: Membership): Server => ({
    name: settings.name,
    role,
    address,
    settings,
    membership,
  });
  const members = shards
    .toSorted((a, b) => (a.ranges[0]?.[0] ?? 0) - (b.ranges[0]?.[0] ?? 0))
    .flatMap((shard) => [
      serverOf(shard.primary, { seeds, part: 'primary', shard, shards }),
      ...shard.replicas.map((replica) => serverOf(replica, { seeds, part: 'replica', shard, failed: replica.failed })),
    ]);
  const part = group.address.group?.kind === 'sentinel' ? 'sentinel' : 'seed';
  const hosts = seeds.map((address) =>
    serverOf({ address, settings: { ...group.settings, name: nodeName(address) } }, { seeds, part, shards }),
  );
  return [...members, ...hosts];
}

export function countSlots({ ranges }: ShardFacts): number {
  return ranges.reduce((sum, [first, last]) => sum + last - first + 1, 0);
}

export function holdsSlot({ ranges }: ShardFacts, slot: number): boolean {
  return ranges.some(([first, last]) => first <= slot && slot <= last);
}

/** The slot of a key in a cluster. Under sentinels there are no slots. */
export async function slotFinder({ group }: NodeAddress): Promise<(storedKey: string) => number | undefined> {
  return group?.kind === 'cluster' ? (await import('@ringway/redis')).slotOf : () => undefined;
}
