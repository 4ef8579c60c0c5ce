import { describe, expect, it, vi } from 'vitest';
import { createRig, heldLoader, keyOn, numbered, watch } from './rig.ts';

/** A page whose loader does `read`, and the count of its loads. */
function pageOn(cache, read, options = undefined, key = 'page') {
  const render = vi.fn(async () => `${await read()}`);
  return { render, page: () => cache.getOrLoad(key, render, options), loads: () => render.mock.calls.length };
}

describe('with no option set', () => {
  it.each([
    ['a write of its row', ({ rows }) => rows.write('1', () => {})],
    ["its row's tag", ({ cache }) => cache.invalidateTags('t')],
    ["a clear of its row's namespace", ({ rows }) => rows.clear()],
  ])('a page three deep is a hit until %s, in another process', async (_, change) => {
    const { open, errors } = createRig('memory://a,b');
    const [reader, writer] = [await open(), await open()];
    const rowsOf = (cache) => cache.namespace('rows', { clearable: true, tags: 't' });
    let price = 1;
    const list = () => reader.getOrLoad('list', () => rowsOf(reader).getOrLoad('1', () => price));
    const { page, loads } = pageOn(reader, list);
    expect([await page(), await page(), loads()]).toEqual(['1', '1', 1]);
    price = 2;
    await change({ cache: writer, rows: rowsOf(writer) });
    expect([await page(), await page(), loads(), errors]).toEqual(['2', '2', 2, []]);
  });

  it('an entry that does not say what it was made from is a hit, and a dependency', async () => {
    const cache = await createRig().open();
    await cache.getOrLoad('row', () => 'old', { trackReads: false });
    const { page } = pageOn(cache, () => cache.getOrLoad('row', () => 'new'));
    expect(await page()).toBe('old');
    // A strict read cannot tell what is below such a page.
    expect(await cache.get('page', { trackReads: true })).toBeUndefined();
    await cache.delete('row');
    expect([await page(), await cache.get('page', { trackReads: true })]).toEqual(['new', 'new']);
  });

  it('a touch of its row keeps the page', async () => {
    const cache = await createRig('memory://a,b').open({ replicas: 2 });
    const { page, loads } = pageOn(cache, () => cache.getOrLoad('row', () => 1));
    await page();
    expect(await cache.touch('row', { ttl: '1h' })).toEqual({ touched: true, confirmed: true });
    expect([await page(), loads()]).toEqual(['1', 1]);
  });

  it('a late caller shares a load that read nothing, even if its value is not stored', async () => {
    const { open, settle } = createRig();
    const [cache, load] = [await open(), heldLoader()];
    const first = watch(cache.getOrLoad('k', load, { absentTtl: 0 }));
    await settle();
    const late = watch(cache.getOrLoad('k', load, { absentTtl: 0 }));
    await settle();
    load.calls[0].resolve(undefined);
    await settle();
    expect([first, late, load.calls.length]).toEqual([{ value: undefined }, { value: undefined }, 1]);
  });
});

describe('nothing is stored', () => {
  it('after a race with a write', async () => {
    const { open, holders } = createRig();
    const [cache, other] = [await open(), await open()];
    const row = () => cache.getOrLoad('row', () => 1);
    await pageOn(cache, () => row().then(() => other.delete('row').then(row))).page();
    expect(await holders('page')).toEqual([]);
  });

  it('after a race with a write, even if the loader has changed another key itself', async () => {
    const { open, holders } = createRig();
    const [cache, other] = [await open(), await open()];
    const row = () => cache.getOrLoad('row', () => 1);
    await pageOn(cache, async () => {
      await cache.get('n').then(() => cache.delete('n'));
      await row().then(() => other.delete('row').then(row));
    }).page();
    expect(await holders('page')).toEqual([]);
  });

  it.each(['getOrLoad', 'get'])('while the node of a row that it reads by %s is down', async (call) => {
    const { open, fail, holders } = createRig('memory://a,b');
    const [cache, row, key] = [await open(), await keyOn({ 'a,b': 'b' }), await keyOn({ 'a,b': 'a' })];
    fail({ node: 'b' });
    await pageOn(cache, () => (call === 'get' ? cache.get(row) : cache.getOrLoad(row, () => 1)), undefined, key).page();
    expect(await holders(key)).toEqual([]);
  });

  it('if a lasting row runs out during the load', async () => {
    const { open, clock, holders, errors } = createRig();
    const cache = await open();
    await cache.set('row', 1, { ttl: 1000 });
    await clock.advance(995);
    await pageOn(cache, () => cache.get('row').then(() => clock.advance(10))).page();
    expect([await holders('page'), errors]).toEqual([[], []]);
  });
});

