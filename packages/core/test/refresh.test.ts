import { describe, expect, it } from 'vitest';
import { createRig, heldLoader, watch } from './rig.ts';

/** Two processes, and the value `'old'` under `'k'`, fresh for a second from now. */
async function withValue(options) {
  const rig = createRig();
  const [cache, other] = [await rig.open({ ttl: 1000, ...options }), await rig.open({ ttl: 1000, ...options })];
  await cache.set('k', 'old');
  const load = heldLoader();
  const read = async (from = cache) => {
    const seen = watch(from.getOrLoad('k', load));
    await rig.settle();
    return seen;
  };
  return { ...rig, cache, other, load, read };
}

describe('refreshAhead', () => {
  it('is off by default', async () => {
    const { clock, read, load } = await withValue({});
    await clock.advance(999);
    expect(await read()).toEqual({ value: 'old' });
    expect(load).not.toHaveBeenCalled();
  });

  it.each([false, true])('refreshes once for the fleet after its share of the TTL (local: %s)', async (local) => {
    const { clock, read, load, cache, other, settle } = await withValue({ refreshAhead: 0.8, local });
    await clock.advance(799);
    await read();
    expect(load).not.toHaveBeenCalled();
    await clock.advance(1);
    expect(await Promise.all([read(), read(), read(other)])).toEqual(Array(3).fill({ value: 'old' }));
    expect([await read(), await read(other)]).toEqual(Array(2).fill({ value: 'old' }));
    expect(load).toHaveBeenCalledOnce();
    load.calls[0].resolve('new');
    await settle();
    expect(await cache.get('k', { local: false })).toBe('new');
    expect(cache.stats()).toMatchObject({ refreshes: 1, stale: 0 });
  });

  it("'auto' starts earlier for a higher draw, on the scale of the last load's duration", async () => {
    const { open, clock } = createRig();
    let draw = 0;
    const cache = await open({ ttl: 1000, jitter: 0, refreshAhead: 'auto', random: () => draw });
    const load = heldLoader();
    watch(cache.getOrLoad('k', load));
    await clock.advance(100);
    load.calls[0].resolve('old');
    await clock.advance(800);
    // Two load times are left, so the chance is e^-2, or 0.135.
    for (const [next, loads] of [
      [0.86, 1],
      [0.87, 2],
    ]) {
      draw = next;
      expect(await cache.getOrLoad('k', load)).toBe('old');
      await clock.advance(0);
      expect(load).toHaveBeenCalledTimes(loads);
    }
  });

  it('makes a caller that finds the value expired join the running refresh', async () => {
    const { clock, read, load, settle } = await withValue({ refreshAhead: 0.5 });
    await clock.advance(900);
    await read();
    await clock.advance(200);
    const late = await read();
    expect(late).toEqual({ pending: true });
    load.calls[0].resolve('new');
    await settle();
    expect(late).toEqual({ value: 'new' });
    expect(load).toHaveBeenCalledOnce();
  });
});

describe('staleFor', () => {
  it('serves the old value to every reader at once, while one refreshes it', async () => {
    const { clock, read, load, cache, other, settle } = await withValue({ staleFor: 500 });
    await clock.advance(1000);
    expect(await Promise.all([read(), read(), read(other)])).toEqual(Array(3).fill({ value: 'old' }));
    expect(load).toHaveBeenCalledOnce();
    load.calls[0].resolve('new');
    await settle();
    expect(await read(other)).toEqual({ value: 'new' });
    expect(cache.stats()).toMatchObject({ stale: 2, refreshes: 1 });
  });

  it.each([
    [1499, { value: 'old' }],
    [1500, { pending: true }],
  ])('ends with its window: at %d ms a read is %j', async (atMs, expected) => {
    const { clock, read } = await withValue({ staleFor: 500 });
    await clock.advance(atMs);
    expect(await read()).toEqual(expected);
  });

  it('gives get nothing stale', async () => {
    const { clock, cache } = await withValue({ staleFor: 500 });
    await clock.advance(1000);
    expect(await cache.get('k')).toBeUndefined();
  });

  it('never expires the entry when it is infinite, nor its mark', async () => {
    const { clock, read } = await withValue({ staleFor: Infinity, tags: 't' });
    await clock.advance('10y');
    expect(await read()).toEqual({ value: 'old' });
  });

  it('replaces a refresher that died, after leaseTtl', async () => {
    const { clock, read, load, cache, other, fail } = await withValue({ staleFor: Infinity });
    await clock.advance(1000);
    await read();
    fail({ by: cache });
    await clock.advance(2999);
    expect(await read(other)).toEqual({ value: 'old' });
    expect(load).toHaveBeenCalledOnce();
    await clock.advance(1);
    expect(await read(other)).toEqual({ value: 'old' });
    expect(load).toHaveBeenCalledTimes(2);
  });

  it('reports a failed refresh, and pauses the fleet before the next', async () => {
    const { clock, read, load, other, errors } = await withValue({ staleFor: Infinity });
    await clock.advance(1000);
    await read();
    const cause = new Error('database down');
    load.calls[0].reject(cause);
    await clock.advance(999);
    expect(errors).toMatchObject([{ code: 'LOAD_FAILED', cause }]);
    expect(await read(other)).toEqual({ value: 'old' });
    expect(load).toHaveBeenCalledOnce();
    await clock.advance(1);
    await read(other);
    expect(load).toHaveBeenCalledTimes(2);
  });

  it('drops the value when the refresh finds that the row is gone', async () => {
    const { clock, read, load, settle } = await withValue({ staleFor: Infinity });
    await clock.advance(1000);
    await read();
    load.calls[0].resolve(undefined);
    await settle();
    expect(await read()).toStrictEqual({ value: undefined });
  });
});

