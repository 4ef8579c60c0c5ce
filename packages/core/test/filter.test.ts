import { BLOCK_COUNT, sizeFilter } from '@ringway/options';
import { loadHash } from '@ringway/ring';
import { createRing } from 'ringway/ring';
import { describe, expect, it, vi } from 'vitest';
import { Kind } from '../src/cache/entry/entry.ts';
import { Block, blockIndexOf, probeOf } from '../src/cache/filter/block.ts';
import { createRig, heldLoader, keyOn, numbered, watch } from './rig.ts';

const filter = { capacity: 1000 };
const hash = await loadHash();
const blockKeyOf = (key) => `~rw:f::${blockIndexOf(probeOf(hash, key))}`;

/** The keys that the filter lets through to the loader. */
async function passing(cache, keys) {
  const found = await cache.getOrLoadMany(keys, (asked, { setTtl }) => {
    for (const key of asked) setTtl(key, 0);
    return new Map(asked.map((key) => [key, 1]));
  });
  return [...found.keys()];
}

it.each([
  [100, 0.01],
  [20_000, 0.1],
  [50_000, 0.01],
  [100_000, 0.001],
])('holds %d keys, and then errs on no more than a share of %d', (capacity, errorRate) => {
  const size = sizeFilter(capacity, errorRate);
  const blocks = Array.from({ length: BLOCK_COUNT }, () => Block.building(size, Buffer.alloc(12)));
  const visit = (method, key) => {
    const probe = probeOf(hash, key);
    return blocks[blockIndexOf(probe)][method](probe);
  };
  const keys = numbered(capacity, 'user:');
  for (const key of keys) visit('add', key);
  expect(keys.every((key) => visit('has', key))).toBe(true);
  const passed = numbered(100_000, 'junk:').filter((key) => visit('has', key)).length;
  expect(passed / 100_000).toBeLessThanOrEqual(errorRate);
});

it('is within a tenth of the size of an ideal Bloom filter at ten million keys', () => {
  expect(sizeFilter(1e7, 0.01).blockBytes * BLOCK_COUNT).toBeLessThan((1.1 * 1e7 * 9.585) / 8);
});

it('lets every key through until it is built, and an add makes no block', async () => {
  const { open, requests } = createRig();
  const cache = await open({ filter });
  expect(await cache.filter.add('real')).toEqual({ confirmed: true });
  expect(requests({ op: 'put' })).toEqual([]);
  expect(await passing(cache, ['real', 'junk'])).toEqual(['real', 'junk']);
});

it('turns junk away for every process, before any lease, and is not read on a hit', async () => {
  const { open, trace } = createRig();
  const [builder, cache] = [await open({ filter }), await open({ filter })];
  expect(await builder.filter.rebuild(() => ['real'])).toEqual({ keys: 1, confirmed: true });
  const load = vi.fn(() => 'row');
  expect(await trace(() => cache.getOrLoad('junk', load))).toEqual(['get a junk', `get a ${blockKeyOf('junk')}`]);
  expect(await cache.getOrLoad('real', load)).toBe('row');
  expect(await trace(() => cache.getOrLoad('real', load))).toEqual(['get a real']);
  expect(load).toHaveBeenCalledOnce();
  expect(cache.stats().filtered).toBe(1);
});

it('takes the keys of add, set, write and update, also when their change throws', async () => {
  const { open } = createRig();
  const [writer, reader] = [await open({ filter }), await open({ filter })];
  await writer.filter.rebuild(() => []);
  await writer.filter.add(['added']);
  await writer.set('set', 1);
  await writer.write('written', () => {});
  await writer.update('updated', () => 1);
  await Promise.allSettled([writer.write('w!', () => Promise.reject()), writer.update('u!', () => Promise.reject())]);
  const keys = ['added', 'set', 'written', 'updated', 'w!', 'u!'];
  await writer.delete([...keys, 'deleted']);
  expect(await passing(reader, [...keys, 'deleted'])).toEqual(keys);
});

