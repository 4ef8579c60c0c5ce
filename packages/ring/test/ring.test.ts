import { createRing, loadHash, nodeName, PLACEMENTS } from '@ringway/ring';
import { describe, expect, test } from 'vitest';

const list = (length, name = (index) => `10.0.0.${index + 1}:11211`) => Array.from({ length }, (_, at) => name(at));
// Scattered, because twemproxy's FNV hash puts consecutive numbers close together.
const keys = list(10_000, (index) => `${Math.sin(index + 1)}`);
const placed = (ring) => keys.map((key) => ring.nodes.indexOf(ring.owner(key)));
const shareOfKeys = (predicate) => keys.filter(predicate).length / keys.length;

describe('the default placement', () => {
  test.each([
    ['addresses', (index) => `10.0.0.${index + 1}:11211`],
    ['ports', (index) => `127.0.0.1:${11_211 + index}`],
    ['host names', (index) => `cache-${index}:11211`],
    ['pods', (index) => `memcached-${index}.memcached.default.svc.cluster.local:11211`],
    ['IPv6 addresses', (index) => `[fd00::${(index + 1).toString(16)}]:6379`],
    ['sockets', (index) => `/run/m${index}.sock`],
    ['bare names', (index) => `node-${index}`],
  ])('gives even shares to nearly equal %s', async (_, name) => {
    const busiest = async (count) => Math.max(...(await createRing(list(count, name))).shares().values()) * count;
    expect(await busiest(10)).toBeLessThanOrEqual(1.06);
    expect(await busiest(100)).toBeLessThanOrEqual(1.085);
  });

  test('does not depend on the order of the list', async () => {
    const ring = await createRing(list(300));
    expect(ring.movedRanges(await createRing(list(300).reverse()))).toEqual([]);
  });

  test('moves keys only onto a node that is added or made heavier', async () => {
    const ring = await createRing(['a:1', 'b:1', 'c:1']);
    for (const [nodes, gainer] of [
      [['a:1', 'd:1', 'b:1', 'c:1'], 'd:1'],
      [['a:1', 'b:1:3', 'c:1'], 'b:1:3'],
    ]) {
      const { share, transfers } = ring.movesTo(await createRing(nodes));
      expect(share).toBeCloseTo(0.25, 1);
      expect(new Set(transfers.map(({ to }) => to))).toEqual(new Set([gainer]));
    }
  });

  test("hands a removed node's keys to their second owners", async () => {
    const [before, after] = await Promise.all([createRing(list(5)), createRing(list(4))]);
    const survivor = (key) => before.owners(key, 2).find((node) => node !== before.nodes[4]);
    expect(keys.map((key) => after.owner(key))).toEqual(keys.map(survivor));
  });

  test('keeps the keys of a named node that changes address', async () => {
    const before = await createRing(['one=a:1', 'two=b:1']);
    const after = await createRing(['one=c:2', 'two=b:1']);
    expect(placed(after)).toEqual(placed(before));
    expect(before.movesTo(after)).toEqual({ share: 0, exact: true, transfers: [] });
  });
});

describe.each(PLACEMENTS)('placement %s', (placement) => {
  test('gives distinct owners, as passed in, the owner first and at most all of them', async () => {
    const nodes = list(5, (index) => ({ host: `h${index}`, port: 11_211, pool: index }));
    const ring = await createRing(nodes, { placement });
    for (const key of keys.slice(0, 100)) {
      const all = ring.owners(key, Infinity);
      expect(all.map((node) => nodes.indexOf(node)).sort()).toEqual([0, 1, 2, 3, 4]);
      expect(all[0]).toBe(ring.owner(key));
      expect(ring.owners(key, 3)).toEqual(all.slice(0, 3));
    }
  });

  test('places a string and the equal object alike', async () => {
    const strings = [' A:11211 ', 'b:11212:1', '[::1]:11211', 'bare', 'unix:/run/m.sock', 'one=c:1'];
    const objects = [
      { host: 'A', port: 11_211 },
      { host: 'b', port: 11_212, weight: 1 },
      { host: '::1', port: 11_211 },
      { host: 'bare' },
      { host: '/run/m.sock', port: 0 },
      { host: 'c', port: 1, name: 'one' },
    ];
    expect(placed(await createRing(strings, { placement }))).toEqual(placed(await createRing(objects, { placement })));
  });

  test('reports the shares that keys really get', async () => {
    const ring = await createRing(list(4), { placement });
    expect([...ring.shares().values()].reduce((sum, share) => sum + share)).toBeCloseTo(1, 9);
    for (const [node, share] of ring.shares()) {
      expect(Math.abs(shareOfKeys((key) => ring.owner(key) === node) - share)).toBeLessThan(0.025);
    }
  });

  test('reports the share of keys that really move, within the placement and to the default one', async () => {
    const before = await createRing(list(3), { placement });
    for (const after of [await createRing(list(4), { placement }), await createRing(list(4))]) {
      const { share, exact } = before.movesTo(after);
      expect(Math.abs(shareOfKeys((key) => before.owner(key) !== after.owner(key)) - share)).toBeLessThan(0.025);
      expect(exact).toBe(after.placement === placement && placement !== 'memjs' && placement !== 'pymemcache');
      expect(before.movedRanges(after) !== undefined).toBe(exact);
    }
  });

  test('keeps keys with one hash tag together', async () => {
    const ring = await createRing(list(20), { placement, hashTag: '{}' });
    expect(keys.slice(0, 50).map((key) => ring.owners(`cart:{${key}}:{x}`, 2))).toEqual(
      keys.slice(0, 50).map((key) => ring.owners(key, 2)),
    );
  });
});

