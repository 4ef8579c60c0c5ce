import { expect, it, vi } from 'vitest';
import { createRig, heldLoader, numbered, watch } from './rig.ts';

const increment = (count = 0) => count + 1;

it('creates, changes and removes a value', async () => {
  const { open, holders } = createRig();
  const cache = await open();
  expect(await cache.update('k', increment)).toEqual({ value: 1, confirmed: true });
  expect(await cache.update('k', async (count) => count + 10)).toEqual({ value: 11, confirmed: true });
  expect(await cache.get('k')).toBe(11);
  expect(await cache.update('k', () => undefined)).toEqual({ value: undefined, confirmed: true });
  expect(await holders('k')).toEqual([]);
});

it('starts from nothing when the value is stale or its tag invalidated', async () => {
  const { open, clock } = createRig();
  const cache = await open();
  await cache.set('stale', 5, { ttl: 1, staleFor: '1h' });
  await cache.set('tagged', 5, { tags: 't' });
  await cache.invalidateTags('t');
  await clock.advance(1);
  for (const key of ['stale', 'tagged']) expect((await cache.update(key, increment)).value, key).toBe(1);
});

it('loses nothing among the callers of three processes, in a linear number of tries', async () => {
  const { open, clock } = createRig();
  const caches = [await open(), await open({ random: () => 0.3 }), await open({ random: () => 0.7 })];
  const change = vi.fn(increment);
  const updates = Promise.all(caches.flatMap((cache) => numbered(30).map(() => cache.update('k', change))));
  await clock.advance('5s');
  expect(new Set((await updates).map(({ value }) => value)).size).toBe(90);
  expect(await caches[0].get('k')).toBe(90);
  expect(change.mock.calls.length).toBeLessThan(90 * 5);
});

it.each([
  ['set', 50, (other) => other.set('k', 50)],
  ['delete', undefined, (other) => other.delete('k')],
  ['tag invalidation', undefined, (other) => other.invalidateTags('t')],
])('runs the change again after a %s that comes between', async (_, current, interrupt) => {
  const { open, settle } = createRig();
  const [cache, other] = [await open(), await open()];
  await cache.set('k', 5, { tags: 't' });
  const change = heldLoader();
  const updated = cache.update('k', change);
  await settle();
  await interrupt(other);
  change.calls[0].resolve('first');
  await settle();
  change.calls[1].resolve('second');
  expect((await updated).value).toBe('second');
  expect(change.mock.calls).toEqual([[5], [current]]);
});

it('keeps the tags of the value that it started from', async () => {
  const cache = await createRig().open();
  await cache.set('k', 5, { tags: 't' });
  await cache.update('k', increment, { tags: 'u' });
  await cache.invalidateTags('t');
  expect(await cache.get('k')).toBeUndefined();
});

it('does not gather tags without bound', async () => {
  const { open, entry } = createRig();
  const cache = await open();
  await cache.set('k', 5, { tags: numbered(256) });
  await expect(cache.update('k', increment, { tags: 'one more' })).rejects.toMatchObject({ code: 'INVALID_OPTION' });
  expect((await entry('k'))?.tokens.length ?? 0).toBeLessThanOrEqual(256);
});

it('cancels the fill of a running load', async () => {
  const { open, settle } = createRig();
  const cache = await open();
  const load = heldLoader();
  const read = cache.getOrLoad('k', load);
  await settle();
  await cache.update('k', increment);
  load.calls[0].resolve('old');
  await read;
  expect(await cache.get('k')).toBe(1);
});

it('leaves the key as it was when the change throws', async () => {
  const { open, holders } = createRig();
  const cache = await open();
  await cache.set('full', 5);
  for (const key of ['full', 'empty']) await expect(cache.update(key, () => Promise.reject('no'))).rejects.toBe('no');
  expect([await cache.get('full'), await holders('empty')]).toEqual([5, []]);
});

it('gives a slow change until loadTimeout', async () => {
  const { open, clock } = createRig();
  const cache = await open({ loadTimeout: '10s' });
  const change = heldLoader();
  const [slow, stuck] = [watch(cache.update('slow', change)), watch(cache.update('stuck', change))];
  await clock.advance(9999);
  change.calls[0].resolve(1);
  await clock.advance(1);
  expect(slow).toEqual({ value: { value: 1, confirmed: true } });
  expect(stuck.error.code).toBe('LOAD_TIMEOUT');
});

it('gives up with CONTENDED when a rival wins for the whole loadTimeout', async () => {
  const { open, clock } = createRig();
  const [cache, rival] = [await open({ loadTimeout: 200, random: () => 0.5 }), await open()];
  const updated = watch(cache.update('k', () => rival.set('k', 'theirs')));
  await clock.advance(200);
  expect(updated).toEqual({ pending: true });
  await clock.advance(50);
  expect(updated.error).toMatchObject({ code: 'CONTENDED', node: 'a' });
});

it('counts the wait for its turn towards loadTimeout', async () => {
  const { open, clock } = createRig();
  const cache = await open({ loadTimeout: 1000 });
  const slowly = (count) => new Promise((resolve) => clock.setTimer(200, () => resolve(increment(count))));
  const updates = numbered(50).map(() => watch(cache.update('k', slowly)));
  await clock.advance(1400);
  const outcomes = updates.map(({ value, error }) => (value ? 'done' : error?.code));
  expect(new Set(outcomes)).toEqual(new Set(['done', 'CONTENDED']));
  expect(await cache.get('k')).toBe(outcomes.filter((outcome) => outcome === 'done').length);
});

it('refuses to put more than maxWaiters in line, and takes others once the line has gone', async () => {
  const { open, clock } = createRig();
  const cache = await open({ maxWaiters: 3 });
  for (const total of [4, 8]) {
    const updates = numbered(6).map(() => watch(cache.update('k', increment)));
    await clock.advance(100);
    expect(updates.flatMap(({ error }) => error?.code ?? [])).toEqual(['OVERLOADED', 'OVERLOADED']);
    expect(await cache.get('k')).toBe(total);
  }
});

it('is not repeated when its reply is lost: it is unconfirmed, and the key is dropped', async () => {
  const { open, holdReply } = createRig();
  const cache = await open();
  await cache.set('k', 5);
  const put = holdReply({ op: 'put' });
  const change = vi.fn(increment);
  const updated = cache.update('k', change);
  await put.timeOut();
  expect(await updated).toEqual({ value: 6, confirmed: false });
  expect(change).toHaveBeenCalledOnce();
  expect(await cache.get('k', { strict: true })).toBeUndefined();
});

it('rejects while the owner is down, and the old value does not return with it', async () => {
  const { open, fail, heal, clock } = createRig();
  const cache = await open();
  await cache.set('k', 5);
  fail({});
  const change = vi.fn(increment);
  await expect(cache.update('k', change)).rejects.toMatchObject({ code: 'UNREACHABLE', node: 'a' });
  expect(change).not.toHaveBeenCalled();
  heal();
  await clock.advance('2s');
  expect(await cache.get('k', { strict: true })).toBeUndefined();
});