it('takes the writes of handles opened without the option, earlier or later', async () => {
  const cache = await createRig().open();
  const early = cache.namespace('users');
  const users = cache.namespace('users', { filter });
  await users.filter.rebuild(() => []);
  await early.write('1', () => {});
  await cache.namespace('users').write('2', () => {});
  expect(await passing(users, ['1', '2', '3'])).toEqual(['1', '2']);
  expect(await passing(users.namespace('below'), ['3'])).toEqual(['3']);
});

it('loses no key when two processes add to one block at once', async () => {
  const { open } = createRig();
  const caches = [await open({ filter }), await open({ filter })];
  await caches[0].filter.rebuild(() => []);
  const keys = numbered(10_000).filter((key) => blockKeyOf(key) === blockKeyOf('k0'));
  expect(keys.length).toBeGreaterThan(4);
  await Promise.all(keys.map((key, index) => caches[index % 2].filter.add(key)));
  expect(await passing(caches[0], keys)).toEqual(keys);
});

describe('a rebuild', () => {
  async function rebuilding(cache) {
    const source = heldLoader();
    const done = cache.filter.rebuild(source);
    await vi.waitFor(() => expect(source).toHaveBeenCalled());
    return (keys) => source.calls[0].resolve(keys) ?? done;
  }

  it('denies nothing while it runs, keeps what is added meanwhile, and forgets what is gone', async () => {
    const { open } = createRig();
    const [builder, other] = [await open({ filter }), await open({ filter })];
    await builder.filter.rebuild(() => ['kept', 'gone']);
    const finish = await rebuilding(builder);
    await other.filter.add('new');
    expect(await passing(other, ['kept', 'new'])).toEqual(['kept', 'new']);
    await finish(['kept']);
    expect(await passing(other, ['kept', 'new', 'gone'])).toEqual(['kept', 'new']);
  });

  it('that a later one has overtaken does not finish its blocks', async () => {
    const { open } = createRig();
    const [one, two] = [await open({ filter }), await open({ filter })];
    const finishFirst = await rebuilding(one);
    await one.filter.add('new');
    const finishSecond = await rebuilding(two);
    await finishFirst([]);
    expect(await passing(one, ['new'])).toEqual(['new']);
    await finishSecond(['new']);
    expect(await passing(one, ['new', 'junk'])).toEqual(['new']);
  });

  it('does not bring back a block that was evicted with an add in it', async () => {
    const { open, node } = createRig();
    const cache = await open({ filter });
    const finish = await rebuilding(cache);
    await cache.filter.add('new');
    await node('a').delete(blockKeyOf('new'), 'always');
    await finish([]);
    expect(await passing(cache, ['new', 'junk'])).toEqual(['new']);
    expect(cache.stats().filters[0].readyShare).toBe(1023 / 1024);
  });

  it('at a new size still takes the adds of a process that expects the old one', async () => {
    const { open } = createRig();
    const [old, resized] = [await open({ filter }), await open({ filter: { capacity: 500_000, errorRate: 0.001 } })];
    await resized.filter.rebuild(() => ['real']);
    await old.filter.add('new');
    for (const cache of [old, resized]) expect(await passing(cache, ['real', 'new', 'junk'])).toEqual(['real', 'new']);
    expect(old.stats().filters[0].capacity).toBe(500_000);
  });

  it('streams its keys, and reports every 10,000 and the last', async () => {
    const cache = await createRig().open({ filter: { capacity: 50_000 } });
    let read = 0;
    const progress = [];
    async function* keys() {
      while (read < 20_001) yield `k${read++}`;
    }
    const result = await cache.filter.rebuild(keys, { onProgress: (done) => progress.push([done.keys, read]) });
    expect(result).toEqual({ keys: 20_001, confirmed: true });
    expect(progress).toEqual([10_000, 20_000, 20_001].map((count) => [count, count]));
  });

  it('that is aborted, or whose keys fail, leaves the filter open', async () => {
    const cache = await createRig().open({ filter });
    const abort = new AbortController();
    const aborting = { signal: abort.signal, onProgress: () => abort.abort('stop') };
    await expect(cache.filter.rebuild(() => numbered(20_000), aborting)).rejects.toBe('stop');
    await expect(cache.filter.rebuild(() => ['1', 2])).rejects.toMatchObject({ code: 'INVALID_KEY' });
    await expect(cache.filter.rebuild(() => 'abc')).rejects.toMatchObject({ code: 'INVALID_VALUE' });
    expect(await passing(cache, ['unread'])).toEqual(['unread']);
  });

  it('refuses a list in place of a function, blocks past maxValueBytes, and a cache without a filter', async () => {
    const { open, log } = createRig();
    const large = await open({ filter: { capacity: 1e7 }, maxValueBytes: 1024 });
    await expect(large.filter.rebuild(['k'])).rejects.toMatchObject({ code: 'INVALID_OPTION' });
    await expect(large.filter.rebuild(() => [])).rejects.toMatchObject({ code: 'VALUE_TOO_LARGE' });
    await expect((await open()).filter.add('k')).rejects.toThrow(/needs a namespace with filter/);
    expect(log).toEqual([]);
  });
});