describe('what can never be guarded is left out, with one warning, and the rest still counts', () => {
  const failing = () => Promise.reject(new Error('no'));
  let tag = 0;

  it.each([
    ['another cache', ({ other }) => other.getOrLoad('k', () => 1), /another cache/],
    ['update', ({ cache }) => cache.update('count', (count = 0) => count + 1), /called update/],
    ['a running read', ({ cache }) => void cache.getOrLoad('slow', heldLoader()).catch(() => {}), /before one of/],
    ['an open lookup', ({ cache }) => cache.lookup('part', { waitFor: 0 }), /before one of/],
    ['a failed read', ({ cache }) => cache.getOrLoad('k', failing).catch(() => {}), /failed/],
    ['a TTL of 0', ({ cache }) => cache.getOrLoad('k', ({ setTtl }) => setTtl(0) ?? 1), /cannot be stored/],
    ['an absence that is not kept', ({ cache }) => cache.getOrLoad('k', () => {}, { absentTtl: 0 }), /cannot be/],
    ['a value that is too large', ({ cache }) => cache.getOrLoad('k', () => 'x'.repeat(99_000)), /cannot be/],
    [
      'a strict value',
      ({ cache }) => cache.getOrLoad('k', () => cache.update('n', () => 1), { trackReads: true }),
      /cannot be/,
    ],
    ['a stale value', ({ cache }) => cache.getOrLoad('stale', failing), /stale/],
    [
      'a short-lived value',
      ({ cache, clock }) => cache.getOrLoad('k', () => 1, { ttl: 5 }).then(() => clock.advance(9)),
      /less time/,
    ],
    [
      'a short-lived value that it reads again',
      async ({ cache, clock }) => {
        for (const ms of [9, 9]) await cache.getOrLoad('k', () => 1, { ttl: 5 }).then(() => clock.advance(ms));
      },
      /less time/,
    ],
    ['too many keys', ({ cache }) => cache.getOrLoadMany(numbered(1500), () => new Map()), /more than 1024/],
    ['too many misses', ({ cache }) => cache.getMany(numbered(1500)), /more than 1024/],
    ['its own key', ({ cache }) => cache.get('page'), /that it was loading/],
    ['its own key, further down', ({ cache }) => cache.getOrLoad('k', () => cache.get('page')), /that it was loading/],
    ['a key that it counts up', async ({ cache }) => cache.set('n', (await cache.get('n')) + 1), /changed a key/],
    ['a key that it deletes', ({ cache }) => cache.get('n').then(() => cache.delete('n')), /changed a key/],
    ['a key that it sets meanwhile', ({ cache }) => Promise.all([cache.get('n'), cache.set('n', 2)]), /changed a key/],
    ['a tag that it invalidates', ({ cache }) => cache.get('n').then(() => cache.invalidateTags('n')), /changed a key/],
    [
      'a value that it reads again after deleting its row',
      async ({ cache }) => {
        const list = () => cache.getOrLoad('list', () => cache.getOrLoad('k', () => 1));
        await list().then(() => cache.delete('k').then(list));
      },
      /changed a key/,
    ],
    [
      'a key that an inner loader deletes',
      ({ cache }) => cache.get('n').then(() => cache.getOrLoad('k', () => cache.delete('n'))),
      /changed a key/,
    ],
  ])('%s', async (_, read, reason) => {
    const { open, errors, clock } = createRig();
    const [cache, other] = [await open({ maxValueBytes: 90_000, compressAbove: Infinity }), await open()];
    await cache.set('stale', 1, { ttl: 1, staleFor: '1h' });
    await cache.set('n', 1, { tags: 'n' });
    await clock.advance(1);
    let row = 'old';
    const { page, loads } = pageOn(cache, async () => {
      const shown = await cache.getOrLoad('row', () => row);
      await read({ cache, other, clock });
      return shown;
    });
    expect([await page(), await page(), loads()]).toEqual(['old', 'old', 1]);
    await cache.write('row', () => (row = 'new'));
    expect([await page(), await page(), loads()]).toEqual(['new', 'new', 2]);
    const told = errors.filter(({ code }) => code === 'NOT_TRACKED').map(({ message }) => message);
    expect(told).toEqual([expect.stringMatching(reason)]);
  });

  it('a value that gains a tag on every load, once that is plain', async () => {
    const cache = await createRig().open();
    const { page, loads } = pageOn(cache, () => cache.getOrLoad('k', ({ addTags }) => addTags(`t${tag++}`) ?? 1));
    for (let reads = 0; reads < 6; reads++) await page();
    expect(loads()).toBe(3);
  });

  it('tokens for which the entry has no room', async () => {
    const cache = await createRig().open({ maxValueBytes: 2000, compressAbove: Infinity });
    const { page, loads } = pageOn(cache, () => cache.getMany(numbered(50)).then(() => 'x'.repeat(1800)));
    await page();
    expect([(await page()).length, loads()]).toEqual([1800, 1]);
  });

  it('a value that is not stored passes on what it was made from', async () => {
    const cache = await createRig().open();
    let row = 'old';
    const list = () => cache.getOrLoad('list', ({ setTtl }) => setTtl(0) ?? cache.getOrLoad('row', () => row));
    const { page, loads } = pageOn(cache, list);
    expect([await page(), await page(), loads()]).toEqual(['old', 'old', 1]);
    await cache.write('row', () => (row = 'new'));
    expect(await page()).toBe('new');
  });
});

