import { describe, expect, test, vi } from 'vitest';
import { newKey, openCache, record, setExpired } from './support/clients.ts';
import { failingLoader, heldLoader } from './support/database.ts';
import { shareProcesses } from './support/processes.ts';
import { KINDS, shareFleets } from './support/servers.ts';

const fleets = shareFleets(3);
const inProcesses = shareProcesses();

describe.each(KINDS)('$name', (kind) => {
  async function expectOneRefreshAndNoWait(caches, key) {
    const loader = heldLoader();
    const readAll = () => Promise.all(caches.map((cache) => cache.stampede(100, 'getOrLoad', key, loader.load)));
    // The loader is held, so a reader that waited for it would never return.
    expect((await readAll()).flat()).toEqual(Array(300).fill('old'));
    await loader.started();
    expect((await readAll()).flat()).toEqual(Array(300).fill('old'));
    loader.finish('new');
    for (const cache of caches) await expect.poll(() => cache.get(key)).toBe('new');
    expect(loader.load).toHaveBeenCalledTimes(1);
  }

  test.each(['1h', Infinity])(
    'an expired hot key with staleFor %s is loaded once for 3 processes, and no reader waits',
    async (staleFor) => {
      const caches = await inProcesses(3, fleets.url(kind), { staleFor });
      const key = newKey();
      await setExpired(caches[0], key, 'old');
      await expectOneRefreshAndNoWait(caches, key);
    },
  );

  test('refreshAhead replaces a value that is still fresh, once for 3 processes', async () => {
    const caches = await inProcesses(3, fleets.url(kind), { ttl: '1h', refreshAhead: 1e-9 });
    const key = newKey();
    await caches[0].set(key, 'old');
    await expectOneRefreshAndNoWait(caches, key);
    for (const cache of caches) expect(await cache.stats()).toMatchObject({ stale: 0, misses: 0 });
  });

  test('two stale reads close together make one refresh', async () => {
    const cache = await openCache(fleets.url(kind), { staleFor: '1h' });
    const [key, loader] = [newKey(), heldLoader()];
    await setExpired(cache, key, 'old');
    expect([await cache.getOrLoad(key, loader.load), await cache.getOrLoad(key, loader.load)]).toEqual(['old', 'old']);
    loader.finish('new');
    await expect.poll(() => cache.get(key)).toBe('new');
    expect(cache.stats()).toMatchObject({ stale: 2, refreshes: 1, loads: 1 });
  });

  test('a refresher that is killed is replaced, and readers get the old value meanwhile', async () => {
    const options = { staleFor: '1h', leaseTtl: 1000 };
    const cache = await openCache(fleets.url(kind), options);
    const [doomed] = await inProcesses(1, fleets.url(kind), options);
    const [key, stuck, successor] = [newKey(), heldLoader(), vi.fn(() => 'new')];
    await setExpired(cache, key, 'old');
    await doomed.getOrLoad(key, stuck.load);
    await stuck.started();
    await doomed.crash();
    const { misses } = cache.stats();
    await expect.poll(() => cache.getOrLoad(key, successor)).toBe('new');
    expect(cache.stats()).toMatchObject({ misses, loads: 1 });
  });

  test('staleIfError hides a failed load, and every process then lets the database rest', async () => {
    const options = { staleIfError: '1h', retryAfter: '1h' };
    const cache = await openCache(fleets.url(kind), options);
    const [other] = await inProcesses(1, fleets.url(kind), options);
    const [key, load, errors] = [newKey(), vi.fn(failingLoader), record(cache, 'error')];
    await setExpired(cache, key, 'old');
    expect([await cache.getOrLoad(key, load), await other.getOrLoad(key, load)]).toEqual(['old', 'old']);
    expect(load).toHaveBeenCalledTimes(1);
    expect(errors).toMatchObject([{ code: 'LOAD_FAILED', cause: { message: 'the database is down' } }]);
  });

  test('softTimeout gives the old value, and the slow load still stores its own', async () => {
    const cache = await openCache(fleets.url(kind), { staleIfError: '1h', softTimeout: 20 });
    const [key, loader] = [newKey(), heldLoader()];
    await setExpired(cache, key, 'old');
    expect(await cache.getOrLoad(key, loader.load)).toBe('old');
    loader.finish('new');
    await expect.poll(() => cache.get(key)).toBe('new');
  });
});
