import { describe, expect, it, vi } from 'vitest';
import { createRig, heldLoader, keyOn, numbered, START, watch } from './rig.ts';

const TRACKED = { trackReads: true };

/** A page made of a list made of rows. */
async function openShop(
  rig,
  options = {},
  rowOptions = {},
  db = new Map([
    ['1', 'a'],
    ['2', 'b'],
  ]),
) {
  const cache = await rig.open(options);
  const rows = cache.namespace('rows', { tags: (id) => `row:${id}`, ...rowOptions });
  const lists = cache.namespace('lists', { clearable: true });
  const loadRows = vi.fn((ids) => new Map(ids.map((id) => [id, db.get(id)])));
  const list = () =>
    lists.getOrLoad('all', async () => [...(await rows.getOrLoadMany(['1', '2', '3'], loadRows)).values()]);
  const render = vi.fn(async () => (await list()).join());
  return { cache, rows, lists, db, loadRows, list, render, page: () => cache.getOrLoad('page', render, TRACKED) };
}

describe.each([
  ['one node', 'memory://a', {}],
  ['replicas', 'memory://a,b,c?replicas=2', {}],
  ['a local tier', 'memory://a,b', { local: true }],
  ['a prefix', 'memory://a,b', { prefix: 'shop' }],
])('with %s, a page three deep', (_, url, options) => {
  it.each([
    ['a write of a row', ({ rows, db }) => rows.write('1', () => db.set('1', 'A')), 'A,b'],
    ["a row's tag", ({ cache, db }) => db.set('2', 'B') && cache.invalidateTags('row:2'), 'a,B'],
    ['a set of a row', ({ rows }) => rows.set('2', 'B'), 'a,B'],
    ['an update of a row', ({ rows }) => rows.update('2', (row) => `${row}!`), 'a,b!'],
    ['a row that was absent', ({ rows, db }) => rows.write('3', () => db.set('3', 'c')), 'a,b,c'],
    ['a delete of the list', ({ lists }) => lists.delete('all'), 'a,b'],
    ["a clear of the list's namespace", ({ lists }) => lists.clear(), 'a,b'],
  ])('is a hit until %s', async (_, change, expected) => {
    const shop = await openShop(createRig(url), options);
    await shop.rows.delete('unrelated');
    expect([await shop.page(), await shop.page(), await shop.page()]).toEqual(['a,b', 'a,b', 'a,b']);
    expect(shop.render).toHaveBeenCalledOnce();
    await change(shop);
    expect([await shop.page(), await shop.page()]).toEqual([expected, expected]);
    expect(shop.render).toHaveBeenCalledTimes(2);
  });

  it('is not stored, nor given to a late joiner, when a write lands during its render', async () => {
    const rig = createRig(url);
    const { cache, rows, db, list, page } = await openShop(rig, options);
    const gate = heldLoader();
    const first = watch(cache.getOrLoad('page', () => list().then((all) => gate().then(() => all.join())), TRACKED));
    await rig.settle();
    await rows.write('1', () => db.set('1', 'A'));
    const late = watch(page());
    await rig.settle();
    gate.calls[0].resolve();
    await rig.settle();
    expect([first, late, await page()]).toEqual([{ value: 'a,b' }, { value: 'A,b' }, 'A,b']);
  });
});

it('gives a late joiner the render that nothing has outdated', async () => {
  const rig = createRig();
  const { cache, list, page, render } = await openShop(rig);
  const gate = heldLoader();
  watch(cache.getOrLoad('page', () => list().then(gate), TRACKED));
  await rig.settle();
  const late = watch(page());
  await rig.settle();
  gate.calls[0].resolve('shared');
  await rig.settle();
  expect(late).toEqual({ value: 'shared' });
  expect(render).not.toHaveBeenCalled();
});

it.each([false, true])('follows a row that its filter denied, with a local tier: %s', async (local) => {
  const { rows, db, page, render, loadRows } = await openShop(createRig(), { local }, { filter: { capacity: 100 } });
  await rows.filter.rebuild(() => db.keys());
  expect([await page(), await page()]).toEqual(['a,b', 'a,b']);
  expect(render).toHaveBeenCalledOnce();
  expect(loadRows.mock.calls[0][0]).toEqual(['1', '2']);
  await rows.write('3', () => db.set('3', 'c'));
  expect(await page()).toBe('a,b,c');
});

