import { KeyvRingway } from 'ringway/keyv';
import { expect, test } from 'vitest';
import { createRig, watch } from '../../core/test/rig.ts';

async function openTwo() {
  const rig = createRig();
  const caches = [await rig.open(), await rig.open()];
  const [one, two] = caches.map((cache) => new KeyvRingway(cache, { leases: true }));
  return { ...rig, caches, one, two };
}

test('a miss keeps the gets of every process waiting for its set, but not has', async () => {
  const { one, two, clock } = await openTwo();
  expect([await one.has('k'), await two.hasMany(['k']), await one.get('k')]).toEqual([false, [false], undefined]);
  const waiting = [watch(one.get('k')), watch(two.get('k'))];
  expect(await two.has('k')).toBe(false);
  await one.set('k', 'row');
  await clock.advance(50);
  expect(waiting).toEqual(Array(2).fill({ value: 'row' }));
});

test.each([
  ['delete', (store) => store.delete('k')],
  ['clear', (store) => store.clear()],
])('a set loses to a %s since its miss', async (_, invalidate) => {
  const { one, two } = await openTwo();
  await one.get('k');
  await invalidate(two);
  expect([await one.set('k', 'old'), await two.has('k')]).toEqual([false, false]);
});

test.each([
  ['old', 'new'],
  ['new', 'old'],
])('of two misses around a delete neither is stored, when %s comes before %s, and the next is', async (...values) => {
  const { one, two, settle } = await openTwo();
  await one.get('k');
  await two.delete('k');
  await one.get('k');
  await one.set('k', values[0]);
  const next = watch(one.get('k'));
  await settle();
  expect([next, await two.has('k')]).toEqual([{ pending: true }, false]);
  await one.set('k', values[1]);
  await settle();
  expect([next, await two.has('k')]).toEqual([{ value: undefined }, false]);
  await one.set('k', 'newest');
  expect(await two.get('k')).toBe('newest');
});

test("an overtaken set leaves another's lease alone, and rival sets both store", async () => {
  const { one, two } = await openTwo();
  await one.get('k');
  await two.delete('k');
  await two.get('k');
  await one.set('k', 'old');
  await two.set('k', 'new');
  expect(await one.get('k')).toBe('new');

  await one.get('other');
  await two.set('other', 'first');
  await one.set('other', 'second');
  expect(await two.get('other')).toBe('second');
});

test('a miss that is never answered delays gets for one leaseTtl, and their sets store', async () => {
  const { one, two, clock } = await openTwo();
  await one.get('k');
  const waiting = [watch(one.get('k')), watch(two.get('k'))];
  await clock.advance(3000);
  expect(waiting).toEqual(Array(2).fill({ value: undefined }));
  expect([await two.set('k', 'row'), await one.get('k')]).toEqual([true, 'row']);
});

test('batches that overlap do not wait for each other', async () => {
  const { one, two } = await openTwo();
  await one.set('hit', 1);
  expect(await one.getMany(['a', 'hit', 'a'])).toEqual([undefined, 1, undefined]);
  expect(await two.getMany(['a', 'b'])).toEqual([undefined, undefined]);
  await one.setMany([{ key: 'a', value: 2 }]);
  await two.setMany([{ key: 'b', value: 3 }]);
  expect(await two.getMany(['a', 'b'])).toEqual([2, 3]);
});

test.each([true, false])('inside a transaction a set becomes a delete at its end, with leases: %s', async (leases) => {
  const cache = await createRig().open();
  const store = new KeyvRingway(cache, { leases });
  await store.set('k', 'old');
  await cache.transaction(async () => {
    expect([await store.set('k', 'uncommitted'), await store.get('k')]).toEqual([true, undefined]);
  });
  expect(await store.has('k')).toBe(false);
});

test('a set whose node has failed since its miss is an error, and the old value does not return', async () => {
  const { one, two, fail, heal, clock, caches } = await openTwo();
  await one.get('k');
  await two.set('k', 'old');
  fail({ by: caches[0] });
  await expect(one.set('k', 'new')).rejects.toMatchObject({ code: 'UNAVAILABLE' });
  heal();
  await clock.advance(2000);
  expect(await two.has('k')).toBe(false);
});

test('has sees what a set has filled, on a cache that tracks reads', async () => {
  const store = new KeyvRingway(await createRig().open({ trackReads: true }), { leases: true });
  await store.get('k');
  await store.set('k', 'row');
  expect([await store.get('k'), await store.has('k')]).toEqual(['row', true]);
});
