import { expect, it } from 'vitest';
import { createRig } from '../../core/test/rig.ts';

it.each([
  [7, /must be a string; got number/],
  [undefined, /must be a string; got undefined/],
  [null, /must be a string; got null/],
  ['', /must not be empty/],
  ['\ud800', /well-formed/],
  ['x'.repeat(8193), /at most 8192 characters/],
])('rejects bad key %#, as a key, a tag or a name, and sends nothing', async (key, message) => {
  const { open, log } = createRig();
  const cache = await open();
  const calls = await Promise.allSettled([
    ...['get', 'delete', 'touch', 'invalidateTags'].map((call) => cache[call](key)),
    ...['getOrLoad', 'set', 'write', 'update'].map((call) => cache[call](key, () => 1)),
    cache.getMany(['good', key]),
    cache.getOrLoadMany(['good', key], () => new Map()),
    cache.delete(['good', key]),
    cache.set('good', 1, { tags: [key] }),
  ]);
  const refusal = { code: 'INVALID_KEY', message: expect.stringMatching(message) };
  expect(calls.map(({ reason }) => reason)).toMatchObject(Array(12).fill(refusal));
  expect(() => cache.namespace(key)).toThrow(message);
  expect(log).toEqual([]);
});

it.each([' a b ', 'a\r\ndelete b', '商品', '__proto__', '商'.repeat(8192)])(
  'takes odd key %# as a key and a tag',
  async (key) => {
    const cache = await createRig().open();
    await cache.getOrLoad(key, () => 1, { tags: key });
    expect(await cache.getMany([key])).toEqual(new Map([[key, 1]]));
    await cache.invalidateTags(key);
    expect(await cache.get(key)).toBeUndefined();
  },
);

it.each(['getOrLoad', 'getOrLoadMany', 'write', 'update'])(
  '%s rejects a promise in place of a function',
  async (call) => {
    const cache = await createRig().open();
    await cache.set('k', 'cached');
    await expect(cache[call]('k', Promise.resolve(1))).rejects.toThrow(/must be a function/);
  },
);