describe('under faults', () => {
  it('denies no key that was added while its node was down, then or later', async () => {
    const { open, fail, heal, clock } = createRig();
    const cache = await open({ filter });
    await cache.filter.rebuild(() => []);
    fail({});
    expect(await cache.filter.add('new')).toEqual({ confirmed: false });
    expect(await passing(cache, ['new'])).toEqual(['new']);
    heal();
    await clock.advance('2s');
    expect(await passing(cache, ['new', 'junk'])).toEqual(['new']);
  });

  it('deletes a block that it cannot update', async () => {
    const { open, fail, holders } = createRig();
    const cache = await open({ filter });
    await cache.filter.rebuild(() => []);
    fail({ op: 'put' }, 'REFUSED');
    expect(await cache.filter.add('new')).toEqual({ confirmed: true });
    expect(await holders(blockKeyOf('new'))).toEqual([]);
  });

  it('says that a rebuild with a node down is unconfirmed', async () => {
    const { open, fail } = createRig('memory://a,b');
    fail({ node: 'b' });
    expect(await (await open({ filter })).filter.rebuild(() => ['k'])).toEqual({ keys: 1, confirmed: false });
  });

  it('goes on guarding from a replica', async () => {
    const { open, fail } = createRig('memory://a,b?replicas=2');
    const cache = await open({ filter });
    await cache.filter.rebuild(() => []);
    await cache.filter.add(numbered(20));
    fail({ node: 'a' });
    expect(await passing(cache, numbered(40))).toEqual(numbered(20));
  });

  it.each([
    ['is in the same phase', { previous: 'memory://a', phase: 'switch' }, ['new']],
    ['has ended the change', {}, ['new', 'junk']],
  ])(
    'cancels the copy of a block to its new node when it is overtaken by the add of a process that %s',
    async (_, change, passed) => {
      const { open, holdReply, holdRequest, settle } = createRig();
      await (await open({ filter })).filter.rebuild(() => []);
      const moving = { filter, previous: 'memory://a', phase: 'switch' };
      const [reader, writer] = [await open(moving, 'memory://b'), await open({ filter, ...change }, 'memory://b')];
      const key = blockKeyOf('new');
      const [lease, fill] = [holdReply({ by: reader, op: 'put', key }), holdRequest({ by: reader, op: 'put', key })];
      watch(passing(reader, ['new']));
      await lease.release();
      await writer.filter.add('new');
      await fill.release();
      await settle();
      expect(await passing(writer, ['new', 'junk'])).toEqual(passed);
    },
  );

  describe('when a block is copied to two new replicas', () => {
    const [previous, next, key] = ['memory://a,b?replicas=2', 'memory://c,d?replicas=2', blockKeyOf('new')];
    const moving = { filter, previous, phase: 'switch' };

    async function firstReplica() {
      return (await createRing(['c', 'd'].map((host) => ({ host, port: 0 })))).owners(key, 1)[0].host;
    }

    /** The add visits the second replica before the reader's copy lands, and the first after it. Then the first fails. */
    async function expectAddToOutlastCopy({ node, holdRequest, holdReply, settle, fail }, reader, writer) {
      const first = await firstReplica();
      await node(first).delete(key, 'always');
      const put = { by: reader, op: 'put', key, node: first };
      const [lease, fill] = [holdReply(put), holdRequest(put)];
      watch(passing(reader, ['new']));
      await lease.release();
      const slow = holdRequest({ by: writer, op: 'get', key, node: first });
      const added = writer.filter.add('new');
      await settle();
      await fill.release();
      await slow.release();
      expect(await added).toEqual({ confirmed: true });
      fail({ node: first });
      expect(await passing(writer, ['new'])).toEqual(['new']);
    }

    it('copies nothing over a block that is left from an earlier fleet and has the key already', async () => {
      const rig = createRig();
      const { open, clock } = rig;
      await (await open({ filter }, next)).filter.rebuild(() => ['new']);
      await clock.advance(50);
      await (await open({ filter }, previous)).filter.rebuild(() => []);
      await expectAddToOutlastCopy(rig, await open(moving, next), await open(moving, next));
    });

    it('keeps a key that one of them has already, and that the old node lacks', async () => {
      const rig = createRig();
      const { open, holdRequest, settle } = rig;
      const [reader, writer] = [await open(moving, next), await open(moving, next)];
      await writer.filter.rebuild(() => []);
      const late = ['c', 'd'].map((name) => holdRequest({ by: writer, op: 'get', key, node: name }));
      const earlierAdd = writer.filter.add('new');
      await settle();
      await reader.filter.rebuild(() => []);
      for (const each of late) await each.release();
      await earlierAdd;
      await expectAddToOutlastCopy(rig, reader, writer);
    });

    it('leaves no block from an earlier fleet on the second', async () => {
      const { open, clock, fail } = createRig();
      await (await open({ filter }, next)).filter.rebuild(() => []);
      await clock.advance(50);
      await (await open({ filter }, previous)).filter.rebuild(() => ['new']);
      await passing(await open(moving, next), ['new']);
      fail({ node: await firstReplica() });
      expect(await passing(await open({ filter }, next), ['new'])).toEqual(['new']);
    });
  });

  it('lets a first rebuild finish a block whose placeholder an add has met', async () => {
    const { open, holdReply, entry, settle } = createRig();
    const [builder, writer] = [await open({ filter }), await open({ filter })];
    const key = blockKeyOf('new');
    const placeholder = holdReply({ by: builder, op: 'put', key });
    const rebuilt = builder.filter.rebuild(() => ['new']);
    await settle();
    expect((await entry(key)).kind).toBe(Kind.placeholder);
    await writer.filter.add('new');
    await placeholder.release();
    expect([(await rebuilt).confirmed, Block.in(await entry(key))?.ready]).toEqual([true, true]);
  });
});

