import { describe, expect, it } from 'vitest';
import { HotKeys } from '../src/cache/observe/hot-keys.ts';
import { createRig } from './rig.ts';

const allEmpty = (empty) => ({ empty, expired: 0, invalidated: 0, unavailable: 0, unreadable: 0 });

it('counts reads by tier, loads, writes and requests, over all namespaces', async () => {
  const { open, fail, log } = createRig();
  const cache = await open({ local: true });
  const users = cache.namespace('users');
  await cache.set('set', 1);
  await cache.get('set');
  await cache.get('set');
  await users.getOrLoadMany(['a', 'b'], () => new Map());
  await users.getOrLoad('c', () => Promise.reject('no')).catch(() => {});
  fail({});
  await users.delete(['x']);
  expect(users.stats()).toEqual({
    hits: 2,
    misses: 3,
    missReasons: allEmpty(3),
    audits: 0,
    mismatches: 0,
    namespaces: [
      { namespace: undefined, hits: 2, localHits: 1, misses: 0, missReasons: allEmpty(0), loads: 0 },
      { namespace: 'users', hits: 0, localHits: 0, misses: 3, missReasons: allEmpty(3), loads: 2 },
    ],
    local: { hits: 1, misses: 4, entries: 3, bytes: expect.any(Number), active: true },
    fleet: { hits: 1, misses: 3 },
    stale: 0,
    filtered: 0,
    loads: 2,
    loadFailures: 1,
    refreshes: 0,
    refusedFills: 0,
    writes: 2,
    unconfirmed: 1,
    errors: 1,
    hotKeys: expect.any(Array),
    filters: [],
    phase: undefined,
    nodes: [
      {
        name: 'a',
        state: 'down',
        requests: log.length,
        failures: 1,
        latencyMs: expect.any(Object),
        deferred: 1,
        dropped: 0,
      },
    ],
  });
});

it('counts the first 100 namespaces apart, and the rest together', async () => {
  const cache = await createRig().open();
  for (let tenant = 0; tenant < 150; tenant++) await cache.namespace(`t${tenant}`).getOrLoad('k', () => 1);
  await cache.namespace('t0').get('k');
  const { namespaces, misses } = cache.stats();
  expect([namespaces.length, misses]).toEqual([102, 150]);
  expect(namespaces[1]).toEqual({
    namespace: 't0',
    hits: 1,
    localHits: 0,
    misses: 1,
    missReasons: allEmpty(1),
    loads: 1,
  });
  expect(namespaces[101]).toEqual({
    namespace: '(others)',
    hits: 0,
    localHits: 0,
    misses: 50,
    missReasons: allEmpty(50),
    loads: 50,
  });
});

describe('hot keys', () => {
  /** A sketch that samples by a seeded generator. */
  function sketch(state = 1) {
    return new HotKeys(() => {
      state = (state * 48_271) % 0x7fff_ffff;
      return state / 0x7fff_ffff;
    });
  }

  it('are named as their callers know them, with the tier that answered', async () => {
    const cache = await createRig().open({ local: true });
    const users = cache.namespace('a:b').namespace('c');
    for (let reads = 0; reads < 3; reads++) await users.getOrLoad('x:y', () => 1);
    await cache.get('~rw:n:z:z');
    // With a draw of 0 every read is sampled, and stands for 16.
    expect(cache.stats().hotKeys).toEqual([
      { namespace: 'a:b/c', key: 'x:y', reads: 48, localHits: 32, fleetHits: 0, misses: 16 },
      { namespace: undefined, key: '~rw:n:z:z', reads: 16, localHits: 0, fleetHits: 0, misses: 16 },
    ]);
  });

  it('stand out of a stream of distinct keys, even in step with the mean gap of the sampling', () => {
    const hot = sketch();
    for (let read = 0; read < 48_000; read++) hot.record(read % 16 === 5 ? 'hot' : `cold${read}`, 'fleetHits');
    const [first, ...rest] = hot.hottest();
    expect(first.key).toBe('hot');
    expect(Math.abs(first.reads - 3000)).toBeLessThan(600);
    expect(rest.length).toBeLessThan(10);
  });

  it("make room for today's, though yesterday's had more reads in all", () => {
    const hot = sketch();
    for (let read = 0; read < 500_000; read++) hot.record(read < 350_000 ? 'yesterday' : 'today', 'localHits');
    expect(hot.hottest()[0].key).toBe('today');
  });
});
