import { Redis } from 'ioredis';
import { describe, expect, onTestFinished, test } from 'vitest';
import { newKey, newKeys, openCache, openRouter, record, setExpired } from './support/clients.ts';
import { Database, failingLoader, heldLoader } from './support/database.ts';
import { GROUP_KINDS, shareGroups } from './support/groups.ts';
import { shareProcesses } from './support/processes.ts';
import { KINDS, redis, shareFleets, urlOf } from './support/servers.ts';

const fleets = shareFleets(3);
const groupOf = shareGroups();
const urlFor = (kind) => groupOf(kind)?.url ?? fleets.url(kind);
const inProcesses = shareProcesses();

const INVALIDATIONS = {
  delete: (cache, key) => cache.delete(key),
  write: (cache, key) => cache.write(key, () => 'committed'),
  invalidateTags: (cache, _key, tag) => cache.invalidateTags(tag),
};
const RACES = Object.keys(INVALIDATIONS).flatMap((call) => ['the same', 'another'].map((from) => [call, from]));

/** The stored keys that a call reads besides the entry's own, which are its marks. */
async function marksReadBy(cache, read) {
  const requests = record(cache, 'request');
  await read();
  return requests.slice(1).map(({ key }) => key);
}

describe.each([...KINDS, ...GROUP_KINDS])('$name', (kind) => {
  async function setUp(call, from, options = {}) {
    const [key, tag] = [newKey(), newKey()];
    const cache = await openCache(urlFor(kind), { tags: [tag], ...options });
    const [other] = await inProcesses(1, urlFor(kind), { tags: [tag], ...options });
    async function invalidate() {
      expect(await INVALIDATIONS[call](from === 'another' ? other : cache, key, tag)).toMatchObject({
        confirmed: true,
      });
    }
    return { cache, other, key, invalidate, loader: heldLoader() };
  }

  describe.each(RACES)('%s from %s process', (call, from) => {
    test('keeps out the old row of a load that is under way', async () => {
      const { cache, other, key, invalidate, loader } = await setUp(call, from);
      const early = cache.getOrLoad(key, loader.load);
      await loader.started();
      await invalidate();
      loader.finish('old');
      expect(await early).toBe('old');
      expect([await cache.get(key), await other.get(key)]).toEqual([undefined, undefined]);
      expect(await other.getOrLoad(key, () => 'new')).toBe('new');
    });

    test('makes a later reader load anew, while the old load still runs', async () => {
      const { cache, other, key, invalidate, loader } = await setUp(call, from);
      const early = cache.getOrLoad(key, loader.load);
      await loader.started();
      await invalidate();
      expect(await cache.getOrLoad(key, () => 'new')).toBe('new');
      loader.finish('old');
      await early;
      expect([await cache.get(key), await other.get(key)]).toEqual(['new', 'new']);
    });

    test('beats a background refresh', async () => {
      const { cache, other, key, invalidate, loader } = await setUp(call, from, {
        staleFor: '1h',
        closeTimeout: '10s',
      });
      await setExpired(cache, key, 'older');
      expect(await cache.getOrLoad(key, loader.load)).toBe('older');
      await loader.started();
      await invalidate();
      loader.finish('old');
      // Closing waits for the refresh to end.
      await cache.close();
      expect(await other.getOrLoad(key, () => 'new')).toBe('new');
    });

    test('ends the stale window', async () => {
      const { cache, key, invalidate } = await setUp(call, from, { staleFor: '1h', staleIfError: '1h' });
      await setExpired(cache, key, 'old');
      await invalidate();
      await expect(cache.getOrLoad(key, failingLoader)).rejects.toThrow('the database is down');
      expect(await cache.getOrLoad(key, () => 'new')).toBe('new');
    });

    test('during a load that then fails leaves no old value to fall back on', async () => {
      const { cache, key, invalidate, loader } = await setUp(call, from, { staleIfError: '1h' });
      await setExpired(cache, key, 'old');
      const read = cache.getOrLoad(key, loader.load);
      await loader.started();
      await invalidate();
      loader.fail(new Error('no connection'));
      await expect(read).rejects.toThrow('no connection');
    });
  });

  test.each(['set', 'update'])('%s from another process is not overwritten by a load under way', async (call) => {
    const { cache, other, key, loader } = await setUp();
    const early = cache.getOrLoad(key, loader.load);
    await loader.started();
    expect(await other[call](key, call === 'set' ? 'new' : () => 'new')).toMatchObject({ confirmed: true });
    loader.finish('old');
    await early;
    expect(await cache.get(key)).toBe('new');
  });

  test('a write that throws still invalidates its keys and tags', async () => {
    const cache = await openCache(urlFor(kind));
    const [key, tagged, tag] = newKeys(3);
    await Promise.all([cache.set(key, 'old'), cache.set(tagged, 'old', { tags: tag })]);
    await expect(cache.write(key, failingLoader, { tags: tag })).rejects.toThrow('the database is down');
    expect(await cache.getMany([key, tagged])).toEqual(new Map());
  });

  test('one request invalidates the 500 entries of a tag, and no others', async () => {
    const cache = await openCache(urlFor(kind));
    const [tag, otherTag, bystander, ...keys] = newKeys(503);
    await cache.getOrLoadMany(keys, new Database(keys).loadMany, { tags: [tag, otherTag] });
    await cache.set(bystander, 'kept', { tags: otherTag });
    expect((await cache.getMany(keys)).size).toBe(500);
    const requests = record(cache, 'request');
    await cache.invalidateTags(tag);
    expect(requests).toHaveLength(1);
    expect(await cache.getMany([bystander, ...keys])).toEqual(new Map([[bystander, 'kept']]));
  });

  test("entries never come back once their namespace's mark is evicted and made anew", async () => {
    const cache = await openCache(urlFor(kind));
    const users = cache.namespace(newKey(), { clearable: true });
    await users.set('before the clear', 'old');
    await users.clear();
    await users.set('before the eviction', 'old');
    const [mark] = await marksReadBy(cache, () => users.get('before the eviction'));
    expect(await (await openRouter(urlFor(kind))).delete(mark)).toBe(true);
    const keys = ['before the clear', 'before the eviction', 'after'];
    expect(await users.getMany(keys)).toEqual(new Map());
    await users.set('after', 'new');
    expect(await users.getMany(keys)).toEqual(new Map([['after', 'new']]));
  });

  test('a mark that was made for a short entry outlives a later, longer one', async () => {
    const [cache, router] = [await openCache(urlFor(kind)), await openRouter(urlFor(kind))];
    const [short, long, witness, sharedTag, witnessTag] = newKeys(5);
    const brief = { ttl: 100, leaseTtl: 400 };
    await cache.set(short, 'short', { ...brief, tags: sharedTag });
    await cache.getOrLoad(long, () => 'long', { ttl: '1h', tags: sharedTag });
    const requests = record(cache, 'request');
    await cache.set(witness, 'short', { ...brief, tags: witnessTag });
    const witnessMark = requests.find(({ key }) => key.endsWith(witnessTag)).key;
    await expect.poll(() => router.get(witnessMark)).toBeUndefined();
    expect(await cache.get(long)).toBe('long');
  });
});