it('does not build on a list that was loaded untracked, but does on a value that was set', async () => {
  const { cache, rows, db, list, page, loadRows } = await openShop(createRig());
  await list();
  await page();
  await rows.write('1', () => db.set('1', 'A'));
  expect(await page()).toBe('A,b');
  await cache.set('title', 'Shop');
  const render = vi.fn(() => cache.get('title'));
  loadRows.mockClear();
  expect([await cache.getOrLoad('head', render, TRACKED), await cache.getOrLoad('head', render, TRACKED)]).toEqual([
    'Shop',
    'Shop',
  ]);
  await list();
  expect([render.mock.calls.length, loadRows.mock.calls.length]).toEqual([1, 0]);
});

it('does not share an untracked load of a row', async () => {
  const rig = createRig();
  const { cache, page, render, rows } = await openShop(rig);
  watch(rows.getOrLoad('1', heldLoader()));
  await rig.settle();
  expect([await page(), await cache.get('page')]).toEqual(['a,b', 'a,b']);
  expect(render).toHaveBeenCalledOnce();
});

describe.each([
  ['it', (miss) => miss()],
  ['a value that it read', (miss, cache) => cache.getOrLoad('list', () => miss().then(() => 'list'))],
])('a page is fresh no longer than its row, though %s has missed the same entry', (_, through) => {
  it.each(['before', 'after'])('%s the read', async (order) => {
    const rig = createRig();
    const cache = await rig.open();
    await cache.set('row', 1, { ttl: 500 });
    // The entry lacks this tag, so the call misses it.
    const miss = () => through(async () => expect(await cache.get('row', { tags: ['t'] })).toBeUndefined(), cache);
    const read = async () => expect(await cache.get('row')).toBe(1);
    await cache.getOrLoad('page', async () => {
      for (const step of order === 'before' ? [miss, read] : [read, miss]) await step();
      return 'page';
    });
    expect((await rig.entry('page')).freshUntil).toBe(START + 500);
  });
});

it('is fresh no longer than any row', async () => {
  const rig = createRig();
  await (await openShop(rig, { ttl: '1h', absentTtl: '1h' }, { ttl: 500 })).page();
  expect((await rig.entry('page')).freshUntil).toBe(START + 500);
});

it('follows its rows through a change of the fleet', async () => {
  const rig = createRig('memory://a');
  const { cache, rows, db, page, loadRows } = await openShop(rig, {
    announceFor: 100,
    switchFor: 1000,
    absentTtl: '1h',
  });
  await page();
  watch(rig.move(cache, 'memory://b,c'));
  await rig.clock.advance(150);
  expect([await page(), await page()]).toEqual(['a,b', 'a,b']);
  expect(loadRows).toHaveBeenCalledOnce();
  await rows.write('1', () => db.set('1', 'A'));
  await rig.clock.advance(2000);
  expect(await page()).toBe('A,b');
});

describe('a value is returned but not stored', () => {
  const failing = () => Promise.reject('no');

  it.each([
    ['it passes the limit', (cache) => cache.getOrLoadMany(numbered(1025), () => new Map()), /more than 1024/],
    [
      'a read is still running',
      (cache) => void cache.getOrLoad('slow', heldLoader()).catch(() => {}),
      /before one of its reads/,
    ],
    ['a lookup was never filled', (cache) => cache.lookup('other'), /before one of its reads/],
    ['it read another cache', (_, other) => other.getOrLoad('k', () => 1), /another cache/],
    ['it called update', (cache) => cache.update('count', () => 1), /called update/],
    ['a row was not stored', (cache) => cache.getOrLoad('row', ({ setTtl }) => setTtl(0) ?? 1), undefined],
    ['a row failed', (cache) => cache.getOrLoad('row', failing).catch(() => {}), undefined],
    ['a row was stale', (cache) => cache.getOrLoad('stale', failing), undefined],
  ])('when %s', async (_, read, reason) => {
    const { open, errors, clock, holders } = createRig();
    const [cache, other] = [await open(), await open()];
    await cache.set('stale', 1, { ttl: 1, staleFor: '1h' });
    await clock.advance(1);
    const render = async () => {
      await read(cache, other);
      return 'page';
    };
    expect(await cache.getOrLoad('page', render, TRACKED)).toBe('page');
    expect(await holders('page')).toEqual([]);
    const told = errors.filter(({ code }) => code === 'NOT_STORED').map(({ message }) => message);
    expect(told).toEqual(reason ? [expect.stringMatching(reason)] : []);
  });
});

