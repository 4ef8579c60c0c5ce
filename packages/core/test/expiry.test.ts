import { describe, expect, it, vi } from 'vitest';
import { createRig, heldLoader, START, watch } from './rig.ts';

describe('ttl', () => {
  it.each([
    [undefined, 300_000],
    [1.5, 1.5],
    ['10m', 600_000],
    [' 2 Hours ', 7_200_000],
    ['250ms', 250],
    ['180d', 180 * 86_400_000],
  ])('%j keeps a value for %d ms, in the cache and on the node', async (ttl, lifeMs) => {
    const { open, clock, holders } = createRig();
    const cache = await open({ ttl });
    await cache.getOrLoad('loaded', () => 1);
    await cache.set('set', 2);
    await clock.advance(lifeMs - 0.5);
    expect([...(await cache.getMany(['loaded', 'set'])).values()]).toEqual([1, 2]);
    await clock.advance(0.5);
    expect((await cache.getMany(['loaded', 'set'])).size).toBe(0);
    expect([await holders('loaded'), await holders('set')]).toEqual([[], []]);
  });

  it('may be infinite, with jitter too', async () => {
    const { open, requests, entry } = createRig();
    await (await open({ ttl: Infinity, random: () => 0.5 })).set('k', 1);
    expect(requests({ op: 'put' }).at(-1).ttlMs).toBe(Infinity);
    expect((await entry('k')).freshUntil).toBe(Infinity);
  });

  it('starts when the load ends', async () => {
    const { open, clock, entry } = createRig();
    const load = heldLoader();
    watch((await open({ ttl: 1000 })).getOrLoad('k', load));
    await clock.advance(700);
    load.calls[0].resolve(1);
    await clock.advance(0);
    expect(await entry('k')).toMatchObject({ startedAt: START, costMs: 700, freshUntil: START + 1700 });
  });

  it("is the writer's, whatever the reader's options say", async () => {
    const { open, clock } = createRig();
    const cache = await open();
    await cache.set('k', 'old', { ttl: 100 });
    await clock.advance(99);
    expect(await cache.getOrLoad('k', () => 'new', { ttl: 1 })).toBe('old');
    await clock.advance(1);
    expect(await cache.getOrLoad('k', () => 'new', { ttl: '1h', staleFor: '1h' })).toBe('new');
  });
});

it.each([
  [undefined, 0, 1000],
  [undefined, 0.5, 950],
  [0.5, 0.5, 750],
  [1, 0.75, 250],
  [0, 0.75, 1000],
])('a jitter of %s with a draw of %d shortens a TTL of 1,000 ms to %d', async (jitter, draw, lifeMs) => {
  const { open, entry } = createRig();
  await (await open({ ttl: 1000, jitter, random: () => draw })).getOrLoad('k', () => 1);
  expect((await entry('k')).freshUntil - START).toBe(lifeMs);
});

describe('absence', () => {
  it.each([
    [{}, 30_000],
    [{ absentTtl: '5s' }, 5000],
    [{ ttl: '2s' }, 2000],
    [{ ttl: '2s', absentTtl: '1h' }, 2000],
    [{ absentTtl: '5s', staleFor: Infinity, staleIfError: '1h' }, 5000],
  ])('with %o is remembered for %d ms', async (options, lifeMs) => {
    const { open, clock } = createRig();
    const cache = await open(options);
    await cache.getOrLoad('k', () => undefined);
    await clock.advance(lifeMs - 1);
    expect(await cache.getOrLoad('k', () => 'row')).toBeUndefined();
    await clock.advance(1);
    expect(await cache.getOrLoad('k', () => 'row')).toBe('row');
  });

  it('leaves nothing behind with an absentTtl of 0', async () => {
    const { open, holders } = createRig();
    expect(await (await open({ absentTtl: 0 })).getOrLoad('k', () => undefined)).toBeUndefined();
    expect(await holders('k')).toEqual([]);
  });

  it.each([null, 0, '', false, Number.NaN])('is not what %o means', async (value) => {
    const cache = await createRig().open({ absentTtl: 0 });
    await cache.getOrLoad('k', () => value);
    expect(await cache.getOrLoad('k', () => 'again')).toBe(value);
    expect(await cache.getMany(['k'])).toEqual(new Map([['k', value]]));
  });

  it.each([
    ['write', (cache) => cache.write('k', () => {}), 'row'],
    ['delete', (cache) => cache.delete('k'), 'row'],
    ['a tag', (cache) => cache.invalidateTags('t'), 'row'],
    ['set', (cache) => cache.set('k', 'set'), 'set'],
    ['update', (cache) => cache.update('k', (current) => current ?? 'updated'), 'updated'],
  ])('is ended by %s', async (_, change, expected) => {
    const cache = await createRig().open({ tags: 't' });
    await cache.getOrLoad('k', () => undefined);
    await change(cache);
    expect(await cache.getOrLoad('k', () => 'row')).toBe(expected);
  });
});