describe('staleIfError', () => {
  it('is off by default', async () => {
    const { clock, read, load, settle } = await withValue({});
    await clock.advance(1000);
    const seen = await read();
    load.calls[0].reject('no');
    await settle();
    expect(seen).toEqual({ error: 'no' });
  });

  it('waits for the loader, and takes its value', async () => {
    const { clock, read, load, settle } = await withValue({ staleIfError: '1h' });
    await clock.advance(1000);
    const seen = await read();
    await clock.advance('20s');
    expect(seen).toEqual({ pending: true });
    load.calls[0].resolve('new');
    await settle();
    expect(seen).toEqual({ value: 'new' });
  });

  it.each([
    [undefined, 1000],
    ['5s', 5000],
  ])('serves the old value on failure, and without a load for retryAfter (%s)', async (retryAfter, pauseMs) => {
    const { clock, read, load, other } = await withValue({ staleIfError: '1h', retryAfter });
    await clock.advance(1000);
    const [first, waiter] = [await read(), await read(other)];
    load.calls[0].reject(new Error('no'));
    await clock.advance(pauseMs - 1);
    expect([first, waiter, await read(), await read(other)]).toEqual(Array(4).fill({ value: 'old' }));
    expect(load).toHaveBeenCalledOnce();
    await clock.advance(1);
    expect(await read(other)).toEqual({ pending: true });
    expect(load).toHaveBeenCalledTimes(2);
  });

  it('reports one failed load once, however many callers it was hidden from', async () => {
    const { clock, read, load, errors, settle } = await withValue({ staleIfError: '1h' });
    await clock.advance(1000);
    await Promise.all([read(), read(), read()]);
    const cause = new Error('no');
    load.calls[0].reject(cause);
    await settle();
    expect(errors).toMatchObject([{ code: 'LOAD_FAILED', cause }]);
  });

  it('covers a load that times out', async () => {
    const { clock, read } = await withValue({ staleIfError: '1h', loadTimeout: 200 });
    await clock.advance(1000);
    const seen = await read();
    await clock.advance(200);
    expect(seen).toEqual({ value: 'old' });
  });

  it('gives the error when its window ends during the load', async () => {
    const { clock, read, load, settle } = await withValue({ staleIfError: 500 });
    await clock.advance(1499);
    const seen = await read();
    await clock.advance(1);
    load.calls[0].reject('no');
    await settle();
    expect(seen).toEqual({ error: 'no' });
  });

  it('takes over where staleFor ends; both count from the expiry', async () => {
    const { clock, read, entry } = await withValue({ staleFor: 200, staleIfError: 500 });
    const { freshUntil, staleUntil, expiresAt } = await entry('k');
    expect([staleUntil - freshUntil, expiresAt - freshUntil]).toEqual([200, 500]);
    await clock.advance(1200);
    expect(await read()).toEqual({ pending: true });
  });
});

describe('softTimeout', () => {
  it('serves the old value after it, here and to waiters, and lets the load finish', async () => {
    const { clock, read, load, other, settle } = await withValue({ staleIfError: '1h', softTimeout: 100 });
    await clock.advance(1000);
    const reads = [await read(), await read(other)];
    await clock.advance(99);
    expect(reads).toEqual(Array(2).fill({ pending: true }));
    await clock.advance(1);
    expect(reads).toEqual(Array(2).fill({ value: 'old' }));
    load.calls[0].resolve('new');
    await settle();
    expect(await read(other)).toEqual({ value: 'new' });
    await clock.advance(50);
    expect(clock.pendingTimers).toBe(0);
  });

  it('does nothing without an old value', async () => {
    const { clock, read } = await withValue({ softTimeout: 100 });
    await clock.advance(1000);
    const seen = await read();
    await clock.advance(5000);
    expect(seen).toEqual({ pending: true });
  });
});

describe.each([
  ['key', (cache) => cache.delete('k')],
  ['tag', (cache) => cache.invalidateTags('t')],
])('an entry whose %s is invalidated', (_, invalidate) => {
  it('is not served as stale', async () => {
    const { clock, read, other } = await withValue({ tags: 't', staleFor: Infinity });
    await clock.advance(1000);
    await invalidate(other);
    expect(await read()).toEqual({ pending: true });
  });

  it('during a refresh does not get its result', async () => {
    const { clock, read, load, other, settle } = await withValue({ tags: 't', staleFor: Infinity });
    await clock.advance(1000);
    await read();
    await invalidate(other);
    load.calls[0].resolve('loaded before');
    await settle();
    expect(await other.getOrLoad('k', () => 'new')).toBe('new');
  });

  it('during a load is served neither at softTimeout nor on error', async () => {
    const { clock, read, load, other, settle } = await withValue({ tags: 't', staleIfError: '1h', softTimeout: 100 });
    await clock.advance(1000);
    const seen = await read();
    await invalidate(other);
    await clock.advance(200);
    load.calls[0].reject('no');
    await settle();
    expect(seen).toEqual({ error: 'no' });
  });
});
