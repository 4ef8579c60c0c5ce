import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { newKey, openCache, openRouter, record } from './support/clients.ts';
import { Database } from './support/database.ts';
import {
  cluster,
  failOver,
  GROUP_KINDS,
  keysIn,
  owed,
  sentinel,
  shareGroups,
  untilServedBy,
  WAITING,
} from './support/groups.ts';
import { shareProcesses } from './support/processes.ts';

const groupOf = shareGroups();
const inProcesses = shareProcesses();
// Processes start, and a whole group settles several times, within one test.
vi.setConfig({ testTimeout: 180_000 });

const CONFIRMED = { confirmed: true };
const UNCONFIRMED = { confirmed: false };

async function setUp(kind, count, options = {}) {
  const group = groupOf(kind);
  const [shard] = group.shards;
  const keys = await keysIn(group, shard, count);
  const cache = await openCache(group.url, { ...WAITING, ...options });
  const database = new Database(keys);
  await database.readThrough(cache);
  await group.settle();
  return { group, shard, keys, cache, database };
}

async function impair(replica, fault) {
  onTestFinished(() => replica.rejoin());
  await replica[fault]();
}

describe.each(GROUP_KINDS)('$name', (kind) => {
  test.each(['killed', 'deposed'])('a primary that is %s while its replica lags undoes no delete', async (fate) => {
    const { group, shard, keys, cache, database } = await setUp(kind, 12);
    const [confirmed, unconfirmed, replaced, ...others] = keys;
    const [bystander] = await inProcesses(1, group.url, WAITING);
    const old = shard.primary;
    expect(await cache.write(confirmed, () => database.change([confirmed], 'new'))).toMatchObject(CONFIRMED);
    await shard.replicas[0].lag();
    database.change([unconfirmed, replaced], 'new');
    expect(await Promise.all([cache.delete(unconfirmed), cache.set(replaced, 'new')])).toEqual([
      UNCONFIRMED,
      UNCONFIRMED,
    ]);
    expect(await owed(cache)).toBe(2);
    expect(await database.readThrough(cache, others)).toEqual([]);

    await failOver(group, shard, fate);
    expect(await cache.getMany([confirmed, unconfirmed])).toEqual(new Map());
    await untilServedBy(cache, shard);
    await untilServedBy(bystander, shard);
    // A cluster's newcomer is told of no other node than the deposed one.
    const url = kind === cluster && fate === 'deposed' ? `redis+cluster://${old.address}` : group.url;
    for (const reader of [cache, bystander, await openCache(url, WAITING)]) {
      expect([...(await reader.getMany(keys)).keys()]).toEqual(others);
    }
    await expect.poll(() => cache.delete(others[0])).toEqual(CONFIRMED);
    expect(await shard.primary.command('EXISTS', others[0])).toBe(0);
  });

  test('a primary confirms nothing while a replica that could be promoted is cut off from it', async () => {
    const { group, shard, keys, cache } = await setUp(kind, 2);
    const [key, witness] = keys;
    const [old, successor] = [shard.primary, shard.replicas[0]];
    // This is also all that a deposed primary shows to a process that has not heard yet.
    await impair(successor, 'detach');
    expect(await cache.delete(key)).toEqual(UNCONFIRMED);
    expect([await old.command('EXISTS', key), await successor.command('DBSIZE')]).toEqual([
      0,
      (await old.command('DBSIZE')) + 1,
    ]);
    expect(await cache.get(witness)).toBeDefined();
    await successor.rejoin();
    await group.settle();
    await expect.poll(() => owed(cache)).toBe(0);
    expect(await cache.delete(witness)).toEqual(CONFIRMED);
  });

  test('a lagging replica holds up every kind of write, and no read', async () => {
    const { group, shard, keys, cache } = await setUp(kind, 4);
    const [key, updated, warm, counter] = keys;
    const [hasty, second] = [await openCache(`${group.url}?confirm=primary`), await openCache(group.url, WAITING)];
    const router = await openRouter(group.url, WAITING);
    await router.delete(counter);
    await impair(shard.replicas[0], 'lag');
    expect(await hasty.delete(key)).toEqual(CONFIRMED);
    let ended = 0;
    // The second delete finds no key, so it gives the replica nothing to acknowledge by itself.
    const writes = [
      second.delete(key),
      cache.update(updated, () => 'new'),
      router.increment(counter).catch((error) => error),
    ];
    for (const write of writes) write.then(() => ended++);
    await expect
      .poll(async () => String(await shard.primary.command('INFO', 'clients')))
      .toContain('blocked_clients:3');
    expect([await cache.get(warm), ended]).toEqual([`row ${warm}`, 0]);
    expect(await Promise.all(writes)).toMatchObject([UNCONFIRMED, UNCONFIRMED, { code: 'TIMEOUT', sent: true }]);
    expect(await router.get(counter)).toEqual(Buffer.from('1'));
    expect(await second.close()).toEqual({ unconfirmed: 1 });
  });

  test('a transaction of 20 tagged writes sends them all before its first wait for a lagging replica ends', async () => {
    const { shard, keys, cache } = await setUp(kind, 20, { timeout: 5000 });
    await impair(shard.replicas[0], 'lag');
    const [tag, ended] = [newKey(), vi.fn()];
    const startedAt = performance.now();
    const written = cache.transaction(async () => {
      for (const key of keys) await cache.write(key, () => {}, { tags: tag });
    });
    written.then(ended);
    await expect.poll(() => shard.primary.command('EXISTS', keys.at(-1))).toBe(0);
    expect(ended).not.toHaveBeenCalled();
    expect(await written).toMatchObject(UNCONFIRMED);
    expect(performance.now() - startedAt).toBeLessThan(2 * 5000);
  });

  test('a full primary confirms a delete, and one WAIT serves a whole batch', async () => {
    const { shard, keys, cache } = await setUp(kind, 200);
    onTestFinished(() => shard.primary.command('CONFIG', 'SET', 'maxmemory', 0));
    await shard.primary.command('CONFIG', 'SET', 'maxmemory', 1);
    await shard.primary.command('CONFIG', 'RESETSTAT');
    expect(await cache.delete(keys)).toEqual(CONFIRMED);
    const [, waits] = /cmdstat_wait:calls=(\d+)/.exec(String(await shard.primary.command('INFO', 'commandstats')));
    expect(Number(waits)).toBeLessThan(keys.length / 4);
    expect(await shard.primary.command('KEYS', '~rw:probe*')).toEqual([]);
  });

  test('the bus follows a failover, whichever shard it is on', async () => {
    const group = groupOf(kind);
    const shard = kind === cluster ? await group.shardOf('~rw:bus:0') : group.shards[0];
    const [key] = await keysIn(group, shard, 1);
    const options = { ...WAITING, bus: group.url, local: { ttl: '1h' } };
    const [writer, reader] = [await openCache(group.url, options), await openCache(group.url, options)];
    const subscribers = async () => Number((await shard.primary.command('PUBSUB', 'NUMSUB', '~rw:bus:0'))[1]);
    expect(await subscribers()).toBe(2);
    await failOver(group, shard, 'demoted');
    await expect.poll(subscribers).toBe(2);
    await expect.poll(() => writer.set(key, 'old')).toEqual(CONFIRMED);
    const requests = record(reader, 'request');
    const isLocal = async () => {
      const before = requests.length;
      return (await reader.get(key)) === 'old' && requests.length === before;
    };
    await expect.poll(isLocal).toBe(true);
    await writer.set(key, 'new');
    await expect.poll(() => reader.get(key)).toBe('new');
  });
});

