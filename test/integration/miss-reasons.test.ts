import { describe, expect, test } from 'vitest';
import { keysOn, newKey, openCache, openRouter, WATCHFUL } from './support/clients.ts';
import { kill, meta, redis, shareFleets } from './support/servers.ts';

const fleets = shareFleets(2);
const NONE = { empty: 0, expired: 0, invalidated: 0, unavailable: 0, unreadable: 0 };

describe.each([meta, redis])('on $name, a miss is counted under its cause', (kind) => {
  /** Reads the key once, and expects one more miss of that cause and of no other. */
  async function expectMiss(cache, key, reason) {
    const before = cache.stats().missReasons;
    expect(await cache.get(key)).toBeUndefined();
    expect(cache.stats().missReasons).toEqual({ ...before, [reason]: before[reason] + 1 });
  }

  test('a key that has expired, whether or not its node still has it', async () => {
    const [cache, other, router] = [
      await openCache(fleets.url(kind)),
      await openCache(fleets.url(kind)),
      await openRouter(fleets.url(kind)),
    ];
    const [dropped, kept] = [newKey(), newKey()];
    await cache.set(kept, 1, { ttl: 1, staleIfError: '1h' });
    await cache.getOrLoad(dropped, () => 1, { ttl: 300 });
    await expect.poll(() => router.get(dropped), { timeout: 10_000 }).toBeUndefined();
    await expectMiss(cache, dropped, 'expired');
    await expectMiss(other, kept, 'expired');
  });

  test('a key that was never stored, an evicted one, and bytes of another client', async () => {
    const [cache, router, key] = [await openCache(fleets.url(kind)), await openRouter(fleets.url(kind)), newKey()];
    await expectMiss(cache, key, 'empty');
    await cache.set(key, 1);
    // To a client, an eviction is a delete that nobody made.
    await router.delete(key);
    await expectMiss(cache, key, 'empty');
    await router.set(key, 'no entry');
    await expectMiss(cache, key, 'unreadable');
  });

  test('an invalidated tag and a changed row, in their own namespace', async () => {
    const cache = await openCache(fleets.url(kind));
    const [pages, tag, row] = [cache.namespace(newKey()), newKey(), newKey()];
    await cache.set(row, 1);
    await pages.set('tagged', 1, { tags: tag });
    await pages.getOrLoad('tracked', () => cache.get(row));
    await cache.write(row, () => {}, { tags: tag });
    for (const key of ['tagged', 'tracked']) await expectMiss(pages, key, 'invalidated');
    expect(cache.stats().namespaces.map(({ missReasons }) => missReasons)).toEqual([
      NONE,
      { ...NONE, empty: 1, invalidated: 2 },
    ]);
  });

  test("a dead node, be it the key's or a dependency's", async () => {
    const [living, dying] = fleets.nodes(kind);
    const cache = await openCache(fleets.url(kind), WATCHFUL);
    const [[page], [row]] = [await keysOn(fleets.url(kind), living, 1), await keysOn(fleets.url(kind), dying, 1)];
    await cache.getOrLoad(page, () => cache.getOrLoad(row, () => 1));
    await kill(dying);
    for (const key of [row, page]) await expectMiss(cache, key, 'unavailable');
  });
});
