import { setTimeout as sleep } from 'node:timers/promises';
import { startFleet } from 'ringway/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { newKey, newKeys, openCache, openRouter, record, statsOfNode, untilNodeIs } from './support/clients.ts';
import { Database } from './support/database.ts';
import { cluster, keysIn, owed, shareGroups, untilServedBy, WAITING } from './support/groups.ts';
import { shareProcesses } from './support/processes.ts';

const growing = { ...cluster, options: { emptyShards: 1 } };
const groupOf = shareGroups([growing]);
const inProcesses = shareProcesses();
// Processes start, and a whole group settles several times, within one test.
vi.setConfig({ testTimeout: 180_000 });

const CONFIRMED = { confirmed: true };

/** Repeats each task until the result is called, which then gives how often each ran. */
function keepDoing(tasks) {
  let stopped = false;
  const runs = tasks.map(() => 0);
  const ended = Promise.all(
    tasks.map(async (task, index) => {
      for (; !stopped; runs[index]++) await task(runs[index]);
    }),
  );
  ended.catch(() => {});
  onTestFinished(() => {
    stopped = true;
  });
  return {
    /** Waits until each task has run from start to end once more. */
    async round() {
      const before = [...runs];
      await Promise.race([
        ended,
        expect.poll(() => runs.every((count, index) => count > before[index] + 1), { timeout: 30_000 }).toBe(true),
      ]);
    },
    async stop() {
      stopped = true;
      await ended;
      return runs;
    },
  };
}

/** Each process changes a row of its own, and after each confirmed write another process must see it. */
function writeAndCheck(caches, keys, database) {
  return caches.map((cache, index) => async (run) => {
    const key = keys[index];
    database.change([key], run);
    expect(await (run % 3 === 0 ? cache.set(key, run) : cache.delete(key))).toEqual(CONFIRMED);
    expect(await caches[(index + 1) % caches.length].getOrLoad(key, () => database.rows.get(key))).toBe(run);
  });
}

test('slots move under three processes with no stale read, no failed call and no double count', async () => {
  const group = groupOf(growing);
  const caches = await inProcesses(3, group.url);
  const router = await openRouter(group.url);
  const [counter, total, ordered, ...keys] = await keysIn(group, group.shards[0], 26);
  const [written, warm] = [keys.slice(0, 3), keys.slice(3)];
  const database = new Database(keys);
  await database.readThrough(caches[0]);
  const slots = await Promise.all([counter, total, ordered, ...keys].map((key) => group.slotOf(key)));
  const traffic = keepDoing([
    async (run) => {
      const counts = await Promise.all([1, 2, 3].map(() => router.increment(counter)));
      expect(counts).toEqual([3 * run + 1, 3 * run + 2, 3 * run + 3]);
    },
    async () => {
      const calls = [router.set(ordered, 'a'), router.delete(ordered), router.get(ordered), router.set(ordered, 'b')];
      expect(await Promise.all([...calls, router.get(ordered)])).toEqual([
        undefined,
        true,
        undefined,
        undefined,
        Buffer.from('b'),
      ]);
    },
    async () => expect(await database.readThrough(caches[1], warm)).toEqual([]),
    ...writeAndCheck(caches, written, database),
    ...caches.map(
      (cache) => async () => expect(await cache.update(total, (sum = 0) => sum + 1)).toMatchObject(CONFIRMED),
    ),
  ]);
  // The empty shard gains its first slots and loses its last.
  for (const shard of [group.shards[3], group.shards[0]]) {
    const move = await group.beginMove(new Set(slots), shard);
    await traffic.round();
    await move.moveKeys(10);
    await traffic.round();
    await move.finish();
    await traffic.round();
  }
  const runs = await traffic.stop();
  expect(await caches[0].get(total)).toBe(runs.slice(-3).reduce((sum, count) => sum + count));
  expect(String(await router.get(counter))).toBe(`${3 * runs[0]}`);
  expect(String(await group.shards[0].primary.command('INFO', 'errorstats'))).toMatch(/errorstat_ASK/);
});

test('an unconfirmed delete follows its slot to another shard', async () => {
  const group = groupOf(growing);
  const [from, to] = group.shards;
  const [key] = await keysIn(group, from, 1);
  await Promise.all(group.nodes.map((node) => node.command('ACL', 'SETUSER', 'mover', 'on', '>secret', '~*', '+@all')));
  const cache = await openCache(group.url.replace('//', '//mover:secret@'), WAITING);
  await cache.set(key, 'old');
  await from.primary.command('ACL', 'DELUSER', 'mover');
  expect(await cache.delete(key)).toEqual({ confirmed: false });
  await untilNodeIs('down', cache, from.primary);
  expect(await from.primary.command('EXISTS', key)).toBe(1);
  await group.moveSlots([await group.slotOf(key)], to);
  await expect.poll(() => owed(cache)).toBe(0);
  await untilServedBy(cache, to);
  expect(await to.primary.command('EXISTS', key)).toBe(0);
});

