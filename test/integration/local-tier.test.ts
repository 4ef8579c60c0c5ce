import { describe, expect, test } from 'vitest';
import { newKey, newKeys, openCache, record, recordOf, WATCHFUL } from './support/clients.ts';
import { Database, heldLoader } from './support/database.ts';
import { shareProcesses } from './support/processes.ts';
import { freeze, KINDS, kill, proxiesTo, redis, shareFleets, urlOf } from './support/servers.ts';

const fleets = shareFleets(3);
const inProcesses = shareProcesses();

/** No copy expires during a test, so only an invalidation can drop one. */
const LOCAL = { local: { ttl: '1h' } };

const dataNodes = (kind) => fleets.nodes(kind).slice(0, 2);
const busNode = () => fleets.nodes(redis)[2];

const WRITES = {
  delete: [(cache, key) => cache.delete(key), undefined],
  write: [(cache, key) => cache.write(key, () => 'committed'), undefined],
  set: [(cache, key) => cache.set(key, 'new'), 'new'],
  update: [(cache, key) => cache.update(key, () => 'new'), 'new'],
  invalidateTags: [(cache, _key, tag) => cache.invalidateTags(tag), undefined],
  clear: [(cache) => cache.clear(), undefined],
};

/** Reads the key until it comes from the local tier. */
async function holdCopy(cache, key, value) {
  const localHits = async () => (await cache.stats()).local.hits;
  const before = await localHits();
  await expect.poll(async () => [await cache.get(key), (await localHits()) > before]).toEqual([value, true]);
}

const untilTier = (cache, local) => expect.poll(() => cache.stats()).toMatchObject({ local });

