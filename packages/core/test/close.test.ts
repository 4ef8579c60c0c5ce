import { expect, it } from 'vitest';
import { createRig, heldLoader, numbered, watch } from './rig.ts';

it('closes each store once, from any namespace, and then refuses every call', async () => {
  const { open, log } = createRig('memory://a,b');
  const cache = await open({ clearable: true, filter: { capacity: 1 } });
  expect(await cache.namespace('users').close()).toEqual({ unconfirmed: 0 });
  await cache[Symbol.asyncDispose]();
  const calls = await Promise.allSettled([
    ...['get', 'getMany', 'delete', 'invalidateTags', 'touch', 'clear'].map((call) => cache[call]('k')),
    ...['getOrLoad', 'getOrLoadMany', 'set', 'write', 'update'].map((call) => cache[call]('k', () => 1)),
    cache.filter.add('k'),
    cache.filter.rebuild(() => []),
    cache.setNodes('memory://c'),
  ]);
  expect(calls.map(({ reason }) => reason?.code)).toEqual(Array(14).fill('CLOSED'));
  expect(log.map(({ op, node }) => `${op} ${node}`)).toEqual(['close a', 'close b']);
});

it.each([
  ['a load', (cache, work) => cache.getOrLoad('new', work), 'new', 'done'],
  ['a background refresh', (cache, work) => cache.getOrLoad('k', work), 'k', 'done'],
  ['an update', (cache, work) => cache.update('k', work), 'k', 'done'],
  ["a write's invalidation", (cache, work) => cache.write('k', work), 'k', 'reloaded'],
])('waits for %s within closeTimeout', async (_, start, key, expected) => {
  const { open, clock } = createRig();
  const [cache, other] = [await open({ closeTimeout: '1m' }), await open()];
  await other.set('k', 'old', { ttl: 1, staleFor: '1h' });
  await clock.advance(1);
  const work = heldLoader();
  watch(start(cache, work));
  await clock.advance(0);
  const closed = watch(cache.close());
  await clock.advance(0);
  expect(closed).toEqual({ pending: true });
  work.calls[0].resolve('done');
  await clock.advance(0);
  expect(closed).toEqual({ value: { unconfirmed: 0 } });
  expect(await other.getOrLoad(key, () => 'reloaded')).toBe(expected);
});

it('then aborts running and queued loads, frees their keys, and leaves no timer', async () => {
  const { open, clock, holders } = createRig();
  const cache = await open({ closeTimeout: 0, maxConcurrentLoads: 1 });
  const load = heldLoader();
  const reads = ['running', 'queued'].map((key) => watch(cache.getOrLoad(key, load)));
  await clock.advance(0);
  await cache.close();
  expect(reads.map(({ error }) => error.code)).toEqual(['CLOSED', 'CLOSED']);
  expect(load.calls.map(({ args }) => args[0].signal.reason.code)).toEqual(['CLOSED']);
  expect([await holders('running'), await holders('queued'), clock.pendingTimers]).toEqual([[], [], 0]);
});

it('hands an aborted refresh to another process at once, without an error', async () => {
  const { open, clock, errors } = createRig();
  const [cache, other] = [await open(), await open()];
  await cache.set('k', 'old', { ttl: 1, staleFor: '1h' });
  await clock.advance(1);
  await cache.getOrLoad('k', heldLoader());
  await cache.close();
  await other.getOrLoad('k', () => 'new');
  await clock.advance(0);
  expect([await other.get('k'), errors]).toEqual(['new', []]);
});

it('tries the deferred deletes, and reports those that are left or were dropped', async () => {
  const { open, fail, heal, holders, clock } = createRig();
  const [lucky, unlucky] = [await open(), await open({ maxDeferred: 2 })];
  await lucky.set('k', 'old');
  fail({});
  await Promise.all([lucky.delete('k'), unlucky.delete(numbered(3))]);
  expect(await unlucky.close()).toEqual({ unconfirmed: 3 });
  heal();
  expect(await lucky.close()).toEqual({ unconfirmed: 0 });
  expect([await holders('k'), clock.pendingTimers]).toEqual([[], 0]);
});
