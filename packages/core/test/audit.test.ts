import { describe, expect, it, vi } from 'vitest';
import { createRig, heldLoader, numbered } from './rig.ts';

async function setUp(options = {}) {
  const rig = createRig();
  const cache = await rig.open({ audit: 1, ...options });
  const mismatches = [];
  cache.on('mismatch', (event) => mismatches.push(event));
  const rows = new Map([['k', 'old']]);
  const load = vi.fn(({ key }) => rows.get(key));
  return { ...rig, cache, mismatches, rows, load };
}

describe('a row that changed without an invalidation', () => {
  it.each([
    ['a plain hit', {}],
    ['a tagged hit', { tags: ['t'] }],
    ['a hit in the local tier', { local: { ttl: '1m' } }],
  ])('is reported after the grace, on %s', async (_, options) => {
    const { cache, clock, mismatches, rows, load } = await setUp(options);
    const products = cache.namespace('products');
    await products.getOrLoad('k', load);
    await clock.advance(5000);
    rows.set('k', 'new');
    expect(await products.getOrLoad('k', load)).toBe('old');
    expect(load).toHaveBeenCalledTimes(1);
    await clock.advance(999);
    expect(mismatches).toEqual([]);
    await clock.advance(1);
    expect(mismatches).toEqual([{ namespace: 'products', key: 'k', ageMs: 6000, cached: 'old', loaded: 'new' }]);
    expect(cache.stats()).toMatchObject({ audits: 1, mismatches: 1, loads: 3 });
    expect(await products.get('k')).toBe('old');
  });

  it('is reported if it was inserted or deleted', async () => {
    const { cache, clock, mismatches, rows, load } = await setUp();
    const read = () => Promise.all(['k', 'j'].map((key) => cache.getOrLoad(key, load)));
    await read();
    rows.clear();
    rows.set('j', 'inserted');
    await read();
    await clock.advance(1000);
    expect(mismatches).toMatchObject([
      { key: 'k', cached: 'old', loaded: undefined },
      { key: 'j', cached: undefined, loaded: 'inserted' },
    ]);
  });

  it('is found in a batch, whose audited keys share the calls of its loader', async () => {
    const { cache, clock, mismatches, rows } = await setUp();
    const keys = numbered(5);
    const loadMany = vi.fn((ids) => new Map(ids.map((id) => [id, rows.get(id) ?? 0])));
    await cache.getOrLoadMany(keys, loadMany);
    rows.set('k3', 1);
    await cache.getOrLoadMany(keys, loadMany);
    await clock.advance(1000);
    expect(loadMany.mock.calls.map(([ids]) => ids)).toEqual([keys, keys, ['k3']]);
    expect(mismatches).toMatchObject([{ key: 'k3' }]);
  });
});

describe('nothing is reported', () => {
  it.each([
    ['delete', (cache) => cache.delete('k')],
    ['invalidateTags', (cache) => cache.invalidateTags('t')],
    ['set', (cache) => cache.set('k', 'new')],
  ])("if another process's %s comes within the grace", async (_, invalidate) => {
    const { cache, open, clock, mismatches, rows, load } = await setUp({ tags: ['t'] });
    await cache.getOrLoad('k', load);
    rows.set('k', 'new');
    await cache.getOrLoad('k', load);
    await clock.advance(900);
    await invalidate(await open({ tags: ['t'] }));
    await clock.advance(5000);
    expect([mismatches, cache.stats().audits, load.mock.calls.length]).toEqual([[], 1, 2]);
  });

  it('if the invalidation comes during the second load', async () => {
    const { cache, clock, settle, mismatches } = await setUp();
    await cache.set('k', 'old');
    const load = heldLoader();
    await cache.getOrLoad('k', load);
    await settle();
    load.calls[0].resolve('new');
    await clock.advance(1000);
    await cache.delete('k');
    load.calls[1].resolve('new');
    await settle();
    expect(mismatches).toEqual([]);
  });

  it('if the loader lagged behind the entry at first', async () => {
    const { cache, clock, mismatches } = await setUp();
    await cache.set('k', 'new');
    const load = vi.fn().mockReturnValueOnce('old').mockReturnValue('new');
    await cache.getOrLoad('k', load);
    await clock.advance(1000);
    expect([mismatches, load.mock.calls.length]).toEqual([[], 2]);
  });

  it.each(['msgpack', 'json'])('for what the %s codec changes', async (codec) => {
    const { cache, clock, mismatches } = await setUp({ codec, compressAbove: 10 });
    const load = () =>
      new (class Row {
        at = new Date(0);
        text = 'x'.repeat(100);
      })();
    for (let reads = 0; reads < 2; reads++) await cache.getOrLoad('k', load);
    await clock.advance(1000);
    expect([mismatches, cache.stats().audits]).toEqual([[], 1]);
  });

  it('if the loader fails, and the key can be audited again', async () => {
    const { cache, clock, mismatches, load } = await setUp();
    await cache.getOrLoad('k', load);
    await cache.getOrLoad('k', () => Promise.reject(new Error('down')));
    await clock.advance(1000);
    await cache.getOrLoad('k', load);
    await clock.advance(1000);
    expect(mismatches).toEqual([]);
    expect(cache.stats()).toMatchObject({ audits: 1, loadFailures: 1 });
  });
});

