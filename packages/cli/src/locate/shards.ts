import { RingwayError } from '@ringway/contract';
import { askShards, holdsSlot, slotFinder } from '../fleet/groups.ts';
import type { Server } from '../fleet/servers.ts';
import { standInName } from '../fleet/stand-in.ts';

/** The servers that hold one key. */
export interface Holders {
  /** If the owner is in a Redis Cluster. */
  readonly slot?: number;
  readonly owner: string;
  readonly replicas: readonly string[];
}

export type FindShard = (storedKey: string) => Holders;

/** Asks each group among `servers` for its shards, and gives a way to search them under the name of its stand-in. */
export async function shardFinders(servers: readonly Server[]): Promise<Map<string, FindShard>> {
  const finders = new Map<string, FindShard>();
  for (const server of servers) {
    if (!server.membership || server.role === 'bus') continue;
    const shards = await askShards(server.membership.seeds, server);
    const slotOf = await slotFinder(server.address);
    finders.set(standInName(server.membership.seeds), (storedKey) => {
      const slot = slotOf(storedKey);
      const shard = shards.find((each) => slot === undefined || holdsSlot(each, slot));
      if (!shard)
        throw new RingwayError('MISCONFIGURED', `No node of ${server.name} owns slot ${slot}. Run ringway doctor`);
      const replicas = shard.replicas.map(({ settings }) => settings.name);
      return { ...(slot !== undefined && { slot }), owner: shard.primary.settings.name, replicas };
    });
  }
  return finders;
}
