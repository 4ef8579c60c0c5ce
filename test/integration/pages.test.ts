import { describe, expect, test, vi } from 'vitest';
import { newKey, newKeys, openCache, ownRecord, record } from './support/clients.ts';
import { heldLoader } from './support/database.ts';
import { shareProcesses } from './support/processes.ts';
import { KINDS, proxiesTo, shareFleets, urlOf } from './support/servers.ts';

const fleets = shareFleets(3);
const inProcesses = shareProcesses();

/** A page made of a list made of rows. The last row is absent at first. */
function shopOn(cache, ids = newKeys(4), options = {}) {
  const db = new Map(ids.slice(0, -1).map((id) => [id, 0]));
  const [listKey, pageKey] = newKeys(2);
  const loadRows = (missing) => new Map(missing.map((id) => [id, db.get(id)]));
  const list = () => cache.getOrLoad(listKey, async () => [...(await cache.getOrLoadMany(ids, loadRows)).values()]);
  const render = vi.fn(async () => (await list()).join());
  return { ids, db, list, render, page: () => cache.getOrLoad(pageKey, render, options) };
}

describe.each(KINDS)('$name', (kind) => {
  /** A cache in this process, and a writer in another. */
  async function openBoth(options = {}, url = fleets.url(kind)) {
    const [writer] = await inProcesses(1, url, options);
    return { cache: await openCache(url, options), writer };
  }

  test.each([1, 2])(
    'with %d replicas, a page three deep is a hit until a row changes or is inserted',
    async (replicas) => {
      const { cache, writer } = await openBoth({ replicas });
      const { ids, db, page, render } = shopOn(cache);
      expect([await page(), await page()]).toEqual(['0,0,0', '0,0,0']);
      await writer.write(ids[1], () => void db.set(ids[1], 1));
      expect([await page(), await page()]).toEqual(['0,1,0', '0,1,0']);
      await writer.write(ids[3], () => void db.set(ids[3], 2));
      expect([await page(), await page()]).toEqual(['0,1,0,2', '0,1,0,2']);
      expect(render).toHaveBeenCalledTimes(3);
    },
  );

  test("a page whose get missed is a hit in every process, until another process's set", async () => {
    const { cache, writer } = await openBoth();
    const [key, banner] = newKeys(2);
    const render = vi.fn(async () => `banner: ${await cache.get(banner)}`);
    expect([await cache.getOrLoad(key, render), await writer.get(key)]).toEqual(Array(2).fill('banner: undefined'));
    await writer.set(banner, 'sale');
    expect([await writer.get(key), await cache.getOrLoad(key, render)]).toEqual([undefined, 'banner: sale']);
  });

  test("a page three deep goes with a clear() of its rows' namespace, by another process and with no option", async () => {
    const options = { ...ownRecord(), viewLease: 1000 };
    const { cache, writer } = await openBoth(options);
    const { ids, db, page } = shopOn(cache.namespace('shop'));
    const pages = cache.namespace(newKey());
    const outer = () => pages.getOrLoad('home', page);
    expect([await outer(), await outer()]).toEqual(['0,0,0', '0,0,0']);
    db.set(ids[0], 1);
    expect(await writer.clear()).toEqual({ confirmed: true });
    expect([await outer(), await outer()]).toEqual(['1,0,0', '1,0,0']);
    db.set(ids[0], 2);
    expect(await (await openCache(fleets.url(kind), options)).namespace('shop').clear()).toEqual({ confirmed: true });
    expect(await outer()).toBe('2,0,0');
  });

  test('a write during the render wins, for a caller who joins afterwards too', async () => {
    const { cache, writer } = await openBoth();
    const { ids, db, list, page, render } = shopOn(cache);
    const gate = heldLoader();
    render.mockImplementationOnce(() => list().then((rows) => gate.load().then(() => rows.join())));
    const first = page();
    await gate.started();
    await writer.write(ids[0], () => void db.set(ids[0], 1));
    const { misses } = cache.stats();
    const late = page();
    await expect.poll(() => cache.stats().misses).toBe(misses + 1);
    gate.finish();
    expect([await first, await late, await page()]).toEqual(['0,0,0', '1,0,0', '1,0,0']);
  });

  test('no page is stale while other readers render it all the time', async () => {
    const { cache, writer } = await openBoth();
    const { ids, db, page } = shopOn(cache);
    let isOver = false;
    const readers = Array.from({ length: 4 }, async () => {
      while (!isOver) await page();
    });
    const seen = [];
    for (let version = 1; version <= 40; version++) {
      const { confirmed } = await writer.write(ids[version % 4], () => void db.set(ids[version % 4], version));
      seen.push(confirmed && (await page()).split(',').includes(`${version}`));
    }
    isOver = true;
    await Promise.all(readers);
    expect(seen).toEqual(Array(40).fill(true));
  });

  test("a tracked page and a tagged one are new after a write whose row's node is slower", async () => {
    const proxies = await proxiesTo(fleets.nodes(kind).slice(0, 2));
    const named = (nodes) =>
      urlOf(
        kind,
        nodes.slice(0, 2).map(({ address }, index) => ({ address: `n${index}=${address}` })),
      );
    const [writer] = await inProcesses(1, named(proxies));
    const cache = await openCache(named(fleets.nodes(kind)));
    const requests = record(cache, 'request');
    const placedOn = async (node, read) => {
      const names = newKeys(30);
      for (const name of names) await read(name);
      return names.find((name) => requests.some((sent) => sent.node === node && sent.key.endsWith(name)));
    };
    const row = await placedOn('n0', (name) => cache.get(name));
    const tag = await placedOn('n1', (name) => cache.set(newKey(), 1, { tags: name }));
    const db = new Map([[row, 'old']]);
    const [tracked, tagged] = newKeys(2);
    const render = () => cache.getOrLoad(row, () => db.get(row));
    const pages = async () => [
      await cache.getOrLoad(tracked, render),
      await cache.getOrLoad(tagged, render, { tags: tag, trackReads: false }),
    ];
    await Promise.all([pages(), writer.getMany(newKeys(30))]);
    proxies[0].holdRequests();
    const written = writer.write(row, () => void db.set(row, 'new'), { tags: tag });
    await expect.poll(() => proxies[0].held.requests).toBeGreaterThan(0);
    expect(await pages()).toEqual(['old', 'old']);
    proxies[0].release();
    expect([(await written).confirmed, ...(await pages())]).toEqual([true, 'new', 'new']);
  });

  test('added tags make a hit from the third read on, and an invalidation during the load wins', async () => {
    const { cache, writer } = await openBoth();
    const [key, tag, gate] = [newKey(), newKey(), heldLoader()];
    const search = vi.fn(() => 'first');
    const read = (from = cache) => from.getOrLoad(key, async ({ addTags }) => [await search(), addTags(tag)][0]);
    for (let reads = 0; reads < 4; reads++) await read(await openCache(fleets.url(kind)));
    expect([search.mock.calls.length, await writer.get(key)]).toEqual([2, 'first']);

    await writer.delete(key);
    search.mockImplementationOnce(gate.load).mockReturnValue('new');
    const first = read();
    await gate.started();
    await writer.invalidateTags(tag);
    const late = read();
    await expect.poll(() => cache.stats().misses).toBe(2);
    gate.finish('old');
    expect([await first, await late, await read(), await writer.get(key)]).toEqual(['old', 'new', 'new', 'new']);
  });

  test('a row read inside a transaction that rolls back reaches nobody else, and a commit invalidates', async () => {
    const { cache, writer: other } = await openBoth({ local: { ttl: '5s' } });
    const [key, inside] = [newKey(), heldLoader()];
    const rolledBack = cache.transaction(async () => {
      expect(await cache.getOrLoad(key, inside.load)).toBe('uncommitted');
      throw new Error('rolled back');
    });
    await inside.started();
    expect(await cache.getOrLoad(key, ({ setTtl }) => setTtl(0) ?? 'committed')).toBe('committed');
    inside.finish('uncommitted');
    await expect(rolledBack).rejects.toThrow('rolled back');
    expect([await cache.get(key), await other.get(key)]).toEqual([undefined, undefined]);

    const { confirmed } = await cache.transaction(async () => {
      await cache.write(key, () => {});
      await other.getOrLoad(key, () => 'before the commit', { local: false });
    });
    expect([confirmed, await other.get(key)]).toEqual([true, undefined]);
  });

  test('a strict page past the limit on dependencies is returned, and an event says why it is not stored', async () => {
    const cache = await openCache(fleets.url(kind));
    const errors = record(cache, 'error');
    const { page, render } = shopOn(cache, newKeys(1100), { trackReads: true });
    expect([(await page()).split(',').length, (await page()).split(',').length]).toEqual([1099, 1099]);
    expect(render).toHaveBeenCalledTimes(2);
    expect(errors[0]).toMatchObject({ code: 'NOT_STORED', message: expect.stringContaining('more than 1024') });
  });

  test('applications with different prefixes share nodes and nothing else', async () => {
    const { cache, writer } = await openBoth({ prefix: newKey() });
    const stranger = await openCache(fleets.url(kind), { prefix: newKey() });
    await Promise.all([cache.set('k', 'ours', { tags: 't' }), stranger.set('k', 'theirs', { tags: 't' })]);
    await writer.invalidateTags('t');
    expect([await cache.get('k'), await stranger.get('k')]).toEqual([undefined, 'theirs']);
  });
});
