import { describe, expect, test, vi } from 'vitest';
import { newKey, newKeys, record } from '../integration/support/clients.ts';
import { KINDS, redis, shareFleets } from '../integration/support/servers.ts';
import { current, PAIRS, release } from './versions.ts';

const servers = shareFleets(3);

/** Resolves once the loader runs. `finish` lets it return, and gives the call's result. */
async function holdLoad(cache, key, options) {
  let resolveLoad: ((value: unknown) => void) | undefined;
  const result = cache.getOrLoad(key, () => new Promise((resolve) => (resolveLoad = resolve)), options);
  await expect.poll(() => resolveLoad).toBeDefined();
  return {
    finish(value) {
      resolveLoad(value);
      return result;
    },
  };
}

/** Each ends what `cache` holds under `key` with `tag`, and leaves the given value there. */
const INVALIDATIONS = [
  ['delete', (cache, key) => cache.delete(key), undefined],
  ['write', (cache, key) => cache.write(key, () => {}), undefined],
  ['set', (cache, key) => cache.set(key, 'new'), 'new'],
  ['update', (cache, key) => cache.update(key, () => 'new'), 'new'],
  ['invalidateTags', (cache, _key, tag) => cache.invalidateTags(tag), undefined],
  ['clear', (cache) => cache.clear(), undefined],
];

const SETTINGS = KINDS.flatMap((kind) => [undefined, true].map((coordinate) => ({ kind, coordinate })));

describe.each(SETTINGS)('on $kind.name, where 0.2.0 has coordinate: $coordinate', ({ kind, coordinate }) => {
  /** One application in each of two versions. Its prefix gives it a record of its own. */
  function deploy(sides, options) {
    const shared = { prefix: newKey(), ...options };
    return Promise.all(
      sides.map((side) => side.openCache(servers.url(kind), side === release ? { ...shared, coordinate } : shared)),
    );
  }

  describe.each(PAIRS)('beside %s, %s', (_first, _second, first, second) => {
    /** One namespace as each of the two sees it, and then the first one's whole cache. */
    async function open(options) {
      const name = newKey();
      const caches = await deploy([first, second], options);
      return [...caches.map((cache) => cache.namespace(name, { clearable: true })), caches[0]];
    }

    describe.each([1, 2])('with replicas=%i', (replicas) => {
      test("waits for the other's lease, and takes its value", async () => {
        const [holder, waiter] = await open({ replicas });
        const [key, tags] = newKeys(2);
        const held = await holdLoad(holder, key, { tags });
        const requests = record(waiter, 'request');
        const load = vi.fn(() => 'a second load');
        const waiting = waiter.getOrLoad(key, load, { tags });
        await expect.poll(() => requests.filter((request) => request.key.endsWith(key)).length).toBeGreaterThan(5);

        await held.finish('loaded once');
        expect(await waiting).toBe('loaded once');
        expect(load).not.toHaveBeenCalled();
      });

      test.each(INVALIDATIONS)("ends the other's value by %s", async (_, invalidate, left) => {
        const [reader, writer] = await open({ replicas });
        const [key, tags] = newKeys(2);
        await reader.getOrLoad(key, () => 'old', { tags });
        expect(await reader.get(key)).toBe('old');
        expect(await invalidate(writer, key, tags)).toMatchObject({ confirmed: true });
        expect(await reader.get(key)).toBe(left);
      });

      test.each(INVALIDATIONS)("keeps the other's running load out of the cache by %s", async (_, invalidate, left) => {
        const [loader, writer] = await open({ replicas });
        const [key, tags] = newKeys(2);
        const held = await holdLoad(loader, key, { tags });
        expect(await invalidate(writer, key, tags)).toMatchObject({ confirmed: true });
        await held.finish('old');
        expect([await loader.get(key), await writer.get(key)]).toEqual([left, left]);
      });
    });

    test.each(INVALIDATIONS)("drops the other's local copy, and no more, by %s", async (_, invalidate, left) => {
      const [reader, writer, root] = await open({ local: { ttl: '1h' }, bus: servers.nodes(redis)[0].url });
      const [key, tags] = newKeys(2);
      const isLocal = async (cache, options) => {
        const { hits } = cache.stats().local;
        await cache.getOrLoad(key, () => 'old', options);
        return cache.stats().local.hits > hits;
      };
      await expect.poll(() => isLocal(reader, { tags })).toBe(true);
      await expect.poll(() => isLocal(root)).toBe(true);

      await invalidate(writer, key, tags);
      await expect.poll(() => reader.get(key)).toBe(left);
      expect(await isLocal(root)).toBe(true);
    });
  });

  test('the two take turns at one value without losing an update', async () => {
    const caches = await deploy([release, current]);
    const key = newKey();
    await Promise.all(
      caches.map(async (cache) => {
        for (let turn = 0; turn < 20; turn++) await cache.update(key, (count = 0) => count + 1);
      }),
    );
    expect(await caches[0].get(key)).toBe(40);
  });
});

test.each([
  'memcached://a,b,c,d?replicas=3',
  'memcached://A:11211:3,one=b:11212,[::1]:11213?replicas=2&hashTag={}',
  'redis://a,b,c/2?replicas=2&pointsPerWeight=100',
  ...release.load('ringway/ring').PLACEMENTS.map((placement) => `memcached://a,b,c?replicas=2&placement=${placement}`),
])('the two put keys and their replicas on the same nodes of %s', async (url) => {
  const keys = Array.from({ length: 2000 }, (_, index) => `é:{${index % 500}}:${index}`);
  const [before, after] = await Promise.all([release, current].map((side) => side.openRouter(url)));
  expect(keys.map((key) => after.locate(key))).toEqual(keys.map((key) => before.locate(key)));
});
