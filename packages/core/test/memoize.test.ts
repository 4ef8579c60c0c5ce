import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { createRig, heldLoader } from './rig.ts';

const open = (options?) => createRig().open(options);

test('a result is loaded once for all processes, and again after it is invalidated', async () => {
  const rig = createRig();
  const load = vi.fn(async (id) => ({ id, revision: load.mock.calls.length }));
  const [here, there] = [await rig.open(), await rig.open()].map((cache) => cache.memoize('products', load));
  expect([await here(7), await there(7)]).toEqual(Array(2).fill({ id: 7, revision: 1 }));
  expect(await there.invalidate(7)).toEqual({ confirmed: true });
  expect(await here(7)).toEqual({ id: 7, revision: 2 });
  expect(load.mock.calls).toEqual([[7], [7]]);
});

test('an invalidation beats a load', async () => {
  const rig = createRig();
  const load = heldLoader();
  const product = (await rig.open()).memoize('products', load);
  const slow = product(7);
  await rig.settle();
  await product.invalidate(7);
  load.calls[0].resolve('old');
  expect([await slow, await product.cache.get('7')]).toEqual(['old', undefined]);
});

test("the namespace's own calls reach a result, and its options apply", async () => {
  const rig = createRig();
  const cache = await rig.open();
  let loads = 0;
  const product = cache.memoize('products', (_id) => ++loads, { ttl: '1h', clearable: true });
  await product(7);
  await cache.namespace('products').write('7', () => {});
  expect(await product(7)).toBe(2);
  await rig.clock.advance('59m');
  expect(await product(7)).toBe(2);
  await product.clear();
  expect(await product(7)).toBe(3);
});

test('tags are made from the arguments', async () => {
  const cache = await open();
  let loads = 0;
  const page = cache.memoize('pages', (_category, _number) => ++loads, {
    tags: (category) => `category:${category.id}`,
  });
  const read = async () => [await page({ id: 1 }, 1), await page({ id: 1 }, 2), await page({ id: 2 }, 1)];
  await read();
  await cache.invalidateTags('category:1');
  expect(await read()).toEqual([4, 5, 3]);
});

test('invalidate tells a filter of a new row, and waits for the end of a transaction', async () => {
  const cache = await open();
  const product = cache.memoize('products', (id) => id, { filter: { capacity: 100 } });
  await product.cache.filter.rebuild(() => []);
  expect(await product(7)).toBeUndefined();
  const { result } = await cache.transaction(() => product.invalidate(7));
  expect([result, await product(7)]).toEqual([{ confirmed: false, deferred: true }, 7]);
});

describe.each(['memoize', 'memoizeMany'])('arguments that change after a call of %s', (call) => {
  const find = ({ pages, at }) => `${pages} ${+at}`;
  const run = call === 'memoize' ? find : (queries) => new Map(queries.map((query) => [query, find(query)]));

  test('do not reach its load', async () => {
    const search = (await open())[call]('searches', run);
    const query = { pages: [1], at: new Date(0) };
    const first = search(query);
    query.pages[0]++;
    query.at.setTime(5);
    expect(await Promise.all([first, search(query)])).toEqual(['1 0', '2 5']);
  });

  test('do not reach its refresh', async () => {
    const rig = createRig();
    const search = (await rig.open())[call]('searches', run, { ttl: 10, staleFor: '1h' });
    const query = { pages: [1], at: 0 };
    await search(query);
    await rig.clock.advance(10);
    const claim = rig.holdReply({ op: 'put' });
    await search(query);
    query.pages[0]++;
    await claim.release();
    expect(await search.cache.get(search.key({ pages: [1], at: 0 }))).toBe('1 0');
  });
});

describe('the arguments that count', () => {
  const keysOf = async (run, calls) => calls((await open()).memoize('any', run).key);

  test.each([
    ['one parameter', (id) => id],
    ['an optional second one', (id, locale) => id + locale],
    ['a default', (id, locale = 'en') => id + locale],
    ['a rest', (...args) => args],
    ['a bound function', ((id) => id).bind(undefined)],
  ])('map passes one to a function with %s', async (_, run) => {
    expect(await keysOf(run, (key) => [7, 8].map(key))).toEqual(['7', '8']);
  });

  test('map gives the function its defaults, and invalidate the same key', async () => {
    const load = vi.fn((id, locale = 'en') => `${id} ${locale}`);
    const product = (await open()).memoize('products', load);
    expect(await Promise.all([7, 8].map(product))).toEqual(['7 en', '8 en']);
    await Promise.all([7].map(product.invalidate));
    expect([await product(7), await product(8), await product(8, 'de')]).toEqual(['7 en', '8 en', '8 de']);
    expect(load).toHaveBeenCalledTimes(4);
  });

  test('those that the function cannot see do not count', async () => {
    const { method } = {
      async method({ id }) {
        return id;
      },
    };
    expect(
      await keysOf(
        (id) => id,
        (key) => Array.from([7], key),
      ),
    ).toEqual(['7']);
    expect(await keysOf(method, (key) => key({ id: 1 }, new Map()))).toBe('[{"id":1}]');
    expect(
      await keysOf(
        () => 1,
        (key) => [7].map(key),
      ),
    ).toEqual(['[]']);
  });

  test.each([
    '(a, b, c) => 0',
    '(a, b = 1, c) => 0',
    '(a, ...rest) => 0',
    '(function (a) { return arguments[1]; })',
    '(function (a, b = 1) {}).bind(null)',
    '(a /* ) => */, b = 1) => 0',
  ])('all count for %s', async (source) => {
    expect(await keysOf(runInNewContext(source), (key) => key(1, 2, 3))).toBe('[1,2,3]');
  });

  test('an undefined one is not taken for an item of a list', async () => {
    const search = (await open()).memoize('searches', (text = '', limit = 10, tags = []) => [text, limit, tags]);
    expect(await search(undefined, 20, ['sale'])).toEqual(['', 20, ['sale']]);
  });

  test('three that only look like those of map count for a function that takes three', async () => {
    expect(
      await keysOf(
        (_a, _b, _c) => 0,
        (key) => key(1, 0, [1]),
      ),
    ).toBe('[1,0,[1]]');
  });
});