test('short-lived keys, tags and namespaces leave nothing behind on Redis', async () => {
  const [node] = fleets.nodes(redis);
  const client = new Redis({ host: node.host, port: node.port, db: 5 });
  onTestFinished(() => client.disconnect());
  const cache = await openCache(`${node.url}/5`, { ttl: 500, leaseTtl: 1000 });
  const sessions = cache.namespace('sessions', { clearable: true });
  const keys = newKeys(2000);
  const load = (key, index) => sessions.getOrLoad(key, () => index % 10 || undefined, { tags: [key, 'all'] });
  await Promise.all(keys.map(load));
  await cache.invalidateTags([...keys.slice(0, 500), ...newKeys(500)]);
  // On a busy machine, all of those may have expired already.
  await load(keys[1], 1);
  expect(await client.dbsize()).toBeGreaterThan(2);
  const lasting = [expect.stringMatching(/^~rw:fleet:\w+$/), '~rw:server'];
  await expect.poll(async () => (await client.keys('*')).sort(), { timeout: 20_000 }).toEqual(lasting);
});

test.each(KINDS)('rival saves from three processes leave one value on every replica of $name', async (kind) => {
  const [one, two, three] = await inProcesses(3, fleets.url(kind), { replicas: 3 });
  const replicas = await Promise.all(fleets.nodes(kind).map((node) => openCache(urlOf(kind, [node]))));
  for (const key of newKeys(200)) {
    await one.set(key, 0);
    await Promise.all([one.replace(key, 1), two.replace(key, 2), three.set(key, 3)]);
    const values = await Promise.all(replicas.map((replica) => replica.get(key)));
    expect(values[0]).toBeGreaterThan(0);
    expect(values).toEqual(Array(3).fill(values[0]));
  }
});
