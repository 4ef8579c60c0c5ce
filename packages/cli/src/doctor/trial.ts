import { randomUUID } from 'node:crypto';
import { RESERVED_PREFIX, type Store } from '@ringway/contract';
import { specOf } from '@ringway/wiring';
import { holdsSlot, type Membership, slotFinder } from '../fleet/groups.ts';
import type { Server } from '../fleet/servers.ts';
import { failure, type Problem } from './problem.ts';

/** The key outlasts a slow trial, and is soon gone if the trial breaks off. */
const KEY_TTL_MS = 60_000;

const NO_CAS = failure(
  'NO_CAS',
  'It did not keep to the condition of a write, and leases need that',
  'If a proxy is in between, list the servers behind it',
);
const UNCONFIRMED = failure(
  'UNCONFIRMED',
  'A replica did not acknowledge a write in time, so no invalidation is confirmed',
  'Mend the replica that is slow, detached or down. One that is listed as failed is not waited for',
);

/**
 * Goes through a lease on a key of its own with the cache's adapter.
 * Settings alone would miss a user who may not run scripts, or a server that is out of memory.
 */
export async function tryLease(server: Server): Promise<Problem | undefined> {
  const { address, settings, membership } = server;
  if (membership?.part === 'primary') return tryShard(server, membership);
  const store = (await specOf([address], {})).createStore(address, settings);
  try {
    return (await keepsConditions(store, newKey())) ? undefined : NO_CAS;
  } finally {
    await store.close();
  }
}

async function tryShard(
  { address, settings }: Server,
  { seeds, shard }: Membership & { part: 'primary' },
): Promise<Problem | undefined> {
  const slotOf = await slotFinder(address);
  let key = newKey();
  while (!holdsSlot(shard, slotOf(key) ?? 0)) key = newKey();
  const group = (await import('@ringway/redis')).createRedisGroup(seeds, settings, { onMoves() {} });
  try {
    await group.started;
    const receipt = group.openReceipt(key);
    if (!(await keepsConditions(group.shardOf(key).store, key))) return NO_CAS;
    return (await receipt.confirm()) ? undefined : UNCONFIRMED;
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
