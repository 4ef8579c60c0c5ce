import { randomUUID } from 'node:crypto';
import { RESERVED_PREFIX, type Store } from '@ringway/contract';
import { specOf } from '@ringway/wiring';
import { holdsSlot, type Membership, slotFinder } from '../fleet/groups.ts';
import type { Server } from '../fleet/servers.ts';

/** The key outlasts a slow trial, and is soon gone if the trial breaks off. */
const KEY_TTL_MS = 60_000;

export interface Trial {
  /** Whether the node kept to the conditions of the writes. */
  readonly cas: boolean;
  /** Whether the replicas that could take over from it acknowledged them. */
  readonly confirmed: boolean;
}

/**
 * Goes through a lease on a key of its own with the cache's adapter.
 * Settings alone would miss a user who may not run scripts, or a server that is out of memory.
 */
export async function tryLease(server: Server): Promise<Trial> {
  const { address, settings, membership } = server;
  if (membership?.part === 'primary') return tryShard(server, membership);
  const store = (await specOf([address], {})).createStore(address, settings);
  try {
    return { cas: await keepsConditions(store, newKey()), confirmed: true };
  } finally {
    await store.close();
  }
}

async function tryShard(
  { address, settings }: Server,
  { seeds, shard }: Membership & { part: 'primary' },
): Promise<Trial> {
  const slotOf = await slotFinder(address);
  let key = newKey();
  while (!holdsSlot(shard, slotOf(key) ?? 0)) key = newKey();
  const group = (await import('@ringway/redis')).createRedisGroup(seeds, settings, { onMoves() {} });
  try {
    await group.started;
    const receipt = group.openReceipt(key);
    return { cas: await keepsConditions(group.shardOf(key).store, key), confirmed: await receipt.confirm() };
  } finally {
    await group.close();
  }
}

function newKey(): string {
  return `${RESERVED_PREFIX}doctor:${randomUUID()}`;
}

async function keepsConditions(store: Store, key: string): Promise<boolean> {
  const lease = await store.put(key, Buffer.from('lease'), KEY_TTL_MS, 'absent');
  if (!lease) return false;
  const filled = await store.put(key, Buffer.from('value'), KEY_TTL_MS, lease);
  const overwritten = await store.put(key, Buffer.from('stale'), KEY_TTL_MS, lease);
  const item = await store.get(key);
  await store.delete(key, 'always');
  return filled !== undefined && overwritten === undefined && item?.bytes.toString() === 'value';
}