describe('setTtl', () => {
  const loaderOf = (value, ttl) =>
    vi.fn(({ setTtl }) => {
      setTtl(ttl);
      return value;
    });

  it.each([
    ['2s', 2000],
    ['1d', 86_400_000],
  ])("(%s) overrides the call's TTL, and keeps the stale window", async (ttl, lifeMs) => {
    const { open, entry } = createRig();
    await (await open()).getOrLoad('k', loaderOf(1, ttl), { ttl: '1m', staleFor: 500 });
    expect(await entry('k')).toMatchObject({ freshUntil: START + lifeMs, staleUntil: START + lifeMs + 500 });
  });

  it.each([0, -500, '-2s'])('(%s) returns the value, stores nothing, and removes the stale one', async (ttl) => {
    const { open, clock, holders } = createRig();
    const cache = await open({ ttl: 100, staleIfError: '1h' });
    await cache.set('k', 'old');
    await clock.advance(100);
    expect(await cache.getOrLoad('k', loaderOf('new', ttl))).toBe('new');
    expect(await holders('k')).toEqual([]);
  });

  it('can shorten the memory of an absence, but not lengthen it', async () => {
    const { open, entry } = createRig();
    const cache = await open();
    await cache.getOrLoad('short', loaderOf(undefined, '1s'));
    await cache.getOrLoad('long', loaderOf(undefined, '1d'));
    await cache.getOrLoad('off', loaderOf(undefined, '1d'), { absentTtl: 0 });
    expect((await entry('short')).expiresAt).toBe(START + 1000);
    expect((await entry('long')).expiresAt).toBe(START + 30_000);
    expect(await entry('off')).toBeUndefined();
  });

  it.each([Number.NaN, '-soon', 'soon', undefined])('(%s) fails the load', async (ttl) => {
    const cache = await createRig().open();
    await expect(cache.getOrLoad('k', loaderOf(1, ttl))).rejects.toMatchObject({ code: 'INVALID_OPTION' });
  });
});

describe('touch', () => {
  it('gives a fresh value a new lifetime, and its marks too', async () => {
    const { open, clock } = createRig();
    const cache = await open({ ttl: '1s' });
    await cache.set('k', 1, { tags: 't' });
    expect(await cache.touch('k', { ttl: '1h' })).toEqual({ touched: true, confirmed: true });
    await clock.advance(3_599_999);
    expect(await cache.get('k')).toBe(1);
    await clock.advance(1);
    expect(await cache.get('k')).toBeUndefined();
  });

  it('revives no missing, absent, stale or invalidated entry', async () => {
    const { open, clock } = createRig();
    const cache = await open();
    await cache.getOrLoad('absent', () => undefined);
    await cache.set('stale', 1, { ttl: 1, staleFor: '1h' });
    await cache.set('tagged', 1, { tags: 't' });
    await cache.invalidateTags('t');
    await clock.advance(1);
    for (const key of ['missing', 'absent', 'stale', 'tagged']) {
      expect(await cache.touch(key), key).toEqual({ touched: false, confirmed: true });
      expect(await cache.get(key), key).toBeUndefined();
    }
  });

  it('loses to a delete that comes between its read and its write', async () => {
    const { open, holdRequest, settle } = createRig();
    const cache = await open();
    await cache.set('k', 1);
    const put = holdRequest({ op: 'put' });
    const touched = cache.touch('k');
    await settle();
    await (await open()).delete('k');
    await put.release();
    expect(await cache.get('k')).toBeUndefined();
    expect(await touched).toEqual({ touched: false, confirmed: true });
  });

  it('is unconfirmed on a failed node, and queues no delete', async () => {
    const { open, fail } = createRig();
    const cache = await open();
    fail({});
    expect(await cache.touch('k')).toEqual({ touched: false, confirmed: false });
    expect(cache.stats().nodes[0].deferred).toBe(0);
  });
});