describe.each(KINDS)('$name', (kind) => {
  const url = () => urlOf(kind, dataNodes(kind));

  test('hot keys are served with no request, and are named in the stats', async () => {
    const cache = await openCache(url(), LOCAL);
    const [hot, ...cold] = newKeys(20);
    const database = new Database([hot, ...cold]);
    await database.readThrough(cache);
    const requests = record(cache, 'request');
    expect(await database.readThrough(cache, [...cold, ...Array(5000).fill(hot)])).toEqual([]);
    expect(requests).toEqual([]);
    expect(cache.stats()).toMatchObject({ local: { hits: 5019, entries: 20 }, fleet: { hits: 0, misses: 20 } });
    expect(cache.stats().hotKeys[0]).toMatchObject({ key: hot });
  });

  test('a copy does not outlive its entry, and a namespace can do without copies', async () => {
    const [cache, writer] = [await openCache(url(), LOCAL), await openCache(url())];
    const [key, name] = newKeys(2);
    await cache.getOrLoad(key, () => 'v', { ttl: 500 });
    expect(cache.stats().local.entries).toBe(1);
    await expect.poll(() => writer.get(key)).toBeUndefined();
    expect(await cache.get(key)).toBeUndefined();
    const balances = cache.namespace(name, { local: false });
    await balances.getOrLoad(key, () => 'old');
    await writer.namespace(name).set(key, 'new');
    expect(await balances.get(key)).toBe('new');
  });

  test("without a bus, another process's write shows after the local TTL", async () => {
    const [writer] = await inProcesses(1, url());
    const [brief, lasting] = [await openCache(url(), { local: { ttl: 300 } }), await openCache(url(), LOCAL)];
    const key = newKey();
    await writer.set(key, 'old');
    for (const cache of [brief, lasting]) await holdCopy(cache, key, 'old');
    await writer.set(key, 'new');
    await expect.poll(() => brief.get(key)).toBe('new');
    expect(await lasting.get(key)).toBe('old');
  });

  test.each(Object.keys(WRITES))(
    "%s drops its own process's copy at once, and others' through the bus",
    async (call) => {
      const [key, bystander, tag] = newKeys(3);
      const [writer, ...readers] = await inProcesses(3, url(), { ...LOCAL, bus: busNode().url, clearable: true });
      const [write, expected] = WRITES[call];
      await Promise.all([writer.set(key, 'old', { tags: tag }), writer.set(bystander, 'kept')]);
      for (const cache of [writer, ...readers]) await holdCopy(cache, key, 'old');
      await write(writer, key, tag);
      expect(await writer.get(key)).toBe(expected);
      for (const reader of readers) {
        await expect.poll(() => reader.get(key)).toBe(expected);
        expect(await reader.get(bystander)).toBe(call === 'clear' ? undefined : 'kept');
      }
    },
  );

  test('a process with a bus and no tier of its own announces its writes, even as it closes', async () => {
    const cache = await openCache(url(), { ...LOCAL, bus: busNode().url });
    const [writer] = await inProcesses(1, url(), { bus: busNode().url });
    const key = newKey();
    await cache.getOrLoad(key, () => 'old');
    await holdCopy(cache, key, 'old');
    await writer.delete(key);
    await writer.close();
    await expect.poll(() => cache.get(key)).toBeUndefined();
  });

  test.each(['its own', 'another'])(
    'a read in flight does not refill the tier after a write by %s process',
    async (by) => {
      const [node] = dataNodes(kind);
      const [proxy] = await proxiesTo([node]);
      const cache = await openCache(urlOf(kind, [proxy]), { ...LOCAL, bus: busNode().url });
      const [other] = await inProcesses(1, urlOf(kind, [node]), { bus: busNode().url });
      const [key, witness] = newKeys(2);
      await (await openCache(urlOf(kind, [node]))).set(key, 'old');
      await cache.getOrLoad(witness, () => 'v');
      proxy.holdReplies();
      const read = cache.get(key);
      await expect.poll(() => proxy.held.replies).toBeGreaterThan(0);
      const deleted = (by === 'another' ? other : cache).delete([key, witness]);
      await untilTier(cache, { entries: 0 });
      proxy.release();
      expect([await read, await deleted]).toEqual(['old', { confirmed: true }]);
      expect(await cache.get(key)).toBeUndefined();
    },
  );

  test('a load whose fill was refused does not enter the tier, even without a bus', async () => {
    const cache = await openCache(url(), LOCAL);
    const [other] = await inProcesses(1, url());
    const [key, loader] = [newKey(), heldLoader()];
    const read = cache.getOrLoad(key, loader.load);
    await loader.started();
    await other.delete(key);
    loader.finish('old');
    await read;
    expect(await cache.get(key)).toBeUndefined();
  });

  test.each([
    ['killed', kill],
    ['frozen', freeze],
  ])('while the bus is %s the tier is empty and bypassed, and it works again afterwards', async (_, fault) => {
    const options = { ...LOCAL, ...WATCHFUL, bus: busNode().url };
    const cache = await openCache(url(), options);
    const [writer] = await inProcesses(1, url(), options);
    const [key, errors] = [newKey(), record(cache, 'error')];
    await cache.getOrLoad(key, () => 'first');
    await holdCopy(cache, key, 'first');
    const restore = await fault(busNode());
    expect(await writer.set(key, 'second')).toEqual({ confirmed: true });
    await untilTier(cache, { active: false, entries: 0 });
    expect(errors).toMatchObject([{ code: 'BUS_FAILED', node: busNode().address }]);
    expect(await cache.get(key)).toBe('second');
    await writer.set(key, 'third');
    expect(await cache.get(key)).toBe('third');

    await restore();
    for (const each of [cache, writer]) await untilTier(each, { active: true });
    await holdCopy(cache, key, 'third');
    await writer.set(key, 'fourth');
    await expect.poll(() => cache.get(key)).toBe('fourth');
  });

  test.each(['reader', 'writer'])(
    'a message missed while the %s was cut off from the bus leaves no old copy',
    async (who) => {
      const [proxy] = await proxiesTo([busNode()]);
      const busOf = (role) => (role === who ? proxy : busNode()).url;
      const reader = await openCache(url(), { ...LOCAL, bus: busOf('reader') });
      const [writer] = await inProcesses(1, url(), { bus: busOf('writer') });
      const key = newKey();
      await reader.getOrLoad(key, () => 'old');
      await holdCopy(reader, key, 'old');
      await proxy.cut();
      await writer.set(key, 'new');
      await proxy.heal();
      await holdCopy(reader, key, 'new');
    },
  );

  test('a cache opens while its bus is down, and uses its tier only once the bus is up', async () => {
    const restart = await kill(busNode());
    const cache = await openCache(url(), { ...LOCAL, bus: busNode().url });
    const [key, errors] = [newKey(), recordOf(cache, 'error')];
    await expect.poll(() => errors).toMatchObject([{ code: 'BUS_FAILED' }]);
    expect([await cache.getOrLoad(key, () => 'v'), await cache.get(key)]).toEqual(['v', 'v']);
    expect(cache.stats().local).toMatchObject({ active: false, entries: 0, hits: 0 });
    await restart();
    await holdCopy(cache, key, 'v');
  });
});