test.each([
  ['ringway', 'ringway'],
  ['dalli', 'dalli'],
  ['libmemcached', 'spymemcached'],
])('the moved ranges from %s to %s hold exactly the keys that move', async (first, second) => {
  const before = await createRing(['a:11211', 'b:11211', 'c:11211'], { placement: first });
  const after = await createRing(['b:11211', 'c:11211', 'd:11211'], { placement: second });
  const ranges = before.movedRanges(after);
  for (const key of keys.slice(0, 1000)) {
    const position = before.position(key);
    const range = ranges.find(({ start, end }) => start <= position && position <= end);
    const [from, to] = [before.owner(key), after.owner(key)];
    expect(range && [range.from, range.to]).toEqual(from === to ? undefined : [from, to]);
  }
});

test("a host without a port has memcached's port under another client's placement", async () => {
  const options = { placement: 'dalli' };
  expect(placed(await createRing(['a', 'b'], options))).toEqual(
    placed(await createRing(['a:11211', 'b:11211'], options)),
  );
});

test('a ring is not changed through the array it was made from', async () => {
  const nodes = ['a:1'];
  const pending = createRing(nodes);
  nodes[0] = 'b:1';
  const ring = await pending;
  expect(ring.owner('key')).toBe('a:1');
  expect(() => ring.nodes.push('c:1')).toThrow(TypeError);
});

test.each([
  ['Cache.Example:11211:3', 'cache.example:11211'],
  ['[FD00::A]:6379', '[fd00::a]:6379'],
  [{ host: '[::1]', port: 1 }, '[::1]:1'],
  ['unix:///run/M.sock:2', '/run/M.sock'],
  ['Bare', 'Bare'],
  ['One=a:1', 'One'],
])('the name of %j is %s', (node, name) => {
  expect(nodeName(node)).toBe(name);
});

test('the shared hash is seeded xxHash32, loaded once', async () => {
  const hash = await loadHash();
  expect([hash(''), hash('', 1), hash('abc')]).toEqual([0x02cc5d05, 0x0b2cb792, 0x32d153ff]);
  expect(await loadHash()).toBe(hash);
});

describe('bad input', () => {
  test.each([
    [[], {}, /one or more nodes/],
    ['a:1,b:1', {}, /array/],
    [['a:1,b:1'], {}, /URL or a list/],
    [['a:1', 'A:1:2'], {}, /Duplicate node "a:1"/],
    [['a', 'a:11211'], { placement: 'libmemcached' }, /Duplicate/],
    [['a:1', ''], {}, /Node 2 .* no host/],
    [[null], {}, /object with a host/],
    [['::1'], {}, /brackets/],
    [['a:70000'], {}, /port/],
    [[{ host: 'a', port: 1, name: '' }], {}, /name/],
    ...[0, -1, 1.5, Number.NaN, Infinity, '2'].map((weight) => [[{ host: 'a', port: 1, weight }], {}, /weight/]),
    [['a:1:1000000'], {}, /Too many points/],
    [['a:1'], { pointsPerWeight: 1e12 }, /Too many points/],
    [['a:1'], { pointsPerWeight: 0 }, /pointsPerWeight/],
    [['a:1'], { pointsPerWeight: 160, placement: 'dalli' }, /pointsPerWeight/],
    [['a:1:2'], { placement: 'memjs' }, /no weights/],
    [['a:1:2'], { placement: 'pymemcache' }, /no weights/],
    [['a:1'], { placement: 'ketama' }, /libmemcached/],
    [['a:1'], { hashTag: '{' }, /hashTag/],
    [['a:1'], { vnodes: 100 }, /Unknown ring option 'vnodes'/],
  ])('%j with %j is refused', async (nodes, options, message) => {
    const expected = { name: 'RingwayError', code: 'INVALID_OPTION', message: expect.stringMatching(message) };
    await expect(createRing(nodes, options)).rejects.toMatchObject(expected);
  });

  test('too many nodes are refused', async () => {
    await expect(createRing(list(10_001), { pointsPerWeight: 1 })).rejects.toThrow(/at most 10000 nodes/);
  });

  test.each(['redis://:hunter2@a:1', 'user:hunter2@a', { host: 'a', port: -1, password: 'hunter2' }])(
    'the error for %j holds no password',
    async (node) => {
      await expect(createRing([node])).rejects.toMatchObject({ message: expect.not.stringContaining('hunter2') });
    },
  );

  test('a key must be a string, a count a whole number, and a ring a ring', async () => {
    const ring = await createRing(['a:1']);
    expect(() => ring.owner(7)).toThrow(expect.objectContaining({ code: 'INVALID_KEY' }));
    for (const count of [-1, 1.5, undefined]) expect(() => ring.owners('key', count)).toThrow(/whole number/);
    expect(() => ring.movesTo(createRing(['a:1']))).toThrow(/await createRing/);
  });
});