test('a page that another process makes from a row which a failover brought back ends with the replay', async () => {
  const group = groupOf(cluster);
  const [shard, other] = group.shards;
  const [[row], [page]] = [await keysIn(group, shard, 1), await keysIn(group, other, 1)];
  // A mark on the row's shard would be owed a delete of its own, whose replay would end the page too.
  let tag = newKey();
  while ((await group.shardOf(`~rw:t:${tag}`)) === shard) tag = newKey();
  const [writer, renderer] = await inProcesses(2, group.url, WAITING);
  const reader = await openCache(group.url, WAITING);
  const database = new Database([row], () => 'old');
  const render = async () => `made of ${await renderer.getOrLoad(row, () => database.rows.get(row))}`;
  const visit = () => renderer.getOrLoad(page, render, { tags: [tag] });
  expect(await visit()).toBe('made of old');
  await group.settle();
  await shard.replicas[0].lag();
  expect(await writer.write(row, () => database.change([row], 'new'), { tags: [tag] })).toMatchObject(UNCONFIRMED);
  expect([await owed(writer), await reader.get(page)]).toEqual([1, undefined]);

  onTestFinished(() => void writer.resume());
  writer.stop();
  await failOver(group, shard, 'killed');
  await expect.poll(() => renderer.get(row)).toBe('old');
  expect([await visit(), await reader.get(page)]).toEqual(['made of old', 'made of old']);

  writer.resume();
  await untilServedBy(writer, shard);
  expect([await reader.get(page), await visit()]).toEqual([undefined, 'made of new']);
});

test('writes are confirmed again once the sentinels list a dead replica as failed', async () => {
  const { group, shard, keys, cache } = await setUp(sentinel, 1);
  const [replica] = shard.replicas;
  onTestFinished(() => replica.restart().then(() => group.settle()));
  await replica.kill();
  await expect.poll(() => cache.delete(keys), { timeout: 20_000 }).toEqual(CONFIRMED);
  await expect.poll(() => owed(cache)).toBe(0);
});

test('a process goes on while the sentinels are gone, and starts while one is frozen', async () => {
  const { group, keys, cache, database } = await setUp(sentinel, 2);
  const [first, ...others] = group.sentinels;
  onTestFinished(() => Promise.all(group.sentinels.map((node) => node.thaw())).then(() => group.settle()));
  await first.freeze();
  expect(await database.readThrough(await openCache(group.url, { timeout: '1m' }))).toEqual([]);
  await Promise.all(others.map((node) => node.freeze()));
  expect(await cache.delete(keys[0])).toEqual(CONFIRMED);
  expect(await database.readThrough(cache)).toEqual([keys[0]]);
});
