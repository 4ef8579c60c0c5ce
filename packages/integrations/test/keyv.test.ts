import { randomUUID } from 'node:crypto';
import keyvTestSuite from '@keyv/test-suite';
import { createCache as createCacheManager } from 'cache-manager';
import Keyv from 'keyv';
import { type Cache, createCache } from 'ringway';
import { KeyvRingway } from 'ringway/keyv';
import { ManualClock } from 'ringway/testing';
import * as vitest from 'vitest';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { BACKENDS, useFleet } from './backends.ts';

function keyvOn(cache: Cache, options = {}) {
  return new Keyv({ store: new KeyvRingway(cache), namespace: randomUUID(), ...options });
}

describe.each(BACKENDS)('on %s', (backend) => {
  const fleet = useFleet(backend);

  describe("Keyv's own suite", () => {
    let cache: Cache;
    beforeAll(async () => {
      cache = await createCache(fleet.url, { timeout: '5s' });
    });
    afterAll(() => cache.close());
    keyvTestSuite(vitest, Keyv, () => new KeyvRingway(cache));
  });

  test("cache-manager's nonBlocking mode reads its own writes", async () => {
    const manager = createCacheManager({ stores: [keyvOn(await fleet.open())], nonBlocking: true });
    for (let round = 0; round < 20; round++) {
      await manager.set('k', round);
      expect(await manager.get('k')).toBe(round);
      await manager.mset([{ key: 'k', value: -round - 1 }]);
      expect(await manager.mget(['k'])).toEqual([-round - 1]);
      await (round % 2 === 0 ? manager.del('k') : manager.clear());
      expect(await manager.get('k')).toBeUndefined();
    }
  });

  test('cache-manager wraps, sets, deletes and clears through it', async () => {
    const manager = createCacheManager({ stores: [keyvOn(await fleet.open())], ttl: 60_000 });
    const load = vi.fn(async () => ({ name: 'Teapot' }));

    await manager.wrap('product', load);
    expect(await manager.wrap('product', load)).toEqual({ name: 'Teapot' });
    expect(load).toHaveBeenCalledTimes(1);
    expect(await manager.ttl('product')).toBeGreaterThan(Date.now());

    await manager.mset(['a', 'b', 'c'].map((key, value) => ({ key, value })));
    await manager.del('b');
    expect(await manager.mget(['a', 'b', 'c'])).toEqual([0, undefined, 2]);
    await manager.mdel(['a', 'missing']);
    expect(await manager.mget(['a', 'c'])).toEqual([undefined, 2]);

    await manager.clear();
    expect(await manager.mget(['product', 'c'])).toEqual([undefined, undefined]);
  });

  test("clear reaches other processes, and spares other namespaces and the cache's own keys", async () => {
    const [here, there] = [await fleet.open(), await fleet.open()];
    const namespace = randomUUID();
    const mine = keyvOn(here, { namespace, useKeyPrefix: false });
    const longer = keyvOn(here, { namespace: `${namespace}:x`, useKeyPrefix: false });
    const unnamed = keyvOn(here, { namespace: undefined });
    await Promise.all([mine.set('k', 1), longer.set('k', 2), unnamed.set('k', 3), here.set('k', 4)]);
    const values = () => Promise.all([mine, longer, unnamed, here].map((each) => each.get('k')));

    await keyvOn(there, { namespace }).clear();
    expect(await values()).toEqual([undefined, 2, 3, 4]);
    await unnamed.clear();
    expect(await values()).toEqual([undefined, 2, undefined, 4]);
  });

  test('batch calls answer for each key in order, repeats included', async () => {
    const keyv = keyvOn(await fleet.open());
    expect(await keyv.setMany(['a', 'b'].map((key) => ({ key, value: key })))).toEqual([true, true]);
    expect(await keyv.getMany(['b', 'x', 'a', 'b'])).toEqual(['b', undefined, 'a', 'b']);
    expect(await keyv.hasMany(['x', 'a'])).toEqual([false, true]);
  });

  test('a set that is called after a delete wins, even if nobody waited for the delete', async () => {
    const store = new KeyvRingway(await fleet.open());
    await store.set('order', 'old');
    expect(await Promise.all([store.delete('order'), store.set('order', 'new')])).toEqual([true, true]);
    expect(await store.get('order')).toBe('new');
  });

  test('with the nodes cut off, reads miss and each kind of write reports an error', async () => {
    const { cache, cut } = await fleet.openBehindProxies();
    const keyv = keyvOn(cache);
    const codes: string[] = [];
    keyv.on('error', (error) => codes.push(error.code));
    await keyv.set('k', 1);
    await cut();

    expect(await keyv.get('k')).toBeUndefined();
    expect([await keyv.set('k', 2), await keyv.delete('k')]).toEqual([false, false]);
    await keyv.clear();
    expect(codes).toEqual(['UNAVAILABLE', 'UNAVAILABLE', 'UNAVAILABLE']);
    await expect(keyvOn(cache, { throwOnErrors: true }).delete('k')).rejects.toThrow(/not confirmed/);
    expect(await createCacheManager({ stores: [keyvOn(cache)] }).wrap('k', () => 'loaded')).toBe('loaded');
  });
});

describe('lifetimes', () => {
  async function openStore() {
    const clock = new ManualClock();
    const defaults = { ttl: '1s', jitter: 0.9, random: () => 0.99, staleFor: '1d', staleIfError: '1d' };
    const cache = await createCache('memory://', { clock, ...defaults });
    onTestFinished(async () => void (await cache.close()));
    return { clock, cache, store: new KeyvRingway(cache) };
  }

  test.each([undefined, 0])("a TTL of %s means no expiry, whatever the cache's default", async (ttl) => {
    const { clock, store } = await openStore();
    await store.set('k', 'v', ttl);
    await clock.advance('3650d');
    expect(await store.get('k')).toBe('v');
  });

  test('a TTL is kept to the millisecond, with no jitter and no stale window', async () => {
    const { clock, cache, store } = await openStore();
    await store.set('k', 'v', 60_000);
    await clock.advance(59_999);
    expect(await store.get('k')).toBe('v');
    await clock.advance(1);
    expect(await store.get('k')).toBeUndefined();
    expect(await cache.namespace('keyv').getOrLoad('k', () => 'loaded')).toBe('loaded');
  });

  test('a negative TTL removes the old value', async () => {
    const { store } = await openStore();
    await store.set('k', 'old');
    await store.set('k', 'new', -1);
    expect(await store.has('k')).toBe(false);
  });
});

test('disconnect leaves the cache open unless closeCache is set', async () => {
  const cache = await createCache('memory://');
  await keyvOn(cache).disconnect();
  expect(await cache.set('k', 1)).toEqual({ confirmed: true });

  await new Keyv(new KeyvRingway(cache, { closeCache: true })).disconnect();
  await expect(cache.get('k')).rejects.toMatchObject({ code: 'CLOSED' });
});
