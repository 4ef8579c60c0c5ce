import { describe, expect, test } from 'vitest';
import { newKey, newKeys, openCache, record, WATCHFUL } from './support/clients.ts';
import { Database, heldLoader } from './support/database.ts';
import { shareProcesses } from './support/processes.ts';
import { KINDS, kill, shareFleets } from './support/servers.ts';

const fleets = shareFleets(3);
const inProcesses = shareProcesses();

const FILTERED = { filter: { capacity: 10_000, errorRate: 0.01 } };

describe.each(KINDS)('$name', (kind) => {
  test('an absence is remembered for every process, until a write', async () => {
    const cache = await openCache(fleets.url(kind));
    const [other] = await inProcesses(1, fleets.url(kind));
    const [key, database] = [newKey(), new Database()];
    expect(await database.readThrough(cache, [key])).toEqual([key]);
    expect(await database.readThrough(other, [key])).toEqual([]);
    await other.write(key, () => database.change([key], 'inserted'));
    expect(await database.readThrough(cache, [key])).toEqual([key]);
  });

  test('10,000 absent keys make at most 150 loads past a full 1% filter, and the rest write nothing', async () => {
    // A much smaller filter is rounded up in size, and would pass whatever its error rate.
    const options = { filter: { capacity: 100_000, errorRate: 0.01 } };
    const [builder, cache] = [await openCache(fleets.url(kind), options), await openCache(fleets.url(kind), options)];
    const named = (prefix, length) =>
      Array.from({ length }, (_, index) => `${kind.protocol ?? kind.backend}:${prefix}:${index}`);
    const database = new Database(named('real', 100_000));
    expect(await builder.filter.rebuild(() => database.rows.keys())).toEqual({ keys: 100_000, confirmed: true });
    const requests = record(cache, 'request');
    const loaded = await database.readThrough(cache, named('junk', 10_000));
    expect(loaded.length).toBeLessThanOrEqual(150);
    expect(cache.stats().filtered).toBe(10_000 - loaded.length);
    const written = requests.filter(({ operation }) => operation !== 'get').map(({ key }) => key);
    expect(new Set(written)).toEqual(new Set(loaded));
    await database.readThrough(cache, named('real', 1000));
  });

  test('no real key is denied while two processes add keys and a third rebuilds', async () => {
    const cache = await openCache(fleets.url(kind), FILTERED);
    const adders = await inProcesses(2, fleets.url(kind), FILTERED);
    const database = new Database(newKeys(500));
    await cache.filter.rebuild(() => database.rows.keys());
    // Nothing is stored, so that every read asks the filter.
    const mayExist = (key) => cache.getOrLoad(key, ({ setTtl }) => setTtl(0) ?? true);
    const denied = [];
    let adding = true;
    async function keepAdding(adder) {
      while (adding) {
        const keys = newKeys(20);
        database.change(keys, 'inserted');
        expect(await adder.addToFilter(keys)).toEqual({ confirmed: true });
        await Promise.all(keys.map(async (key) => (await mayExist(key)) || denied.push(key)));
      }
    }
    const adds = Promise.all(adders.map(keepAdding));
    const scan = heldLoader();
    const rebuilt = cache.filter.rebuild(async () => {
      const snapshot = [...database.rows.keys()];
      await scan.load();
      return snapshot;
    });
    await scan.started();
    const scanned = database.rows.size;
    await expect.poll(() => database.rows.size).toBeGreaterThan(scanned + 200);
    scan.finish();
    expect(await rebuilt).toMatchObject({ confirmed: true });
    adding = false;
    await adds;
    await Promise.all([...database.rows.keys()].map(async (key) => (await mayExist(key)) || denied.push(key)));
    expect(denied).toEqual([]);
    expect((await database.readThrough(cache, newKeys(200))).length).toBeLessThan(20);
  });

  test('no real key is denied while a node is down, or after it has lost its blocks', async () => {
    const cache = await openCache(fleets.url(kind), { ...FILTERED, ...WATCHFUL });
    const keys = newKeys(400);
    const database = new Database(keys);
    await cache.filter.rebuild(() => keys);
    const restart = await kill(fleets.nodes(kind)[0]);
    await database.readThrough(cache, keys.slice(0, 200));
    await restart();
    await expect.poll(() => cache.stats().nodes.map(({ state }) => state)).toEqual(['up', 'up', 'up']);
    await Promise.all(newKeys(500).map((key) => cache.set(key, 'inserted')));
    await database.readThrough(cache, keys.slice(200));
    expect(cache.stats().filtered).toBe(0);
  });
});