describe('the load on the database', () => {
  it('is the share that was asked for', async () => {
    let draws = 0;
    const { cache, settle, load } = await setUp({ audit: 0, random: () => (draws++ * 0.618034) % 1 });
    await cache.getOrLoad('k', load);
    for (let reads = 0; reads < 1000; reads++) await cache.getOrLoad('k', load, { audit: 0.1 }).then(settle);
    expect(cache.stats().audits).toBeGreaterThan(80);
    expect(cache.stats().audits).toBeLessThan(120);
  });

  it('is one audit of a key at a time, and none without a free slot', async () => {
    const { cache, settle } = await setUp({ maxConcurrentLoads: 2 });
    for (const key of numbered(4)) await cache.set(key, 1);
    const load = heldLoader();
    for (const key of ['k0', 'k0', 'k1', 'k2', 'k3']) await cache.getOrLoad(key, load);
    await settle();
    for (const { resolve } of load.calls) resolve(1);
    await settle();
    expect(load.calls.map(({ args }) => args[0].key)).toEqual(['k0', 'k1']);
  });

  it('is nothing for stale values, inside a transaction, or after close', async () => {
    const { cache, clock, load } = await setUp();
    await cache.set('k', 'other');
    await cache.transaction(() => cache.getOrLoad('k', load));
    await clock.advance(10);
    expect(load).not.toHaveBeenCalled();
    await cache.set('stale', 1, { ttl: 10, staleFor: '1m' });
    await clock.advance(20);
    await cache.getOrLoad('stale', () => 2);
    await clock.advance(10);
    expect(cache.stats().audits).toBe(0);
    await cache.getOrLoad('k', load);
    await clock.advance(10);
    await cache.close();
    await clock.advance(5000);
    expect(load).toHaveBeenCalledTimes(1);
  });
});

it("leaves a tracked page's dependencies alone", async () => {
  const { cache, clock } = await setUp();
  await cache.set('row', 1);
  await cache.set('aside', 1);
  const loadRow = () => cache.getOrLoad('aside', () => 1, { audit: 0 });
  const render = async () => {
    const row = await cache.getOrLoad('row', loadRow);
    await clock.advance(10);
    return row;
  };
  await cache.getOrLoad('page', render, { trackReads: true });
  expect(cache.stats().audits).toBe(1);
  expect((await cache.inspect('page')).holders[0].dependencies.map(({ key }) => key)).toEqual(['row']);
});

it.each([1.5, -1, 'often'])('refuses an audit of %s', async (audit) => {
  await expect(createRig().open({ audit })).rejects.toThrow(/audit.*from 0 to 1/);
});

it('reports an outdated entry that touch keeps alive', async () => {
  const rig = createRig();
  const cache = await rig.open({ audit: 1 });
  await cache.getOrLoad('k', () => 'old');
  for (let reads = 0; reads < 20; reads++) {
    await cache.getOrLoad('k', () => 'new');
    await cache.touch('k');
    await rig.clock.advance('5s');
  }
  expect(cache.stats()).toMatchObject({ audits: 20, mismatches: 20 });
});

it('sees a change in the private field of a listed class, and no other', async () => {
  class Price {
    #cents;
    constructor(cents) {
      this.#cents = cents;
    }
    valueOf() {
      return this.#cents;
    }
  }
  const classes = { Price: { class: Price, encode: Number, decode: (cents) => new Price(cents) } };
  const { cache, clock, mismatches, rows, load } = await setUp({ classes });
  const read = () => Promise.all(['k', 'same'].map((key) => cache.getOrLoad(key, load)));
  rows.set('k', new Price(1)).set('same', new Price(1));
  await read();
  rows.set('k', new Price(2));
  await read();
  await clock.advance(1000);
  expect(mismatches.map(({ key, cached, loaded }) => [key, +cached, +loaded])).toEqual([['k', 1, 2]]);
});