it('stores a value with as many dependencies as the limit allows', async () => {
  const cache = await createRig().open();
  await cache.getOrLoad('page', async () => (await cache.getOrLoadMany(numbered(1024), () => new Map())).size, TRACKED);
  expect(await cache.get('page')).toBe(0);
});

it('follows a lookup that its loader fills', async () => {
  const cache = await createRig().open();
  let row = 'a';
  const render = vi.fn(async () => {
    const { value, lease } = await cache.lookup('part');
    const part = value ?? (await cache.getOrLoad('row', () => row));
    await lease?.fill(part);
    return part;
  });
  const page = () => cache.getOrLoad('page', render, TRACKED);
  expect([await page(), await page(), render.mock.calls.length]).toEqual(['a', 'a', 1]);
  await cache.write('row', () => (row = 'A'));
  expect(await page()).toBe('A');
});

describe('a tagged page whose loader reads a row through the cache', () => {
  async function openPage(options = {}) {
    const rig = createRig('memory://a,b');
    const [row, tag, key] = [
      await keyOn({ 'a,b': 'b' }),
      await keyOn({ 'a,b': 'a' }, '~rw:t:'),
      await keyOn({ 'a,b': 'a' }),
    ];
    const [writer, reader] = [await rig.open(options), await rig.open(options)];
    const db = { row: 'old' };
    const page = () => reader.getOrLoad(key, () => reader.getOrLoad(row, () => db.row), { tags: tag });
    await page();
    return { ...rig, row, writer, page, write: () => writer.write(row, () => (db.row = 'new'), { tags: tag }) };
  }

  it("is new after a write, though the row's node is slower", async () => {
    const { row, writer, page, write, holdRequest, settle } = await openPage();
    const slow = holdRequest({ by: writer, op: 'delete', key: row });
    const written = write();
    await settle();
    await page();
    await slow.release();
    expect((await written).confirmed).toBe(true);
    expect(await page()).toBe('new');
  });

  it("is new once the row's delete has been replayed", async () => {
    const { writer, page, write, fail, heal, clock } = await openPage();
    fail({ by: writer, node: 'b' });
    expect((await write()).confirmed).toBe(false);
    expect(await page()).toBe('old');
    heal();
    await clock.advance(1000);
    expect(await page()).toBe('new');
  });

  it("is not made from the row's local copy", async () => {
    const { open } = createRig();
    const [writer, reader] = [await open(), await open({ local: true })];
    let row = 'old';
    const readRow = () => reader.getOrLoad('row', () => row);
    await readRow();
    await writer.write('row', () => (row = 'new'), { tags: 't' });
    expect(await readRow()).toBe('old');
    expect(await reader.getOrLoad('page', readRow, { tags: 't' })).toBe('new');
  });

  it('is no "not found" after an insert, though the filter is slower', async () => {
    const { open, holdRequest, settle } = createRig();
    const [writer, reader] = [await open({ filter: { capacity: 10 } }), await open({ filter: { capacity: 10 } })];
    await writer.filter.rebuild(() => []);
    const pages = reader.namespace('pages', { tags: 't' });
    const page = () => pages.getOrLoad('p', async () => (await reader.getOrLoad('row', () => 'row')) ?? '404');
    await page();
    const slow = holdRequest({ by: writer, op: 'put' });
    const written = writer.write('row', () => {}, { tags: 't' });
    await settle();
    await page();
    await slow.release();
    await written;
    expect(await page()).toBe('row');
  });
});
