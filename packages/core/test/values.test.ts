import { createHash } from 'node:crypto';
import { addExtension } from 'msgpackr';
import { describe, expect, it } from 'vitest';
import { createRig, numbered } from './rig.ts';

class Digest {
  constructor(bytes) {
    this.bytes = bytes;
  }
}
addExtension({ Class: Digest, type: 11, pack: ({ bytes }) => bytes, unpack: (bytes) => new Digest(bytes) });

const shopping = () => ({
  text: '商品 \r\n\0 🛒',
  numbers: [0.1, -(2 ** 53), Infinity, Number.NaN, 1n, -(2n ** 70n)],
  blank: { nothing: null, unset: undefined, list: [], map: new Map(), object: {} },
  dates: [new Date(1_735_689_600_123), new Date(-1)],
  map: new Map([[{ id: 1 }, new Set(['a'])]]),
  pattern: /a+/gi,
  buffer: Buffer.from([1, 2]),
  bytes: new Uint8Array([1, 2]),
  floats: new Float64Array([1.5, 2]),
  view: new Uint16Array([1, 2, 3, 4]).subarray(1, 3),
  raw: new Uint8Array([1, 2]).buffer,
  padding: 'x'.repeat(500),
});

function vandalize(value) {
  for (const array of [value.buffer, value.bytes, value.floats, value.view, new Uint8Array(value.raw)]) array.fill(9);
  value.numbers.pop();
  value.dates[0].setTime(0);
  value.map.clear();
}

describe.each([
  ['as it is', {}],
  ['compressed', { compressAbove: 0 }],
  ['in the local tier', { local: true }],
  ['compressed, in the local tier', { local: true, compressAbove: 0 }],
])('a value kept %s', (_, options) => {
  it('has the same types on a miss and a hit, and no caller shares it with another', async () => {
    const cache = await createRig().open(options);
    const original = shopping();
    const read = () => cache.getOrLoad('k', () => original);
    const misses = await Promise.all([read(), read()]);
    vandalize(original);
    for (const next of [() => misses[0], () => misses[1], read, read, read]) {
      const value = await next();
      expect(value).toStrictEqual(shopping());
      vandalize(value);
    }
  });

  it("stays whole while other keys are read, also where the application's msgpackr extension keeps bytes", async () => {
    const cache = await createRig().open(options);
    await cache.set('k', new Digest(Buffer.alloc(200, 7)));
    await cache.set('other', Buffer.alloc(1500, 9));
    const hit = await cache.get('k');
    await cache.get('other');
    expect(hit).toStrictEqual(new Digest(Buffer.alloc(200, 7)));
  });

  it('is taken by set at the moment of the call', async () => {
    const cache = await createRig().open(options);
    const original = shopping();
    const set = cache.set('k', original);
    vandalize(original);
    await set;
    expect(await cache.get('k')).toStrictEqual(shopping());
  });

  it("is not harmed by a user's codec that keeps and changes its bytes", async () => {
    const cache = await createRig().open({ ...options, codec: { encode: (bytes) => bytes, decode: (bytes) => bytes } });
    const original = Buffer.alloc(500, 1);
    const set = cache.set('k', original);
    original.fill(9);
    await set;
    for (let reads = 0; reads < 3; reads++) {
      const bytes = await cache.get('k');
      expect(bytes).toEqual(Buffer.alloc(500, 1));
      bytes.fill(9);
    }
  });
});

it('gives a miss, an update and a load without nodes what the codec would give a hit', async () => {
  const { open, fail } = createRig();
  const cache = await open({ codec: 'json' });
  const dated = () => ({ at: new Date(0) });
  const expected = { at: '1970-01-01T00:00:00.000Z' };
  expect(await cache.getOrLoad('miss', dated)).toEqual(expected);
  expect((await cache.update('update', dated)).value).toEqual(expected);
  fail({});
  expect(await cache.getOrLoad('down', dated)).toEqual(expected);
});

