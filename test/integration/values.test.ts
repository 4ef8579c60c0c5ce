import { randomBytes } from 'node:crypto';
import { describe, expect, test, vi } from 'vitest';
import { newKey, newKeys, openCache, openRouter, record } from './support/clients.ts';
import { Database } from './support/database.ts';
import { secondsLeft } from './support/other-clients.ts';
import { KINDS, memjs, meta, shareFleets } from './support/servers.ts';

const fleets = shareFleets(1);

const SIX_MONTHS_S = 182 * 86_400;

const TYPED = {
  Date: new Date('2030-01-31T09:00:00.123Z'),
  Map: new Map([
    ['a', 1],
    [2, new Set(['b'])],
  ]),
  BigInt: 2n ** 70n,
  'small BigInt': 1n,
  Buffer: Buffer.from([0, 13, 10, 255]),
  nested: { at: new Date(0), ids: [1n], bytes: Buffer.from('END\r\n') },
  null: null,
  zero: 0,
  empty: '',
  false: false,
};

const AWKWARD_KEYS = [
  'with spaces',
  'with  spaces',
  'line\nbreak',
  'line\r\nbreak',
  'x\r\nflush_all\r\n',
  'x\r\n*1\r\n$8\r\nFLUSHALL\r\n',
  'nul\0byte',
  `${'k'.repeat(299)}a`,
  `${'k'.repeat(299)}b`,
  '商品:一二三',
  '商品'.repeat(60),
  '__proto__',
];

