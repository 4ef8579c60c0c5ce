import { describe, expect, it, vi } from 'vitest';
import { Watchers } from '../src/work/watchers.ts';
import { createRig, numbered, watch } from './rig.ts';

describe.each([
  ['clear()', (cache) => cache.clear()],
  ['invalidateTags', (cache) => cache.invalidateTags('t')],
  ['delete', (cache) => cache.delete('k')],
])('without await, %s', (_, invalidate) => {
  describe.each(['cold', 'warm'])('on a %s cache', (state) => {
    async function openIt() {
      const cache = await createRig().open({ clearable: true, tags: 't' });
      if (state === 'warm') await cache.set('other', 1);
      return cache;
    }

    it('removes the sets before it', async () => {
      const cache = await openIt();
      const writes = await Promise.all([cache.set('k', 1), cache.set('k', 2), invalidate(cache)]);
      expect(writes).toEqual(Array(3).fill({ confirmed: true }));
      expect(await cache.get('k')).toBeUndefined();
    });

    it('leaves a set after it', async () => {
      const cache = await openIt();
      await Promise.all([cache.set('k', 1), invalidate(cache), invalidate(cache), cache.set('k', 2)]);
      expect(await cache.get('k')).toBe(2);
    });
  });
});

it('tells only the watchers of the keys that a write names, however many others there are', () => {
  const watchers = new Watchers();
  const [told, unrelated] = [vi.fn(), vi.fn()];
  for (const key of numbered(10_000)) watchers.watch([key, 'shared'], () => unrelated());
  const unwatch = watchers.watch(['written'], told);
  const lookUp = vi.spyOn(Map.prototype, 'get');
  watchers.notify(['written']);
  const lookUps = lookUp.mock.calls.length;
  lookUp.mockRestore();
  unwatch();
  watchers.notify(['written']);
  expect([told.mock.calls.length, unrelated.mock.calls.length]).toEqual([1, 0]);
  expect(lookUps).toBeLessThan(10);
});

it('starves neither of two processes that update one key, when one is further from the node', async () => {
  const { open, clock, node } = createRig();
  const delay = (ms) => new Promise((resolve) => clock.setTimer(ms, resolve));
  const distant = (oneWayMs) => {
    const store = { close: async () => {} };
    for (const op of ['get', 'put', 'delete']) {
      store[op] = async (...args) => {
        await delay(oneWayMs);
        const result = await node('a')[op](...args);
        await delay(oneWayMs);
        return result;
      };
    }
    return open({ stores: { memory: () => store } });
  };
  const counts = [0, 0];
  const endAt = clock.now() + 2000;
  const caches = [await distant(0.5), await distant(3)];
  const runs = caches.map(async (cache, index) => {
    for (; clock.now() < endAt; counts[index]++) await cache.update('k', (count = 0) => count + 1);
  });
  const total = watch(Promise.all(runs).then(() => caches[0].get('k')));
  await clock.advance(2200);
  expect(total).toEqual({ value: counts[0] + counts[1] });
  // Alone, they would make 1,000 and 166 updates.
  expect(counts[0]).toBeGreaterThan(1000 / 4);
  expect(counts[1]).toBeGreaterThan(166 / 4);
});