it("reads both built-in codecs, whatever the reader's own", async () => {
  const cache = await createRig().open();
  await cache.set('json', { a: 1 }, { codec: 'json' });
  await cache.set('msgpack', 1n);
  expect([await cache.get('json'), await cache.get('msgpack', { codec: 'json' })]).toEqual([{ a: 1 }, 1n]);
});

const circular = {};
circular.self = circular;

it.each([
  ['a function', { run() {} }, 'msgpack', /function/],
  ['a symbol', Symbol('s'), 'msgpack', /symbol/],
  ['a cycle', circular, 'msgpack', /circular/],
  ['a BigInt as JSON', 1n, 'json', /BigInt/],
  ['what a codec turns into a number', 1, { encode: (n) => n, decode: (n) => n }, /neither bytes nor a string/],
])('refuses %s, from set and from a loader, and goes on working', async (_, value, codec, message) => {
  const { open, holders } = createRig();
  const cache = await open();
  const refusal = { code: 'INVALID_VALUE', message: expect.stringMatching(message) };
  await expect(cache.set('k', value, { codec })).rejects.toMatchObject(refusal);
  await expect(cache.getOrLoad('k', () => value, { codec })).rejects.toMatchObject(refusal);
  expect(await holders('k')).toEqual([]);
  expect(await cache.getOrLoad('k', () => ({ self: 1, run: 2 }))).toEqual({ self: 1, run: 2 });
});

it('refuses a promise that was not awaited', async () => {
  await expect((await createRig().open()).set('k', Promise.resolve(1))).rejects.toThrow(/await it first/);
});

describe('compression', () => {
  const noise = Buffer.concat(numbered(1000).map((seed) => createHash('sha256').update(seed).digest()));

  it.each([
    ['16,384 bytes', undefined, Buffer.alloc(16_384), false],
    ['16,385 bytes', undefined, Buffer.alloc(16_385), true],
    ['101 bytes', 100, Buffer.alloc(101), true],
    ['100,000 bytes', Infinity, Buffer.alloc(100_000), false],
    ['noise', undefined, noise, false],
  ])('of %s with compressAbove %s', async (_, compressAbove, bytes, compressed) => {
    const { open, entry } = createRig();
    const cache = await open({ compressAbove, codec: { encode: (raw) => raw, decode: (raw) => raw } });
    await cache.set('k', bytes);
    expect((await entry('k')).compressed).toBe(compressed);
    expect(bytes.equals(await cache.get('k'))).toBe(true);
  });
});

describe('what cannot be read', () => {
  const put = ({ node }, bytes) => node('a').put('k', bytes, Infinity, 'always');

  it.each([
    ["another client's value", (rig) => put(rig, Buffer.from('plain text'))],
    ['an empty value', (rig) => put(rig, Buffer.alloc(0))],
    ["another codec's entry", (_, cache) => cache.set('k', 'x', { codec: { encode: String, decode: String } })],
    [
      'a corrupt payload',
      async (rig, cache) => {
        await cache.set('k', 'x'.repeat(500), { compressAbove: 0 });
        await put(rig, (await rig.entry('k')).bytes.fill(0xff, 72));
      },
    ],
  ])('(%s) is a reported miss, which a load replaces', async (_, spoil) => {
    const rig = createRig();
    const cache = await rig.open({ local: true });
    await spoil(rig, cache);
    expect(await cache.get('k')).toBeUndefined();
    expect(rig.errors).toMatchObject([{ code: 'UNREADABLE_ENTRY' }]);
    expect(await cache.getOrLoad('k', () => 'row')).toBe('row');
    expect(await cache.get('k', { local: false })).toBe('row');
  });

  it('is replaced by set, and is nothing to update', async () => {
    const rig = createRig();
    const cache = await rig.open();
    await put(rig, Buffer.from('plain text'));
    await cache.set('k', 1);
    expect(await cache.get('k')).toBe(1);
    await put(rig, Buffer.from('plain text'));
    expect((await cache.update('k', (current) => current ?? 'nothing')).value).toBe('nothing');
  });
});