describe('a row that a loader writes before it is read is a dependency', () => {
  const FILLS = [
    ['sets it after a miss', async (cache, row) => (await cache.get('row')) ?? cache.set('row', row).then(() => row)],
    ['sets it', (cache, row) => cache.set('row', row).then(() => cache.getOrLoad('row', () => row))],
    ['deletes it', (cache, row) => cache.delete('row').then(() => cache.getOrLoad('row', () => row))],
  ];

  it.each(FILLS)('if an inner loader %s', async (_, fill) => {
    const { open, errors } = createRig();
    const cache = await open();
    let row = 'old';
    const { page, loads } = pageOn(cache, () => cache.getOrLoad('list', () => fill(cache, row)));
    expect([await page(), await page(), loads()]).toEqual(['old', 'old', 1]);
    await cache.write('row', () => (row = 'new'));
    expect([await page(), errors]).toEqual(['new', []]);
  });

  it.each(FILLS)('if it %s while another read is running', async (_, fill) => {
    const { open, errors } = createRig();
    const cache = await open();
    let row = 'old';
    const { page } = pageOn(cache, async () => {
      const shown = fill(cache, row);
      return (await Promise.all([shown, cache.getOrLoad('slow', () => shown.then(() => 1))]))[0];
    });
    await page();
    await cache.write('row', () => (row = 'new'));
    expect([await page(), errors]).toEqual(['new', []]);
  });
});