it.each([
  [900, false],
  [1200, true],
])('with %d keys in a capacity of 1,000 reports overCapacity: %s', async (count, overCapacity) => {
  const cache = await createRig().open();
  await cache.namespace('users', { filter }).filter.rebuild(() => numbered(count));
  expect(cache.stats().filters).toEqual([
    { namespace: 'users', capacity: 1000, estimatedKeys: count, readyShare: 1, overCapacity },
  ]);
});

it('drops a block that was copied from a node which missed an add, also after a second add to that block', async () => {
  const { open, move, fail, heal, clock } = createRig('memory://a,b');
  const block = await keyOn({ 'a,b': 'a', 'a,c': 'c' }, '~rw:f::', '');
  const [missed, neighbour] = numbered(20_000).filter((key) => blockKeyOf(key) === `~rw:f::${block}`);
  const writer = await open({ filter, replicas: 2, announceFor: 0, switchFor: 100 });
  await writer.filter.rebuild(() => []);
  await clock.advance(1);
  fail({ by: writer, node: 'a' });
  await writer.write(missed, () => {});
  await move(writer, 'memory://a,c');
  await passing(await open({ filter, replicas: 2, previous: 'memory://a,b', phase: 'switch' }, 'memory://a,c'), [
    missed,
  ]);
  await clock.advance('3s');
  await writer.write(neighbour, () => {});
  heal();
  await clock.advance('3s');
  expect(await passing(writer, [missed])).toEqual([missed]);
});
