import { describe, expect, it, vi } from 'vitest';
import { createRig, heldLoader, numbered, watch } from './rig.ts';

const adding = (...tags) => vi.fn(({ addTags }) => addTags(tags) ?? tags.join());

async function loadsIn(reads, cache, load) {
  const before = load.mock.calls.length;
  for (let read = 0; read < reads; read++) await cache.getOrLoad('k', load);
  return load.mock.calls.length - before;
}

describe('addTags', () => {
  it('makes a key a hit from its third read on, in any process, until a tag is invalidated', async () => {
    const { open } = createRig();
    const load = adding('a', 'b');
    const counts = [];
    for (let read = 0; read < 4; read++) counts.push(await loadsIn(1, await open(), load));
    expect(counts).toEqual([1, 1, 0, 0]);
    await (await open()).invalidateTags('b');
    expect(await loadsIn(3, await open(), load)).toBe(1);
  });

  it('needs one load after a delete, in a process that remembers the list', async () => {
    const cache = await createRig().open();
    const load = adding('a');
    await loadsIn(2, cache, load);
    await cache.delete('k');
    expect(await loadsIn(3, cache, load)).toBe(1);
  });

  it('loads twice for a tag that is gained, and drops one that is lost', async () => {
    const cache = await createRig().open();
    await loadsIn(2, cache, adding('a', 'b'));
    await cache.invalidateTags('a');
    expect(await loadsIn(3, cache, adding('b', 'c'))).toBe(2);
    await cache.invalidateTags('a');
    expect(await cache.get('k')).toBe('b,c');
  });

  it('loads twice for a tag that is gained during a change of the fleet', async () => {
    const { open, move, clock } = createRig('memory://a');
    const cache = await open({ announceFor: 100, switchFor: 1000 });
    await loadsIn(2, cache, adding('a'));
    watch(move(cache, 'memory://b'));
    await clock.advance(150);
    await cache.invalidateTags('a');
    expect(await loadsIn(5, cache, adding('a', 'b'))).toBe(2);
  });

  it('leaves no page without a tag that its read named, and that a shared load was only foreseen to add', async () => {
    const { open, settle } = createRig();
    const cache = await open({ trackReads: true });
    await loadsIn(1, cache, adding('a'));
    const load = heldLoader();
    watch(cache.getOrLoad('k', load));
    await settle();
    const page = () => cache.getOrLoad('page', () => cache.getOrLoad('k', () => 'new', { tags: 'a' }));
    const first = watch(page());
    await settle();
    load.calls[0].resolve('old');
    await settle();
    await cache.invalidateTags('a');
    expect([first.value, await page()]).toEqual(['old', 'new']);
  });

  it('needs no second load for a tag that the call names', async () => {
    expect(await loadsIn(3, await createRig().open({ tags: 'a' }), adding('a'))).toBe(1);
  });

  it.each([0, 1])(
    'loses to an invalidation during the load, for a late joiner too, after %d earlier loads',
    async (earlier) => {
      const { open, settle } = createRig();
      const cache = await open();
      await loadsIn(earlier, cache, adding('a'));
      const load = heldLoader();
      const first = watch(cache.getOrLoad('k', load));
      await settle();
      await cache.invalidateTags('a');
      const late = watch(cache.getOrLoad('k', ({ addTags }) => addTags('a') ?? 'new'));
      await settle();
      load.calls[0].args[0].addTags('a');
      load.calls[0].resolve('old');
      await settle();
      expect([first, late]).toEqual([{ value: 'old' }, { value: 'new' }]);
      expect(await cache.get('k')).not.toBe('old');
    },
  );

  it('tags each key of a batch, and refuses a key that was not asked for', async () => {
    const cache = await createRig().open();
    const load = (keys, { addTags }) => new Map(keys.map((key) => [key, addTags(key, `of ${key}`) ?? key]));
    await cache.getOrLoadMany(['x', 'y'], load);
    await cache.getOrLoadMany(['x', 'y'], load);
    await cache.invalidateTags('of x');
    expect([...(await cache.getMany(['x', 'y'])).keys()]).toEqual(['y']);
    const mistaken = (_, { addTags }) => addTags('other', 't') ?? new Map();
    await expect(cache.getOrLoadMany(['z'], mistaken)).rejects.toThrow(/not asked for/);
  });

  it('past the limit returns the value, stores nothing, and says why', async () => {
    const { open, errors, holders } = createRig();
    expect(await (await open()).getOrLoad('k', ({ addTags }) => addTags(numbered(1025)) ?? 'list')).toBe('list');
    expect(await holders('k')).toEqual([]);
    expect(errors).toMatchObject([{ code: 'NOT_STORED', message: expect.stringMatching(/more than 1024/) }]);
  });
});

describe('a tag that a read names', () => {
  it('makes an entry that lacks it a miss, in the local tier too', async () => {
    const cache = await createRig().open({ local: true });
    await cache.getOrLoadMany(['k'], () => new Map([['k', 'old']]));
    await cache.invalidateTags('t');
    expect(await cache.get('k', { tags: 't' })).toBeUndefined();
    expect(await cache.getOrLoad('k', () => 'new', { tags: 't' })).toBe('new');
  });

  it('is kept when a call that does not name it refreshes or reloads the key', async () => {
    const { open, clock } = createRig();
    const cache = await open({ ttl: 100, staleFor: '1h' });
    await cache.getOrLoad('k', () => 1, { tags: 't' });
    await clock.advance(100);
    await cache.getOrLoad('k', () => 2);
    await clock.advance(0);
    expect(await cache.get('k', { tags: 't' })).toBe(2);
    await cache.invalidateTags('t');
    await cache.getOrLoad('k', () => 3, { tags: 'u' });
    expect(await cache.get('k', { tags: ['u', 't'] })).toBe(3);
  });
});

describe('a function for tags', () => {
  it.each([
    ['a batch', (rows) => rows.getOrLoadMany(['1', '2'], (ids) => new Map(ids.map((id) => [id, id])))],
    ['set', (rows) => Promise.all([rows.set('1', '1'), rows.set('2', '2')])],
    ['update', (rows) => Promise.all([rows.update('1', () => '1'), rows.update('2', () => '2')])],
  ])('gives each key of %s its own', async (_, store) => {
    const cache = await createRig().open();
    const rows = cache.namespace('rows', { tags: (id) => [`product:${id}`] });
    await store(rows);
    await cache.invalidateTags('product:1');
    expect([...(await rows.getMany(['1', '2'])).keys()]).toEqual(['2']);
  });

  it('that gives no tags is refused', async () => {
    const cache = await createRig().open();
    await expect(cache.getOrLoad('k', () => 1, { tags: () => [7] })).rejects.toMatchObject({ code: 'INVALID_KEY' });
  });
});