describe.each(KINDS)('$name', (kind) => {
  test('a TTL of six months is kept for that long, by a cache and by a router', async () => {
    const [cache, router] = [await openCache(fleets.url(kind), { jitter: 0 }), await openRouter(fleets.url(kind))];
    const [loaded, set, plain] = newKeys(3);
    await cache.getOrLoad(loaded, () => 'v', { ttl: '182d' });
    await Promise.all([cache.set(set, 'v', { ttl: '182d' }), router.set(plain, 'v', { ttl: '182d' })]);
    for (const key of [loaded, set, plain]) {
      expect(await secondsLeft(kind, fleets.nodes(kind)[0], key)).toBeCloseTo(SIX_MONTHS_S, -2);
    }
    expect([await cache.get(loaded), await cache.get(set), `${await router.get(plain)}`]).toEqual(['v', 'v', 'v']);
  });

  test('a TTL of 1.5 ms is taken, and is not for ever', async () => {
    const [cache, router] = [await openCache(fleets.url(kind)), await openRouter(fleets.url(kind))];
    const [entry, plain] = newKeys(2);
    await router.set(plain, 'v', { ttl: 1.5 });
    expect(await cache.set(entry, 'v', { ttl: 1.5 })).toEqual({ confirmed: true });
    await expect.poll(() => cache.get(entry)).toBeUndefined();
    await expect.poll(() => router.getMany([entry, plain])).toEqual(new Map());
  });

  test('a value is fresh for its TTL to the millisecond, though the server may count in seconds', async () => {
    let now = Date.now();
    const setTimer = (delayMs, task) => clearTimeout.bind(undefined, setTimeout(task, delayMs));
    const cache = await openCache(fleets.url(kind), { jitter: 0, clock: { now: () => now, setTimer } });
    const key = newKey();
    await cache.set(key, 'v', { ttl: 60_001.5 });
    now += 60_001;
    expect(await cache.get(key)).toBe('v');
    now += 1;
    expect(await cache.get(key)).toBeUndefined();
  });

  test('values have the same types on a miss, on a hit and on a local hit', async () => {
    const [loader, reader] = [
      await openCache(fleets.url(kind)),
      await openCache(fleets.url(kind), { local: { ttl: '5s' } }),
    ];
    for (const [name, value] of Object.entries(TYPED)) {
      const key = newKey();
      const reads = [await loader.getOrLoad(key, () => value), await reader.get(key), await reader.get(key)];
      expect(reads, name).toStrictEqual([value, value, value]);
    }
    expect(reader.stats().local.hits).toBe(Object.keys(TYPED).length);
  });

  test("callers who share a load do not see each other's edits", async () => {
    const cache = await openCache(fleets.url(kind));
    const [key, load] = [newKey(), vi.fn(() => ({ items: ['a'] }))];
    const [mine, yours] = await Promise.all([cache.getOrLoad(key, load), cache.getOrLoad(key, load)]);
    mine.items.push('edit');
    expect([yours, await cache.get(key)]).toEqual([{ items: ['a'] }, { items: ['a'] }]);
    expect(load).toHaveBeenCalledTimes(1);
  });

  test('a value over the item limit is stored if it compresses', async () => {
    const cache = await openCache(fleets.url(kind));
    const [key, value] = [newKey(), 'compressible '.repeat(200_000)];
    expect(await cache.set(key, value)).toEqual({ confirmed: true });
    expect((await cache.get(key)) === value).toBe(true);
  });

  test('a value too large to store removes the small one, and its caller is told', async () => {
    const [cache, router] = [await openCache(fleets.url(kind)), await openRouter(fleets.url(kind))];
    const large = randomBytes(1_100_000);
    const writes = [
      [cache, (key) => cache.set(key, large)],
      [cache, (key) => cache.update(key, () => large)],
      [router, (key) => router.set(key, large)],
    ];
    for (const [client, write] of writes) {
      const key = newKey();
      await client.set(key, 'small');
      await expect(write(key)).rejects.toMatchObject({ code: 'VALUE_TOO_LARGE' });
      expect(await client.get(key)).toBeUndefined();
    }
  });

  test('a loaded value too large to store is returned and reported, and leaves no lease behind', async () => {
    const cache = await openCache(fleets.url(kind));
    const [key, large, errors] = [newKey(), randomBytes(1_100_000), record(cache, 'error')];
    expect(large.equals(await cache.getOrLoad(key, () => large))).toBe(true);
    expect(errors).toMatchObject([{ code: 'VALUE_TOO_LARGE' }]);
    expect(await secondsLeft(kind, fleets.nodes(kind)[0], key)).toBeUndefined();
  });

  test("another program's bytes are a reported miss, which a load replaces", async () => {
    const [cache, router] = [await openCache(fleets.url(kind)), await openRouter(fleets.url(kind))];
    const [key, errors] = [newKey(), record(cache, 'error')];
    await router.set(key, '{"not":"an entry"}');
    expect([await cache.getOrLoad(key, () => 'the row'), await cache.get(key)]).toEqual(['the row', 'the row']);
    expect(errors).toMatchObject([{ code: 'UNREADABLE_ENTRY' }]);
  });

  test('awkward text works as a key, a tag and a namespace, and never becomes a command', async () => {
    const cache = await openCache(fleets.url(kind));
    const [bystander, database] = [newKey(), new Database(AWKWARD_KEYS)];
    await cache.set(bystander, 'kept');
    expect(await database.readThrough(cache)).toHaveLength(AWKWARD_KEYS.length);
    expect(await database.readThrough(cache)).toEqual([]);
    await cache.delete(AWKWARD_KEYS);
    expect(await cache.getMany(AWKWARD_KEYS)).toEqual(new Map());
    const readAll = () => Promise.all(AWKWARD_KEYS.map((text) => cache.namespace(text).get('key')));
    await Promise.all(AWKWARD_KEYS.map((text) => cache.namespace(text).set('key', text, { tags: text })));
    for (const [index, text] of AWKWARD_KEYS.entries()) {
      expect(await readAll()).toEqual(AWKWARD_KEYS.map((other, at) => (at < index ? undefined : other)));
      await cache.invalidateTags(text);
    }
    expect(await cache.get(bystander)).toBe('kept');
    expect(cache.stats().errors).toBe(0);
  });

  test('a router keeps awkward keys apart', async () => {
    const router = await openRouter(fleets.url(kind));
    await Promise.all(AWKWARD_KEYS.map((key) => router.set(key, key)));
    expect(await router.getMany(AWKWARD_KEYS)).toEqual(new Map(AWKWARD_KEYS.map((key) => [key, Buffer.from(key)])));
    expect(await Promise.all(AWKWARD_KEYS.map((key) => router.delete(key)))).not.toContain(false);
  });

  test('bad input gets a clear error, and harms no request beside it', async () => {
    const [cache, router] = [await openCache(fleets.url(kind)), await openRouter(fleets.url(kind))];
    const [entry, plain] = newKeys(2);
    await Promise.all([cache.set(entry, 'kept'), router.set(plain, 'kept')]);
    const cyclic = {};
    cyclic.self = cyclic;
    const mistakes = [
      ['INVALID_KEY', /empty/, () => cache.get('')],
      ['INVALID_KEY', /string/, () => cache.getOrLoad(42, () => 'v')],
      ['INVALID_KEY', /at most/, () => router.get('k'.repeat(100_000))],
      ['INVALID_KEY', /string/, () => cache.delete([entry, undefined])],
      ['INVALID_VALUE', /undefined/, () => cache.set(entry, undefined)],
      ['INVALID_VALUE', /function/i, () => cache.set(entry, { run() {} })],
      ['INVALID_VALUE', /cycl|circular|itself|deep/i, () => cache.set(entry, cyclic)],
      ['INVALID_VALUE', /strings and bytes/, () => router.set(plain, {})],
      ['INVALID_OPTION', /ttl/, () => cache.set(entry, 'v', { ttl: 'soon' })],
      ['INVALID_OPTION', /ttl/, () => router.set(plain, 'v', { ttl: -1 })],
      ['REFUSED', /counter|number|integer/, () => router.increment(plain)],
    ];
    for (const [code, message, call] of mistakes) {
      const refused = expect(call(), `${call}`).rejects.toMatchObject({
        code,
        message: expect.stringMatching(message),
      });
      const [, ...beside] = await Promise.all([refused, cache.get(entry), router.get(plain)]);
      expect(beside, `${call}`).toEqual(['kept', Buffer.from('kept')]);
    }
  });
});

test.each([memjs, meta])('a value that only $name finds too large removes the old one', async (kind) => {
  const options = { maxValueBytes: 4_000_000 };
  const [cache, router] = [await openCache(fleets.url(kind), options), await openRouter(fleets.url(kind), options)];
  const [[entry, plain], large, errors] = [newKeys(2), randomBytes(1_100_000), record(cache, 'error')];
  await Promise.all([cache.set(entry, 'small'), router.set(plain, 'small')]);
  expect(await cache.set(entry, large)).toEqual({ confirmed: false });
  expect(errors).toMatchObject([{ code: 'VALUE_TOO_LARGE' }]);
  await expect(router.set(plain, large)).rejects.toMatchObject({ code: 'VALUE_TOO_LARGE' });
  expect([await cache.get(entry), await router.get(plain)]).toEqual([undefined, undefined]);
});