describe('a get that misses', () => {
  const CHANGES = [
    ['set', (cache) => cache.set('k', 1)],
    ['write', (cache) => cache.write('k', () => {})],
    ['update', (cache) => cache.update('k', () => 1)],
    ['getOrLoad', (cache) => cache.getOrLoad('k', () => 1)],
    ['clear', (cache) => cache.clear()],
    ['invalidateTags', (cache) => cache.invalidateTags('t')],
  ];

  describe.each([undefined, true])('with trackReads: %s', (trackReads) => {
    it.each(CHANGES)('keeps its page until a %s', async (_, change) => {
      const { open, errors } = createRig('memory://a,b,c?replicas=2');
      const [cache, other] = [await open(), await open()];
      const rowsOf = (root) => root.namespace('rows', { clearable: true, tags: 't' });
      const { page, loads } = pageOn(cache, () => rowsOf(cache).get('k'), { trackReads });
      expect([await page(), await page(), loads()]).toEqual(['undefined', 'undefined', 1]);
      await change(rowsOf(other));
      await page();
      expect([await page(), loads(), errors]).toEqual([`${await rowsOf(cache).get('k')}`, 2, []]);
    });
  });

  it('shares its placeholder with other pages, which all stay hits', async () => {
    const { open } = createRig();
    const caches = [await open(), await open(), await open()];
    const pages = caches.map((cache, index) => pageOn(cache, () => cache.get('k'), undefined, `page${index}`));
    await Promise.all(pages.slice(1).map(({ page }) => page()));
    for (const { page } of [...pages, ...pages]) await page();
    expect(pages.map(({ loads }) => loads())).toEqual([1, 1, 1]);
  });

  it('leaves the key missing, and its filter in force', async () => {
    const cache = await createRig().open();
    const rows = cache.namespace('rows', { filter: { capacity: 10 } });
    await rows.filter.rebuild(() => []);
    await pageOn(cache, () => rows.get('k')).page();
    expect([await rows.getOrLoad('k', () => 'loaded'), await rows.touch('k')]).toMatchObject([
      undefined,
      { touched: false },
    ]);
  });

  it('depends on an expired value that the key still holds', async () => {
    const { open, clock } = createRig();
    const cache = await open();
    await cache.set('k', 'old', { ttl: 1, staleIfError: '1h' });
    await clock.advance(5);
    const { page, loads } = pageOn(cache, () => cache.get('k'));
    expect([await page(), await page(), loads()]).toEqual(['undefined', 'undefined', 1]);
    expect(await cache.getOrLoad('k', () => Promise.reject(new Error('down')))).toBe('old');
    await cache.set('k', 'new');
    expect(await page()).toBe('new');
  });

  it.each([
    ['sets', (cache, row) => cache.set('row', row).then(() => row)],
    ['loads', (cache, row) => cache.getOrLoad('row', () => row)],
  ])('and then %s the key depends on that value', async (_, fill) => {
    const { open, errors } = createRig();
    const cache = await open();
    let row = 'old';
    const { page, loads } = pageOn(cache, async () => (await cache.get('row')) ?? fill(cache, row));
    expect([await page(), await page(), loads()]).toEqual(['old', 'old', 1]);
    await cache.write('row', () => (row = 'new'));
    expect([await page(), errors]).toEqual(['new', []]);
  });

  it('does not keep two values that look for each other from being hits', async () => {
    const cache = await createRig().open();
    const [one, other] = ['ab', 'ba'].map(([own, key]) => pageOn(cache, () => cache.get(key), undefined, own));
    for (let reads = 0; reads < 5; reads++) await one.page().then(other.page);
    expect([one.loads(), other.loads()]).toEqual([2, 1]);
  });

  it('writes nothing outside a loader', async () => {
    const { open, trace } = createRig();
    const cache = await open();
    expect(await trace(() => cache.get('k'))).toEqual(['get a k']);
  });
});

describe('a read is no dependency', () => {
  it.each([
    ['inside untracked', (cache, read) => cache.untracked(read), undefined],
    ['inside untracked, under trackReads: true', (cache, read) => cache.untracked(read), { trackReads: true }],
    ['under trackReads: false', (_, read) => read(), { trackReads: false }],
    ['under staleFor', (_, read) => read(), { staleFor: '1m' }],
    ['under staleIfError', (_, read) => read(), { staleIfError: '1m' }],
    [
      'of an inner loader that is not tracked',
      (cache, read) => cache.getOrLoad('list', read, { trackReads: false }),
      { trackReads: true },
    ],
  ])('%s', async (_, through, options) => {
    const { open, errors } = createRig();
    const cache = await open();
    const { page, loads } = pageOn(cache, () => through(cache, () => cache.getOrLoad('token', () => 1)), options);
    await page();
    await cache.delete('token');
    expect([await page(), loads(), errors]).toEqual(['1', 1, []]);
  });

  it('unless a read with staleFor asks for it', async () => {
    const cache = await createRig().open({ staleFor: '1m', trackReads: true });
    const { page, loads } = pageOn(cache, () => cache.getOrLoad('row', () => 1));
    await page();
    await cache.delete('row');
    expect([await page(), loads()]).toEqual(['1', 2]);
  });

  it('but a loader inside untracked is tracked by itself', async () => {
    const cache = await createRig().open();
    const { page, loads } = pageOn(cache, () => cache.getOrLoad('row', () => 1));
    await cache.getOrLoad('outer', () => cache.untracked(page));
    await cache.delete('row');
    expect([await page(), loads(), await cache.get('outer'), cache.untracked(() => 7)]).toEqual(['1', 2, '1', 7]);
  });
});
