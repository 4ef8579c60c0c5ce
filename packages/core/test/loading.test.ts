import { describe, expect, it, vi } from 'vitest';
import { Kind } from '../src/cache/entry/entry.ts';
import { createRig, heldLoader, START, watch } from './rig.ts';

describe('a cold key', () => {
  it('costs a read, a lease and a fill, and a hit costs one read', async () => {
    const { open, trace, clock } = createRig();
    const cache = await open();
    const load = vi.fn(({ key }) => `row of ${key}`);
    expect(await trace(() => cache.getOrLoad('k', load))).toEqual(['get a k', 'put a k', 'put a k']);
    expect(await trace(() => cache.getOrLoad('k', load))).toEqual(['get a k']);
    expect(await cache.get('k')).toBe('row of k');
    expect(load).toHaveBeenCalledOnce();
    expect(clock.pendingTimers).toBe(0);
  });

  it('is loaded once for the callers of three processes', async () => {
    const { open, clock } = createRig();
    const caches = [await open(), await open(), await open()];
    const load = heldLoader();
    const reads = caches.flatMap((cache) => Array.from({ length: 20 }, () => cache.getOrLoad('k', load)));
    await clock.advance(500);
    load.calls[0].resolve('row');
    await clock.advance(50);
    expect(await Promise.all(reads)).toEqual(Array(60).fill('row'));
    expect(load).toHaveBeenCalledOnce();
  });

  it('is a miss for get while it loads', async () => {
    const { open, settle } = createRig();
    const cache = await open();
    watch(cache.getOrLoad('k', heldLoader()));
    await settle();
    expect(await cache.get('k')).toBeUndefined();
  });

  it('gives all its callers the error of one failed load, and caches nothing', async () => {
    const { open, holders } = createRig();
    const cache = await open();
    const failure = new Error('database down');
    const load = vi.fn(() => {
      throw failure;
    });
    const reads = await Promise.allSettled(Array.from({ length: 20 }, () => cache.getOrLoad('k', load)));
    expect(reads.filter(({ reason }) => reason === failure)).toHaveLength(20);
    expect(load).toHaveBeenCalledOnce();
    expect(await holders('k')).toEqual([]);
    expect(await cache.getOrLoad('k', () => 'row')).toBe('row');
  });
});

describe('a waiter in another process', () => {
  it('polls with a back-off that tops out at 50 ms, once for all the callers there', async () => {
    const { open, clock, settle } = createRig();
    const [loader, waiter] = [await open(), await open()];
    watch(loader.getOrLoad('k', heldLoader()));
    await settle();
    for (let i = 0; i < 10; i++) watch(waiter.getOrLoad('k', heldLoader()));
    await settle();
    const polledAt = [];
    waiter.on('request', () => polledAt.push(clock.now() - START));
    await clock.advance(220);
    expect(polledAt).toEqual([2, 6, 14, 30, 62, 112, 162, 212]);
  });

  it('loads for itself when the first load fails', async () => {
    const { open, clock, settle } = createRig();
    const [loader, waiter] = [await open(), await open()];
    const load = heldLoader();
    watch(loader.getOrLoad('k', load));
    await settle();
    const read = watch(waiter.getOrLoad('k', () => 'second'));
    await settle();
    load.calls[0].reject(new Error('no'));
    await clock.advance(2);
    expect(read).toEqual({ value: 'second' });
  });

  it('keeps waiting for a load that outlasts leaseTtl', async () => {
    const { open, clock, settle } = createRig();
    const [loader, waiter] = [await open({ leaseTtl: 300 }), await open()];
    const load = heldLoader();
    watch(loader.getOrLoad('k', load));
    await settle();
    const read = watch(waiter.getOrLoad('k', load));
    await clock.advance(2000);
    load.calls[0].resolve('row');
    await clock.advance(50);
    expect(read).toEqual({ value: 'row' });
    expect(load).toHaveBeenCalledOnce();
  });

  it.each([
    [undefined, 3000],
    ['500ms', 500],
  ])('replaces a dead loader when leaseTtl (%s) ends', async (leaseTtl, leaseMs) => {
    const { open, clock, settle, fail } = createRig();
    const [loader, waiter] = [await open({ leaseTtl }), await open()];
    watch(loader.getOrLoad('k', heldLoader()));
    await settle();
    fail({ by: loader });
    const read = watch(waiter.getOrLoad('k', () => 'second'));
    await clock.advance(leaseMs - 1);
    expect(read).toEqual({ pending: true });
    await clock.advance(51);
    expect(read).toEqual({ value: 'second' });
  });

  it('gives up after its own loadTimeout and leaseTtl', async () => {
    const { open, clock, settle } = createRig();
    const [loader, waiter] = [await open(), await open({ loadTimeout: 1000, leaseTtl: 200 })];
    watch(loader.getOrLoad('k', heldLoader()));
    await settle();
    const read = watch(waiter.getOrLoad('k', () => 'second'));
    await clock.advance(1200);
    expect(read).toEqual({ pending: true });
    await clock.advance(50);
    expect(read.error.code).toBe('LOAD_TIMEOUT');
  });
});

