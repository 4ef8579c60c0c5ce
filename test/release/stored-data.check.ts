import { randomBytes } from 'node:crypto';
import { promisify } from 'node:util';
import Keyv from 'keyv';
import { describe, expect, test, vi } from 'vitest';
import { newKey, newKeys, setExpired } from '../integration/support/clients.ts';
import { KINDS, shareFleets } from '../integration/support/servers.ts';
import { current, oldest, PAIRS } from './versions.ts';

const servers = shareFleets(3);
const missed = () => 'a miss';

const PLAIN = [null, false, 0, -1.5, '', 'Zoë 商品 😀', [1, [2]], { id: 7, rows: [{ a: 1 }, { a: 2 }] }];
const TYPED = [
  [undefined, Number.NaN, 5n, 2n ** 64n],
  new Date('2025-01-01T00:00:00.123Z'),
  new Map([[1, new Set(['a'])]]),
  /a/g,
  Buffer.from([0, 255]),
  new Uint16Array([1, 2]),
];
const LONG = 'a long text. '.repeat(5000);
const reversed = { encode: (text) => Buffer.from(text).reverse(), decode: (bytes) => bytes.reverse().toString() };

describe.each(KINDS)('on $name', (kind) => {
  describe.each([[oldest.name, current.name, oldest, current], ...PAIRS])(
    'what %s stores, %s opens',
    (_writer, _reader, writing, reading) => {
      const open = (options) =>
        Promise.all([writing, reading].map((side) => side.openCache(servers.url(kind), options)));

      test.each([
        ['the default codec', undefined, [...PLAIN, ...TYPED, LONG]],
        ['JSON', 'json', [...PLAIN, LONG]],
        ["a user's codec", reversed, ['', 'Zoë', LONG]],
      ])('values of %s, set and loaded, plain and compressed', async (_, codec, values) => {
        const [writer, reader] = await open({ codec });
        const raw = await reading.openRouter(servers.url(kind));
        for (const value of values) {
          const [set, loaded] = newKeys(2);
          await writer.set(set, value);
          await writer.getOrLoad(loaded, () => value);
          expect(await reader.getOrLoad(set, missed)).toStrictEqual(value);
          expect(await reader.get(loaded)).toStrictEqual(value);
          if (value === LONG) expect((await raw.get(set)).length).toBeLessThan(LONG.length / 10);
        }
      });

      test('absences', async () => {
        const [writer, reader] = await open();
        const key = newKey();
        await writer.getOrLoad(key, () => undefined);
        expect(await reader.getOrLoad(key, missed)).toBeUndefined();
      });

      test('expired values, inside their stale window', async () => {
        const [writer, reader] = await open();
        const key = newKey();
        await setExpired(writer, key, 'old', { staleFor: '1h' });
        expect(await reader.getOrLoad(key, () => 'new', { staleFor: '1h' })).toBe('old');
        await expect.poll(() => writer.get(key)).toBe('new');
      });

      test('keys that must be escaped or hashed, at the root and in nested namespaces', async () => {
        const caches = await open();
        const id = newKey();
        const keys = [`${id} a\r\nb`, `~rw:t:${id}`, `商品:${id}`, id.repeat(10)];
        for (const path of [[], ['users'], ['a b/é', 'c:d']]) {
          const [writer, reader] = caches.map((cache) => path.reduce((parent, name) => parent.namespace(name), cache));
          const rows = new Map(keys.map((key) => [key, [path, key]]));
          await writer.getOrLoadMany(keys, () => rows);
          expect(await reader.getMany(keys)).toEqual(rows);
        }
      });

      test('tagged values, until a tag is invalidated', async () => {
        const [writer, reader] = await open();
        const [set, loaded, kept, first, second] = newKeys(5);
        const tags = [first, `${second} é`];
        await writer.set(set, 'set', { tags });
        await writer.getOrLoad(loaded, () => 'loaded', { tags });
        await writer.set(kept, 'kept', { tags: first });
        expect(await reader.getOrLoad(set, missed, { tags })).toBe('set');
        expect(await reader.get(loaded)).toBe('loaded');

        expect(await reader.invalidateTags(tags[1])).toEqual({ confirmed: true });
        for (const cache of [writer, reader])
          expect([...(await cache.getMany([set, loaded, kept])).keys()]).toEqual([kept]);
      });

      test('a clearable namespace and its child, until it is cleared', async () => {
        const name = `${newKey()} é`;
        const [writer, reader] = (await open()).map((cache) => cache.namespace(name, { clearable: true }));
        const read = (cache) => Promise.all([cache.get('k'), cache.namespace('child').get('k')]);
        await writer.set('k', 1);
        await writer.namespace('child').set('k', 2);
        expect(await read(reader)).toEqual([1, 2]);

        expect(await reader.clear()).toEqual({ confirmed: true });
        for (const cache of [writer, reader]) expect(await read(cache)).toEqual([undefined, undefined]);
      });

      test('a filter, and adds to it', async () => {
        const name = newKey();
        const filter = { capacity: 10_000, errorRate: 1e-6 };
        const [writer, reader] = (await open()).map((cache) => cache.namespace(name, { filter }));
        const rows = Array.from({ length: 50 }, (_, index) => `商品:${index}`);
        const loadMany = vi.fn((keys) => new Map(keys.map((key) => [key, 'row'])));
        await writer.filter.rebuild(() => rows);

        expect([...(await reader.getOrLoadMany([...rows, 'absent', 'added'], loadMany)).keys()]).toEqual(rows);
        expect(loadMany.mock.calls.flatMap(([keys]) => keys).sort()).toEqual(rows.toSorted());
        expect(await reader.filter.add('added')).toEqual({ confirmed: true });
        expect([...(await writer.getOrLoadMany(['absent', 'added'], loadMany)).keys()]).toEqual(['added']);
      });

      test('sessions, which it can touch and destroy', async () => {
        const caches = await open();
        const [writer, reader] = [writing, reading].map((side, index) => {
          const store = new (side.load('ringway/session').SessionStore)(caches[index]);
          return (method, ...args) => promisify(store[method]).apply(store, args);
        });
        const id = newKey();
        const session = { cookie: { originalMaxAge: 600_000, maxAge: 600_000 }, user: 'Zoë' };
        await writer('set', id, session);
        expect(await reader('get', id)).toEqual(session);
        await reader('touch', id, session);
        expect(await writer('get', id)).toEqual(session);
        await reader('destroy', id);
        expect(await writer('get', id)).toBeNull();
      });

      test.each(['users', undefined])("Keyv's values in the namespace %s, which it can clear", async (namespace) => {
        const caches = await open();
        const [writer, reader] = [writing, reading].map((side, index) => {
          const keyv = new Keyv({ store: new (side.load('ringway/keyv').KeyvRingway)(caches[index]) });
          keyv.namespace = namespace;
          return keyv;
        });
        const key = newKey();
        await writer.set(key, { bytes: Buffer.from('é') }, 600_000);
        expect(await reader.get(key)).toEqual({ bytes: Buffer.from('é') });
        await reader.clear();
        expect(await writer.get(key)).toBeUndefined();
      });

      test("a router's bytes and counters", async () => {
        const [writer, reader] = await Promise.all(
          [writing, reading].map((side) => side.openRouter(servers.url(kind))),
        );
        const [key, counter] = newKeys(2);
        await writer.set(`${key} é`, Buffer.from([0, 255]));
        await writer.increment(counter, 40);
        expect(await reader.get(`${key} é`)).toEqual(Buffer.from([0, 255]));
        expect(await reader.increment(counter, 2)).toBe(42);
      });
    },
  );

  describe.each(PAIRS)('what %s stores with the options of 0.2.0, %s opens', (_writer, _reader, writing, reading) => {
    const open = (options) => Promise.all([writing, reading].map((side) => side.openCache(servers.url(kind), options)));

    test('values in chunks, which it can update', async () => {
      const [writer, reader] = await open({ chunkBytes: 4096 });
      const [key, bytes] = [newKey(), randomBytes(50_000)];
      await writer.set(key, bytes);
      expect((await (await reading.openRouter(servers.url(kind))).get(key)).length).toBeLessThan(4096);
      expect(await reader.get(key)).toEqual(bytes);
      await reader.update(key, (value) => value.subarray(1));
      expect(await writer.get(key)).toEqual(bytes.subarray(1));
    });

    test('a tracked page with an added tag, until its row or the tag goes', async () => {
      const [writer, reader] = await open({ trackReads: true });
      const [page, row, tag] = newKeys(3);
      const render = ({ addTags }) => {
        addTags(tag);
        return writer.getOrLoad(row, () => 'row');
      };
      for (const invalidate of [() => reader.delete(row), () => reader.invalidateTags(tag)]) {
        // A tag that a loader adds for the first time is guarded from its second load on.
        for (let load = 0; load < 2; load++) await writer.getOrLoad(page, render);
        expect(await reader.get(page)).toBe('row');
        await invalidate();
        expect([await reader.get(page), await writer.get(page)]).toEqual([undefined, undefined]);
      }
    });

    test('errors with fields', async () => {
      const [writer, reader] = await open();
      const key = newKey();
      await writer.set(key, Object.assign(new Error('stored'), { code: 7 }));
      expect(await reader.get(key)).toMatchObject({ message: 'stored', code: 7 });
    });
  });
});
