import { createCache as createCacheManager } from 'cache-manager';
import { Keyv } from 'keyv';
import { Keyv as Keyv6 } from 'keyv-6';
import { KeyvRingway } from 'ringway/keyv';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createRig, heldLoader } from '../../core/test/rig.ts';

async function openThree(url?, options?, cacheOptions?) {
  const rig = createRig(url);
  const caches = [await rig.open(cacheOptions), await rig.open(cacheOptions), await rig.open(cacheOptions)];
  const [one, two, three] = caches.map((cache) => new KeyvRingway(cache, options));
  return { ...rig, caches, one, two, three };
}

describe.each(['memory://a', 'memory://a,b?replicas=2'])('on %s, by default', (url) => {
  test.each([
    ['a delete', ({ two }) => two.delete('k')],
    ['a clear', ({ two }) => two.clear()],
    ["the process's own delete", ({ one }) => one.delete('k')],
    ['a delete and another miss', async ({ two }) => [await two.delete('k'), await two.get('k')]],
    ['a delete and a load', async ({ two }) => [await two.delete('k'), await two.get('k'), await two.set('k', 'new')]],
    ['a delete and a plain set', async ({ two }) => [await two.delete('k'), await two.set('k', 'new')]],
    ['a set and a delete', async ({ two }) => [await two.set('k', 'rival'), await two.delete('k')]],
  ])('a set is refused after %s, and the next load is stored', async (_, between) => {
    const rig = await openThree(url);
    const { one, three } = rig;
    const errors = [];
    one.on('error', ({ code }) => errors.push(code));
    await one.get('k');
    await between(rig);
    expect([await one.set('k', 'old'), await three.has('k'), errors]).toEqual([false, false, ['NOT_STORED']]);
    expect([await one.get('k'), await one.set('k', 'newest'), await three.get('k')]).toEqual([
      undefined,
      true,
      'newest',
    ]);
  });

  test('rival sets all store, with or without a miss, and no get waits', async () => {
    const { one, two, three, holders, errors } = await openThree(url);
    expect(await Promise.all([one.get('k'), one.get('k'), two.getMany(['k'])])).toEqual([
      undefined,
      undefined,
      [undefined],
    ]);
    for (const [index, store] of [one, three, two, one].entries()) {
      expect([await store.set('k', index), await three.get('k')]).toEqual([true, index]);
    }
    expect([(await holders('~rw:n:keyv:k')).length, errors]).toEqual([url.includes('replicas') ? 2 : 1, []]);
  });

  test('rival sets at one moment all store', async () => {
    const { one, two, three, clock } = await openThree(url);
    await Promise.all([one, two, three].map((store) => store.get('k')));
    const sets = Promise.all([one, two, three].map((store, index) => store.set('k', index)));
    await clock.advance(100);
    expect([await sets, await one.has('k')]).toEqual([[true, true, true], true]);
  });

  test("a refused set leaves no value behind, and does not cost another's load its set", async () => {
    const { one, two, three } = await openThree(url);
    await one.get('k');
    await two.delete('k');
    await Promise.all([two.get('k'), three.get('k')]);
    await two.set('k', 'first');
    expect([await one.set('k', 'meant to replace it'), await one.has('k')]).toEqual([false, false]);
    expect([await three.set('k', 'second'), await one.get('k')]).toEqual([true, 'second']);
  });

  test('of two misses around a delete in one process, neither is stored', async () => {
    const { one, two } = await openThree(url);
    await one.get('k');
    await two.delete('k');
    await one.get('k');
    expect([await one.set('k', 'new'), await one.set('k', 'old'), await two.has('k')]).toEqual([false, false, false]);
  });

  test('a miss that joins an old placeholder has its whole loadTimeout', async () => {
    const { one, two, three, clock } = await openThree(url);
    for (const store of [one, three, two]) {
      await store.get('k');
      await clock.advance('29s');
    }
    expect([await two.set('k', 'row'), await one.get('k')]).toEqual([true, 'row']);
  });

  test('a miss that is never answered stops guarding at loadTimeout', async () => {
    const { one, two, clock } = await openThree(url);
    await one.get('k');
    await two.delete('k');
    await clock.advance('30s');
    expect(await one.set('k', 'row')).toBe(true);
  });

  test('a value in chunks is guarded too', async () => {
    const { one, two } = await openThree(url, {}, { chunkBytes: 1024, compressAbove: Infinity });
    const large = 'x'.repeat(5000);
    await Promise.all([one.get('k'), two.get('k'), one.get('gone')]);
    await two.delete('gone');
    expect([await one.set('k', large), await two.set('k', `${large}y`), await one.set('gone', large)]).toEqual([
      true,
      true,
      false,
    ]);
    expect(await one.getMany(['k', 'gone'])).toEqual([`${large}y`, undefined]);
  });
});

