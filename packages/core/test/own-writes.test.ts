import { describe, expect, it, vi } from 'vitest';
import { createRig, heldLoader, keyOn, numbered, watch } from './rig.ts';

describe.each([{}, { clearable: true }, { replicas: 2 }, { local: { ttl: '1m' } }])('with %o', (options) => {
  it.each([
    ['get', (cache) => cache.get('k'), 'new'],
    ['getMany', async (cache) => (await cache.getMany(['other', 'k'])).get('k'), 'new'],
    ['getOrLoad', (cache) => cache.getOrLoad('k', () => 'loaded'), 'new'],
    ['update', async (cache) => (await cache.update('k', (value) => `${value}!`)).value, 'new!'],
    ['touch', async (cache) => (await cache.touch('k')).touched, true],
  ])('%s follows a set that was not awaited', async (_, read, expected) => {
    const cache = await createRig('memory://a,b').open(options);
    for (let round = 0; round < 2; round++) {
      void cache.set('k', 'new');
      expect(await read(cache)).toBe(expected);
      await cache.set('k', 'old');
      await cache.get('k');
    }
  });

  it('a read follows a replace and a delete that wait behind a set', async () => {
    const cache = await createRig('memory://a,b').open(options);
    void cache.set('k', 1);
    void cache.replace('k', 2);
    expect(await cache.get('k')).toBe(2);
    void cache.set('k', 3);
    void cache.delete('k');
    expect(await cache.get('k')).toBeUndefined();
  });
});

it('a read waits one timeout for a write, and none for a touch or the function of an update', async () => {
  const { open, holdRequest, clock } = createRig();
  const cache = await open({ timeout: 100 });
  await Promise.all(['set', 'touched', 'updated'].map((key) => cache.set(key, 'old')));
  for (const key of ['set', 'touched']) holdRequest({ op: 'put', key });
  for (const write of [cache.set('set', 'new'), cache.touch('touched'), cache.update('updated', heldLoader())])
    watch(write);
  const reads = ['set', 'touched', 'updated'].map((key) => watch(cache.get(key)));
  await clock.advance(99);
  expect(reads).toEqual([{ pending: true }, { value: 'old' }, { value: 'old' }]);
  await clock.advance(1);
  expect(reads[0]).toEqual({ value: 'old' });
});

it('a touch that fails is counted and reported like any write', async () => {
  const { open, fail } = createRig();
  const [cache, listener] = [await open(), vi.fn()];
  cache.on('unconfirmed', listener);
  fail({});
  expect(await cache.namespace('n').touch('k')).toEqual({ touched: false, confirmed: false });
  expect(listener.mock.calls).toEqual([[{ namespace: 'n', keys: ['k'], tags: [] }]]);
  expect(cache.stats()).toMatchObject({ writes: 1, unconfirmed: 1 });
});

describe("a write that is aborted does not land after another process's delete", () => {
  it.each([
    ['set', { op: 'put', key: 'k' }, {}, (cache, options) => cache.set('k', 'late', options)],
    [
      'set with tags',
      { op: 'get', key: '~rw:t:t' },
      { tags: 't' },
      (cache, options) => cache.set('k', 'late', options),
    ],
    ['update', { op: 'put', key: 'k' }, {}, (cache, options) => cache.update('k', () => 'late', options)],
    ['replace', { op: 'get', key: 'k' }, {}, (cache, options) => cache.replace('k', 'late', options)],
  ])('%s', async (name, held, options, write) => {
    const { open, holdRequest, settle } = createRig();
    const [cache, other, abort] = [await open(), await open(), new AbortController()];
    const slow = holdRequest({ by: cache, ...held });
    const written = watch(write(cache, { ...options, signal: abort.signal }));
    await settle();
    abort.abort();
    await other.delete('k');
    if (name === 'replace') await other.set('k', 'later');
    await slow.release();
    expect([written.error?.name, await other.get('k')]).toEqual(['AbortError', undefined]);
  });
});

describe('a key that is written with new tags while its node is out', () => {
  async function outage(count, tagsOf) {
    const rig = createRig('memory://a,b');
    const [cache, key] = [await rig.open(), await keyOn({ 'a,b': 'b' })];
    rig.fail({ node: 'b' });
    for (let index = 0; index < count; index++) await cache.write(key, () => {}, { tags: tagsOf(index) });
    return { ...rig, cache };
  }

  it('has each tag invalidated again after the replay', async () => {
    const tags = await Promise.all(numbered(3, 'tag').map((stem) => keyOn({ 'a,b': 'a' }, '~rw:t:', stem)));
    const { heal, clock, trace } = await outage(6, (index) => tags[index % 3]);
    heal();
    const deletes = (await trace(() => clock.advance('2s'))).filter((line) => line.startsWith('delete a'));
    expect(deletes).toEqual(tags.map((tag) => `delete a ~rw:t:${tag}`));
  });

  it('keeps a bounded number of them, and counts the rest as dropped', async () => {
    const { cache } = await outage(420, (index) => numbered(250, `t${index}:`));
    expect(cache.stats().nodes[1].dropped).toBeGreaterThan(0);
  }, 120_000);
});

it('a value whose chunks have too long names is refused at once', async () => {
  const { open, requests } = createRig();
  const cache = await open({ chunkBytes: 1024, compressAbove: Infinity });
  const refused = cache.set('k'.repeat(8000), Buffer.alloc(10 * 2 ** 20));
  await expect(refused).rejects.toMatchObject({
    code: 'VALUE_TOO_LARGE',
    message: expect.stringMatching(/chunkBytes/),
  });
  expect(requests({ op: 'put' })).toEqual([]);
});
