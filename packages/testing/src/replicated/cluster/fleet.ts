import { RingwayError } from '@ringway/contract';
import { invalidOption, wholeNumber, wrongKind } from '@ringway/options';
import { readFleetOptions } from '../../fleet/options.ts';
import type { ClusterFleet, ClusterFleetOptions, ClusterShard, SlotMove } from '../api.ts';
import { REPLICATED_READERS } from '../settings.ts';
import { openSite } from '../site.ts';
import { Cluster } from './cluster.ts';
import { SLOTS } from './node-table.ts';
import { Transfer } from './slot-move.ts';

const MAX_SHARDS = 16;
/** Redis's own default. */
const DOWN_AFTER_MS = 15_000;
const SLOTS_AT_ONCE = 1024;

const READERS = { ...REPLICATED_READERS, shards: wholeNumber(1, MAX_SHARDS), emptyShards: wholeNumber(0) };

export async function startCluster(options: ClusterFleetOptions): Promise<ClusterFleet> {
  const {
    shards: full = 3,
    emptyShards = 0,
    downAfter = DOWN_AFTER_MS,
    ...settings
  } = readFleetOptions(READERS, options);
  const empty = wholeNumber(0, MAX_SHARDS - full)(emptyShards, 'emptyShards');
  if (settings.autoFailover && full < 3)
    throw new RingwayError(
      'INVALID_OPTION',
      `autoFailover needs 3 shards or more, since a majority of the primaries must vote; got ${full}`,
    );
  return openSite({ ...settings, downAfterMs: downAfter }, async (site) => {
    const cluster = new Cluster(site);
    await cluster.start(full, empty);
    const seeds = cluster.members.map(({ address }) => address);
    return {
      ...slotParts(cluster),
      url: site.access.urlOf('+cluster', settings.login, seeds),
      settle: () => cluster.settle(),
    };
  });
}

function slotParts(cluster: Cluster): Pick<ClusterFleet, 'shards' | 'slotOf' | 'shardOf' | 'moveSlots' | 'beginMove'> {
  const shards = cluster.shards.map(
    (shard) =>
      Object.defineProperty(shard.api, 'slots', {
        enumerable: true,
        get: () => cluster.slotsOf(shard),
      }) as ClusterShard,
  );

  async function slotOf(key: string): Promise<number> {
    const member = cluster.members.find((member) => member.state === 'running');
    if (!member) throw new Error('Cannot ask for a slot: no node is running');
    return (await member.node.command('CLUSTER', 'KEYSLOT', key)) as number;
  }

  /** Slots that are in place already are left out. */
  function transfersOf(slots: Iterable<number>, to: ClusterShard, slotsAtOnce: number): Transfer[] {
    const target = cluster.shards[shards.indexOf(to)];
    if (!target) throw wrongKind('The target of a move', "one of the fleet's shards", to);
    if (typeof slots !== 'object') throw invalidOption('slots', 'a list, such as [42] or shard.slots', slots);
    const wanted = new Set(Array.from(slots, (slot) => wholeNumber(0, SLOTS - 1)(slot, 'A slot')));
    return cluster.shards
      .filter((source) => source !== target)
      .flatMap((source) => {
        const owned = cluster.slotsOf(source).filter((slot) => wanted.has(slot));
        const transfers: Transfer[] = [];
        while (owned.length > 0)
          transfers.push(new Transfer(owned.splice(0, slotsAtOnce), source.primary, target.primary));
        return transfers;
      });
  }

  return {
    shards,
    slotOf,
    async shardOf(key) {
      const slot = await slotOf(key);
      return shards.find((shard) => shard.slots.includes(slot)) as ClusterShard;
    },
    async moveSlots(slots, to) {
      for (const transfer of transfersOf(slots, to, SLOTS_AT_ONCE)) {
        await transfer.begin();
        await transfer.finish();
      }
      await cluster.settle();
    },
    async beginMove(slots, to): Promise<SlotMove> {
      const transfers = transfersOf(slots, to, SLOTS);
      for (const transfer of transfers) await transfer.begin();
      return {
        async moveKeys(limit = Infinity) {
          const most = wholeNumber(0)(limit, 'limit');
          let moved = 0;
          for (const transfer of transfers) moved += await transfer.moveKeys(most - moved);
          return moved;
        },
        async finish() {
          for (const transfer of transfers.splice(0)) await transfer.finish();
          await cluster.settle();
        },
      };
    },
  };
}