test('with leases: false, a set after a miss and a delete stores', async () => {
  const { one, two } = await openThree(undefined, { leases: false });
  await one.get('k');
  await two.delete('k');
  expect([await one.set('k', 'value'), await two.get('k')]).toEqual([true, 'value']);
});

test('a miss while the node is down stores nothing afterwards', async () => {
  const { one, two, fail, heal, clock, caches } = await openThree();
  fail({ by: caches[0] });
  await one.get('k');
  await two.delete('k');
  heal();
  await clock.advance('5s');
  expect([await one.set('k', 'old'), await two.has('k')]).toEqual([false, false]);
});

describe.each([
  [5, Keyv],
  [6, Keyv6],
])('under Keyv %i', (_, Keyv) => {
  test('a refused set gives false, and reaches a listener if there is one', async () => {
    const keyv = new Keyv({ store: (await openThree()).one });
    const race = async () => [await keyv.get('k'), await keyv.delete('k'), await keyv.set('k', 'old')].at(-1);
    expect(await race()).toBe(false);
    const listener = vi.fn();
    keyv.on('error', listener);
    expect(await race()).toBe(false);
    expect(listener.mock.calls).toEqual([[expect.objectContaining({ code: 'NOT_STORED' })]]);
  });

  test('a value that Keyv finds expired just before the cache does counts as a miss', async () => {
    const { one, two, clock } = await openThree();
    const [here, there] = [one, two].map((store) => new Keyv({ store }));
    const now = vi.spyOn(Date, 'now').mockImplementation(() => clock.now());
    onTestFinished(() => now.mockRestore());
    await here.set('k', 'expiring', 1000);
    await clock.advance(999);
    now.mockImplementation(() => clock.now() + 2);
    expect(await here.get('k')).toBeUndefined();
    await there.delete('k');
    expect([await here.set('k', 'old'), await there.get('k')]).toEqual([false, undefined]);
  });
});

test("a delete beats cache-manager's wrap, whose caller still gets its value", async () => {
  const { one, two, settle } = await openThree();
  const [here, there] = [one, two].map((store) => createCacheManager({ stores: [new Keyv({ store })] }));
  const load = heldLoader();
  const slow = here.wrap('k', load);
  await settle();
  await there.del('k');
  load.calls[0].resolve('old');
  expect([await slow, await there.wrap('k', () => 'new'), await here.get('k')]).toEqual(['old', 'new', 'new']);
});

test('a value whose loader went through Keyv is cached, and goes with the Keyv key', async () => {
  const { one, two, caches } = await openThree();
  const manager = createCacheManager({ stores: [new Keyv({ store: one, namespace: undefined })] });
  let row = 'old';
  const render = vi.fn(() => manager.wrap('k', () => row));
  const page = () => caches[0].getOrLoad('page', render);
  await page();
  await page();
  render.mockClear();
  expect([await page(), render.mock.calls]).toEqual(['old', []]);
  row = 'new';
  await two.delete('k');
  expect(await page()).toBe('new');
});