describe('loadTimeout', () => {
  it.each([
    [undefined, 30_000],
    ['2s', 2000],
  ])('(%s) rejects the callers, aborts the loader and frees the key', async (loadTimeout, limitMs) => {
    const { open, clock, holders } = createRig();
    const load = heldLoader();
    const read = watch((await open({ loadTimeout })).getOrLoad('k', load));
    await clock.advance(limitMs - 1);
    const [{ signal }] = load.calls[0].args;
    expect([read, signal.aborted]).toEqual([{ pending: true }, false]);
    await clock.advance(1);
    expect(read.error.code).toBe('LOAD_TIMEOUT');
    expect(signal.reason).toBe(read.error);
    expect(await holders('k')).toEqual([]);
    expect(clock.pendingTimers).toBe(0);
  });

  it.each(['resolve', 'reject'])('lets a load that comes to %s too late store and clear nothing', async (end) => {
    const { open, clock, trace } = createRig();
    const cache = await open({ loadTimeout: 100 });
    const load = heldLoader();
    watch(cache.getOrLoad('k', load));
    await clock.advance(100);
    await cache.getOrLoad('k', () => 'second');
    expect(await trace(() => load.calls[0][end]('first'))).toEqual([]);
    expect(await cache.get('k')).toBe('second');
  });

  it('can be turned off', async () => {
    const { open, clock } = createRig();
    const cache = await open({ loadTimeout: Infinity });
    const load = heldLoader();
    watch(cache.getOrLoad('k', load));
    await clock.advance('2m');
    load.calls[0].resolve('row');
    await clock.advance(0);
    expect(await cache.get('k')).toBe('row');
  });
});

describe('a signal', () => {
  it("ends its own caller's wait, and not the load that another shares", async () => {
    const { open, settle } = createRig();
    const cache = await open();
    const abort = new AbortController();
    const load = heldLoader();
    const first = watch(cache.getOrLoad('k', load, { signal: abort.signal }));
    const second = watch(cache.getOrLoad('k', load));
    await settle();
    abort.abort('gone');
    await settle();
    expect(first).toEqual({ error: 'gone' });
    expect(load.calls[0].args[0].signal.aborted).toBe(false);
    load.calls[0].resolve('row');
    await settle();
    expect(second).toEqual({ value: 'row' });
    expect(await cache.get('k')).toBe('row');
  });

  it('that is already aborted stops every call before it sends anything', async () => {
    const { open, log } = createRig();
    const cache = await open();
    const options = { signal: AbortSignal.abort('gone') };
    const calls = await Promise.allSettled([
      cache.get('k', options),
      cache.getMany(['k'], options),
      cache.getOrLoad('k', () => 1, options),
      cache.getOrLoadMany(['k'], () => new Map(), options),
      cache.set('k', 1, options),
      cache.touch('k', options),
      cache.update('k', () => 1, options),
    ]);
    expect(calls.map(({ reason }) => reason)).toEqual(Array(7).fill('gone'));
    expect(log).toEqual([]);
  });

  it('stops a waiter from polling', async () => {
    const { open, clock, settle, requests } = createRig();
    const [loader, waiter] = [await open(), await open()];
    watch(loader.getOrLoad('k', heldLoader()));
    await settle();
    const abort = new AbortController();
    watch(waiter.getOrLoad('k', heldLoader(), { signal: abort.signal }));
    await settle();
    abort.abort();
    await clock.advance(1000);
    expect(requests({ by: waiter })).toHaveLength(2);
  });

  it('gets one listener, however many calls share it', async () => {
    const cache = await createRig().open();
    const { signal } = new AbortController();
    const listen = vi.spyOn(signal, 'addEventListener');
    await Promise.all(Array.from({ length: 50 }, () => cache.get('k', { signal })));
    expect(listen).toHaveBeenCalledOnce();
  });
});

it('rejects the callers beyond maxWaiters, and takes new ones once the others have gone', async () => {
  const { open, settle } = createRig();
  const cache = await open({ maxWaiters: 2 });
  const load = heldLoader();
  const reads = [1, 2, 3].map(() => watch(cache.getOrLoad('k', load)));
  await settle();
  load.calls[0].resolve('row');
  await settle();
  expect(reads.map(({ value, error }) => value ?? error.code)).toEqual(['row', 'row', 'OVERLOADED']);
  expect(await cache.getOrLoad('other', () => 1)).toBe(1);
});

it('fills a key whose version has changed under the same lease, as after a reconnect', async () => {
  const { open, settle, node, entry } = createRig();
  const cache = await open();
  const load = heldLoader();
  watch(cache.getOrLoad('k', load));
  await settle();
  const placeholder = await entry('k');
  expect(placeholder.kind).toBe(Kind.placeholder);
  await node('a').put('k', placeholder.bytes, 6000, 'always');
  load.calls[0].resolve('row');
  await settle();
  expect(await cache.get('k')).toBe('row');
});
