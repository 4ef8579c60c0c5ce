import { describe, expect, test } from 'vitest';
import { keysOn, newKeys, openCache, record, untilNodeIs, WATCHFUL } from './support/clients.ts';
import { Database, heldLoader } from './support/database.ts';
import { secondsLeft } from './support/other-clients.ts';
import { shareProcesses } from './support/processes.ts';
import { KINDS, kill, proxiesTo, shareFleets, urlOf } from './support/servers.ts';

const fleets = shareFleets(3);
const inProcesses = shareProcesses();

describe.each(KINDS)('$name', (kind) => {
  test.each([0, 8])(
    'with 2 replicas and %i tags, killing 1 of 3 nodes fails no read and reloads at most 1 key in 100',
    async (tags) => {
      const cache = await openCache(fleets.url(kind), { replicas: 2, tags: newKeys(tags) });
      const database = new Database(newKeys(2000));
      await database.readThrough(cache);
      const [[node], states] = [fleets.nodes(kind), record(cache, 'node')];
      const [reloaded] = await Promise.all([database.readThrough(cache), kill(node)]);
      reloaded.push(...(await database.readThrough(cache)));
      expect(reloaded.length).toBeLessThanOrEqual(20);
      await untilNodeIs('down', cache, node);
      expect(new Set(states.map((event) => event.node))).toEqual(new Set([node.address]));
    },
  );

  test('a replica still gives one load for 3 processes while the owner is dead', async () => {
    const caches = await inProcesses(3, fleets.url(kind), { replicas: 2 });
    const [node] = fleets.nodes(kind);
    const [[key], loader] = [await keysOn(fleets.url(kind), node, 1), heldLoader()];
    await kill(node);
    const reads = Promise.all(caches.map((cache) => cache.stampede(50, 'getOrLoad', key, loader.load)));
    for (const cache of caches) await expect.poll(() => cache.stats()).toMatchObject({ misses: 50 });
    loader.finish('the row');
    expect((await reads).flat()).toEqual(Array(150).fill('the row'));
    expect(loader.load).toHaveBeenCalledTimes(1);
  });

  describe.each(['replica', 'gutter'])('with a %s', (standIn) => {
    async function setUp(options = {}) {
      const [first, second, spare] = fleets.nodes(kind);
      const [proxy] = await proxiesTo([first]);
      const url = urlOf(kind, [proxy, second]);
      const backup = standIn === 'gutter' ? { gutter: urlOf(kind, [spare]), gutterTtl: '1m' } : { replicas: 2 };
      const open = () => openCache(url, { ...WATCHFUL, ...backup, ...options });
      const keys = await keysOn(url, proxy, 20);
      return { proxy, open, keys, database: new Database(keys) };
    }

    test("a node that fails twice, with a write between, does not bring back the stand-in's first copy", async () => {
      const { proxy, open, keys, database } = await setUp();
      const [cache, writer] = [await open(), await open()];
      await proxy.cut();
      await database.readThrough(cache);
      expect(await database.readThrough(cache)).toEqual([]);
      await proxy.heal();
      await untilNodeIs('up', cache, proxy);
      // The writer has never seen the node fail.
      expect(await writer.write(keys, () => database.change(keys, 'new'))).toMatchObject({ confirmed: true });
      await proxy.cut();
      expect(await database.readThrough(cache)).toHaveLength(20);
    });

    test('a write during an outage reaches the stand-in at once, and the owner when it returns', async () => {
      const { proxy, open, keys, database } = await setUp();
      const cache = await open();
      await database.readThrough(cache);
      await proxy.cut();
      await database.readThrough(cache);
      expect(await cache.write(keys, () => database.change(keys, 'new'))).toMatchObject({ confirmed: false });
      expect(await database.readThrough(cache)).toHaveLength(20);
      await proxy.heal();
      await untilNodeIs('up', cache, proxy);
      await database.readThrough(cache);
    });
  });

  test('a gutter is empty while its fleet is well, and then holds entries for its capped TTL', async () => {
    const [first, second, spare] = fleets.nodes(kind);
    const url = urlOf(kind, [first, second]);
    const cache = await openCache(url, {
      gutter: urlOf(kind, [spare]),
      gutterTtl: 30_000,
      ttl: '1h',
      staleFor: Infinity,
    });
    const [key] = await keysOn(url, first, 1);
    const database = new Database([key]);
    await database.readThrough(cache);
    expect(await secondsLeft(kind, spare, key)).toBeUndefined();
    await kill(first);
    expect([await database.readThrough(cache), await database.readThrough(cache)]).toEqual([[key], []]);
    expect(await secondsLeft(kind, spare, key)).toSatisfy((seconds) => seconds > 0 && seconds <= 31);
    expect(await secondsLeft(kind, second, key)).toBeUndefined();
  });
});