describe('keys', () => {
  const openKeys = async (options?) => (await open()).memoize('any', (...args) => args, options);

  test.each([
    [[7], '7'],
    [['7'], '7'],
    [[7n], '7'],
    [[-0], '0'],
    [[7, undefined], '7'],
    [[], '[]'],
    [[''], '[""]'],
    [['[7]'], '["[7]"]'],
    [['\ud800'], '["\\ud800"]'],
    [[null], '[null]'],
    [[true], '[true]'],
    [[[7]], '[[7]]'],
    [['a', 2n, -Infinity], '["a",2,{"$number":"-Infinity"}]'],
    [[undefined, 1], '[{"$undefined":true},1]'],
    [[{ b: 1, c: undefined, a: { z: 1, y: 2 } }], '[{"a":{"y":2,"z":1},"b":1}]'],
    [[Object.assign(Object.create(null), { a: 1 })], '[{"a":1}]'],
    [[runInNewContext('({ at: new Date(0) })')], '[{"at":{"$date":"1970-01-01T00:00:00.000Z"}}]'],
    [[{ $date: 'x' }], '[{"$$date":"x"}]'],
  ])('%o gives %s', async (args, key) => {
    expect((await openKeys()).key(...args)).toBe(key);
  });

  test('different data has different keys', async () => {
    const { key } = await openKeys();
    const { data } = fc.letrec((tie) => ({
      data: fc.oneof(
        { maxDepth: 2 },
        fc.constantFrom(1, '1', '', ',', null, 'null', new Date(0), new Date(0).toISOString(), Infinity, 'Infinity'),
        fc.array(tie('data'), { maxLength: 2 }),
        fc.dictionary(fc.constantFrom('a', '$date', '$$date', '$number'), tie('data'), { maxKeys: 2 }),
      ),
    }));
    const seen = new Map();
    for (const value of fc.sample(data, { seed: 1, numRuns: 5000 })) {
      if (!seen.has(key(0, value))) seen.set(key(0, value), value);
      expect(seen.get(key(0, value))).toEqual(value);
    }
    expect(seen.size).toBeGreaterThan(500);
  });

  const circular = { list: [] };
  circular.list.push(circular);

  test.each([
    [Number.NaN, 'NaN'],
    [() => {}, 'a function'],
    [Symbol('id'), 'a symbol'],
    [{ ids: new Set([1]) }, 'an instance of Set'],
    [new (class Money {})(), 'an instance of Money'],
    [Object.create(Object.assign(Object.create(null), { id: 1 })), 'an instance of a class'],
    [new Date(Number.NaN), 'an invalid date'],
    [{ [Symbol('or')]: [] }, 'a symbol as a field'],
    [circular, 'circular'],
    [new Array(1e9), 'over 8192 characters'],
  ])('what cannot identify a call is refused: %#', async (argument, reason) => {
    await expect((await openKeys())(argument)).rejects.toMatchObject({
      code: 'INVALID_KEY',
      message: expect.stringContaining(reason),
    });
  });

  test('the key option says what identifies a call', async () => {
    const page = await openKeys({ key: (url, locale) => (locale ? [url.pathname, locale] : url.pathname) });
    const url = new URL('http://shop.invalid/tools');
    expect([page.key(url), page.key(url, 'de')]).toEqual(['/tools', '[["/tools","de"]]']);
    await expect(page({})).rejects.toMatchObject({ code: 'INVALID_KEY' });
  });
});

test('a wrong function or option is refused at once', async () => {
  const cache = await open();
  expect(() => cache.memoize('products', { ttl: 1 })).toThrow(/must be a function/);
  expect(() => cache.memoize('products', () => 1, { keyOf: () => 1 })).toThrow(/not an option of memoize/);
});