test('one frozen shard of three costs only its own keys, and each call one timeout at most', async () => {
  const group = groupOf(growing);
  const [frozen, ...healthy] = group.shards.slice(0, 3);
  const lost = await keysIn(group, frozen, 10);
  const kept = (await Promise.all(healthy.map((shard) => keysIn(group, shard, 10)))).flat();
  const database = new Database([...lost, ...kept]);
  const caches = await Promise.all([0, 1, 2].map(() => openCache(group.url, WAITING)));
  const [cache] = caches;
  for (const each of caches) await database.readThrough(each);
  const events = record(cache, 'node');
  onTestFinished(() => frozen.thaw().then(() => group.settle()));
  await frozen.freeze();

  const startedAt = performance.now();
  database.change(lost, 'new');
  const slow = Promise.all([database.readThrough(cache, lost), caches[1].delete(lost), caches[2].set(lost[0], 'new')]);
  expect(await cache.getMany(kept)).toHaveProperty('size', kept.length);
  expect(await cache.delete(kept[0])).toEqual(CONFIRMED);
  expect(await slow).toEqual([lost, { confirmed: false }, { confirmed: false }]);
  expect(performance.now() - startedAt).toBeLessThan(2 * WAITING.timeout);
  expect(new Set(events.map(({ node }) => node))).toEqual(new Set([frozen.primary.address]));
  const newcomer = await openCache(group.url, WAITING);
  expect(await database.readThrough(newcomer, kept.slice(1))).toEqual([]);

  await frozen.thaw();
  for (const each of caches) await untilServedBy(each, frozen);
  await database.readThrough(cache);
});

test('a key lies in the slot that the cluster gives it, whatever its braces and letters', async () => {
  const group = groupOf(growing);
  const router = await openRouter(group.url);
  for (const key of [
    'plain',
    '{user}:1',
    'a{}b',
    '{}{a}',
    '{{a}}',
    'a}{b',
    '{a',
    '中文',
    'x{é}',
    '😀{',
    ...newKeys(20),
  ]) {
    expect([key, router.locate(key)]).toEqual([key, [(await group.shardOf(key)).primary.address]]);
  }
});

describe.each(['memcached', 'redis'])('a ring of %s', (backend) => {
  test('moves to a cluster and back under three processes, warm and with no stale read', async () => {
    await using ring = await startFleet({ backend, nodes: 2 });
    const group = groupOf(growing);
    const caches = await inProcesses(3, ring.url, { coordinate: newKey(), viewLease: 1000, switchFor: '1h' });
    const keys = newKeys(33);
    const [written, warm, rewritten] = [keys.slice(0, 3), keys.slice(3, 30), keys.slice(30)];
    const database = new Database(keys);
    await database.readThrough(caches[0]);
    const traffic = keepDoing(writeAndCheck(caches, written, database));
    for (const [url, { address }] of [
      [group.url, group.shards[0].primary],
      [ring.url, ring.nodes[0]],
    ]) {
      await caches[2].setNodes(url);
      for (const cache of caches) await expect.poll(() => cache.stats()).toMatchObject({ phase: 'switch' });
      await traffic.round();
      expect(await database.readThrough(caches[1], warm)).toEqual([]);
      expect(await statsOfNode(caches[1], { address })).toMatchObject({ state: 'up' });
      await caches[2].write(rewritten, () => database.change(rewritten, newKey()));
      await database.readThrough(caches[0], rewritten);
    }
    await traffic.stop();
    expect(await (await openRouter(group.url)).getMany(warm)).toHaveProperty('size', warm.length);
  });
});

test("each shard holds the fleet's record, so a frozen one costs only its own keys then too", async () => {
  const group = groupOf(growing);
  const shards = group.shards.slice(0, 3);
  const countRecords = () =>
    Promise.all(shards.map(async ({ primary }) => (await primary.command('KEYS', '~rw:fleet:*')).length));
  await Promise.all(shards.map(({ primary }) => primary.command('FLUSHALL')));
  const cache = await openCache(group.url, { ...WAITING, coordinate: true, viewLease: 1000 });
  await expect.poll(countRecords).toEqual([1, 1, 1]);
  const [frozen, healthy] = shards;
  const keys = await keysIn(group, healthy, 5);
  const database = new Database(keys);
  await database.readThrough(cache);
  onTestFinished(() => frozen.thaw().then(() => group.settle()));
  await frozen.freeze();
  const traffic = keepDoing([async () => expect(await database.readThrough(cache)).toEqual([])]);
  await untilNodeIs('down', cache, frozen.primary);
  await traffic.round();
  await traffic.stop();
  expect(await cache.delete(keys)).toEqual(CONFIRMED);
});

test('a shard that loses the record costs only its own keys, since a cluster cannot have ejected another', async () => {
  const group = groupOf(growing);
  const [emptied, other] = group.shards;
  const options = { ...WAITING, coordinate: 'emptied', ejectAfter: 200 };
  const keys = await keysIn(group, other, 5);
  const first = await openCache(group.url, options);
  for (const key of keys) expect(await first.set(key, 1)).toEqual(CONFIRMED);
  await first.close();
  await sleep(2 * options.ejectAfter);
  await emptied.primary.command('FLUSHALL');
  const later = await openCache(group.url, options);
  expect([...(await later.getMany(keys)).keys()]).toEqual(keys);
  expect(await later.delete(keys)).toEqual(CONFIRMED);
});
