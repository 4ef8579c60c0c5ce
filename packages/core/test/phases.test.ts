import { describe, expect, it } from 'vitest';
import { createRig, heldLoader, keyOn, numbered, START, watch } from './rig.ts';

const [OLD, NEW] = ['memory://a', 'memory://a,b'];
const [moved, unmoved] = [await keyOn({ 'a,b': 'b' }), await keyOn({ 'a,b': 'a' })];

function growing() {
  const rig = createRig();
  return { ...rig, openIn: (phase, options) => rig.open({ previous: OLD, phase, ...options }, NEW) };
}

it.each([
  ['announce', 'old', ['a']],
  ['switch', 'old', ['a', 'b']],
  ['drain', undefined, ['a']],
])('in %s, a key that moves reads as %s and is then held by %j', async (phase, value, held) => {
  const { open, openIn, holders } = growing();
  await (await open()).set(moved, 'old');
  expect(await (await openIn(phase)).get(moved)).toBe(value);
  expect(await holders(moved)).toEqual(held);
});

describe.each([
  ['announce', 'a'],
  ['switch', 'b'],
  ['drain', 'b'],
])('in %s', (phase, home) => {
  it('a delete goes to the old owner and then the new, and once for a key that stays', async () => {
    const { openIn, trace } = growing();
    const cache = await openIn(phase);
    expect(await trace(() => cache.delete(moved))).toEqual([`delete a ${moved}`, `delete b ${moved}`]);
    expect(await trace(() => cache.delete(unmoved))).toEqual([`delete a ${unmoved}`]);
  });

  it.each(['set', 'update'])(`%s leaves the value on ${home}, and on no node that a write could miss`, async (call) => {
    const { open, openIn, holders } = growing();
    await (await open()).set(moved, 'old');
    await (await openIn('switch')).get(moved);
    const cache = await openIn(phase);
    await cache[call](moved, call === 'set' ? 'new' : () => 'new');
    const keepers = phase === 'switch' && call === 'set' ? ['a', 'b'] : [home];
    expect([await holders(moved), await cache.get(moved)]).toEqual([keepers, 'new']);
  });
});

describe('a copy from the old fleet', () => {
  it('keeps its expiry and its tags', async () => {
    const { open, openIn, clock, entry } = growing();
    const tag = await keyOn({ 'a,b': 'b' }, '~rw:t:');
    await (await open()).set(moved, 'old', { ttl: 1000, staleFor: 500, tags: tag });
    await clock.advance(600);
    await (await openIn('switch')).get(moved);
    expect(await entry(moved, 'b')).toMatchObject({ freshUntil: START + 1000, expiresAt: START + 1500 });
    const drained = await openIn('drain');
    expect(await drained.get(moved)).toBe('old');
    await drained.invalidateTags(tag);
    expect(await drained.get(moved)).toBeUndefined();
  });

  it('is what an update starts from', async () => {
    const { open, openIn } = growing();
    await (await open()).set(moved, 5);
    expect((await (await openIn('switch')).update(moved, (count) => count + 1)).value).toBe(6);
  });

  it("is deleted again once the old owner has taken a write's deferred delete", async () => {
    const { open, openIn, fail, heal, clock } = growing();
    await (await open()).set(moved, 'old');
    const [writer, reader] = [await openIn('switch'), await openIn('switch')];
    fail({ by: writer, node: 'a' });
    expect(await writer.delete(moved)).toEqual({ confirmed: false });
    expect(await reader.get(moved)).toBe('old');
    heal();
    await clock.advance(500);
    expect(await reader.get(moved)).toBeUndefined();
  });

  it('is not made for a miss on a node that is in both rings', async () => {
    const { open, node, trace } = growing();
    const key = await keyOn({ 'a,c': 'a' });
    await (await open({ replicas: 2 }, NEW)).set(key, 'old');
    await node('a').delete(key, 'always');
    const cache = await open({ replicas: 2, previous: NEW, phase: 'switch' }, 'memory://a,c');
    expect(await trace(() => cache.get(key))).toEqual([`get a ${key}`]);
  });

  it('is deleted when the old owner leaves without ever taking its deferred delete', async () => {
    const { open, move, fail, clock } = growing();
    const writer = await open({ announceFor: 0, switchFor: 100 });
    await writer.set('k', 'old');
    await clock.advance(1);
    await move(writer, 'memory://b');
    fail({ by: writer, node: 'a' });
    await writer.delete('k');
    const reader = await open({ previous: OLD, phase: 'switch' }, 'memory://b');
    await reader.get('k');
    expect(await writer.get('k')).toBe('old');
    await clock.advance('3s');
    expect(await writer.get('k')).toBeUndefined();
  });

  it('is deleted when a node that stays takes its deferred delete after the change has ended', async () => {
    const { open, move, fail, heal, clock, holders } = growing();
    const key = await keyOn({ 'a,c': 'c,a' });
    const writer = await open({ replicas: 2, announceFor: 0, switchFor: 100 }, NEW);
    await writer.set(key, 'old');
    await clock.advance(1);
    fail({ by: writer, node: 'a' });
    await writer.delete(key);
    await move(writer, 'memory://a,c');
    await (await open({ replicas: 2, previous: NEW, phase: 'switch' }, 'memory://a,c')).get(key);
    await clock.advance('3s');
    expect([writer.stats().phase, await holders(key)]).toEqual([undefined, ['a', 'c']]);
    heal();
    await clock.advance('2s');
    expect(await holders(key)).toEqual([]);
  });

  it('is deleted when the old owner takes its deferred delete during a rollback', async () => {
    const { open, move, openIn, fail, heal, clock, holders } = growing();
    const writer = await open({ announceFor: 0, switchFor: 100 });
    await writer.set(moved, 'old');
    await clock.advance(1);
    fail({ by: writer, node: 'a' });
    await writer.delete(moved);
    await move(writer, NEW);
    await (await openIn('switch')).get(moved);
    await clock.advance(200);
    await move(writer, OLD, { switchFor: 60_000 });
    expect(await holders(moved)).toEqual(['a', 'b']);
    heal();
    await clock.advance('2s');
    expect(await holders(moved)).toEqual([]);
  });

  it.each([
    ['a replica', { replicas: 2 }, 'a', NEW],
    ['the gutter', { gutter: 'memory://spare' }, 'spare', 'memory://a,b,c'],
  ])('is not suspected when %s returns that gave none', async (_, options, node, url) => {
    const { open, move, fail, heal, clock } = growing();
    const key = await keyOn({ 'a,b,c': 'b' });
    const cache = await open({ ...options, announceFor: 0, switchFor: 100 }, NEW);
    fail({ node });
    await cache.get(unmoved);
    await cache.set(key, 'current');
    await move(cache, url);
    await clock.advance('3s');
    heal();
    await clock.advance('3s');
    expect(await cache.get(key)).toBe('current');
  });

  it('does not count its update as waiting for a rival', async () => {
    const { open, openIn } = growing();
    const [before, keys] = [await open(), numbered(20)];
    await Promise.all(keys.map((key) => before.set(key, 1)));
    const cache = await openIn('switch', { maxWaiters: 1 });
    const updates = await Promise.all(keys.map((key) => cache.update(key, (count) => count + 1)));
    expect(updates.map(({ value }) => value)).toEqual(keys.map(() => 2));
  });

  it('that cannot be decoded is reported once by a caller who waits for the load', async () => {
    const { open, openIn, clock, errors } = growing();
    await (await open()).set(moved, 'old', { codec: { encode: String, decode: String } });
    watch((await openIn('switch')).getOrLoad(moved, heldLoader()));
    await clock.advance(10);
    const reported = errors.length;
    watch((await openIn('switch')).getOrLoad(moved, heldLoader()));
    await clock.advance(500);
    expect(errors.slice(reported)).toMatchObject([{ code: 'UNREADABLE_ENTRY' }]);
  });

  it('whose tag was invalidated is loaded once by all who ask', async () => {
    const { open, openIn, clock } = growing();
    const before = await open();
    await before.set(moved, 'old', { tags: 't' });
    await before.invalidateTags('t');
    const caches = [await openIn('switch'), await openIn('switch')];
    const load = heldLoader();
    const reads = [];
    for (const cache of [...caches, ...caches]) {
      reads.push(watch(cache.getOrLoad(moved, load, { tags: 't' })));
      await clock.advance(10);
    }
    expect(load).toHaveBeenCalledOnce();
    load.calls[0].resolve('new');
    await clock.advance(50);
    expect(reads).toEqual(Array(4).fill({ value: 'new' }));
  });

  it('gives way to the loader when the old owner is down', async () => {
    const { openIn, fail, holders } = growing();
    fail({ node: 'a' });
    expect(await (await openIn('switch')).getOrLoad(moved, () => 'row')).toBe('row');
    expect(await holders(moved)).toEqual(['b']);
  });
});

describe('a rollback', () => {
  it.each([
    ['that knows when it began', { since: START + 1000 }],
    ['that has only stamps', {}],
  ])('%s revives nothing, and keeps the keys that never moved', async (_, options) => {
    const { open, clock } = growing();
    const before = await open();
    await Promise.all([before.set(moved, 'outdated'), before.set(unmoved, 'kept')]);
    await (await open({}, NEW)).set(moved, 'current');
    await clock.advance(1000);
    const back = await open({ previous: NEW, phase: 'switch', ...options }, OLD);
    expect([await back.get(moved), await back.get(unmoved)]).toEqual(['current', 'kept']);
  });

  it('revives nothing after it has ended', async () => {
    const { open, move, clock } = growing();
    const cache = await open({ announceFor: 0, switchFor: 0 });
    await cache.set(moved, 'outdated');
    await move(cache, NEW);
    await clock.advance(1);
    await cache.delete(moved);
    await move(cache, OLD);
    await clock.advance(1);
    expect(cache.stats().phase).toBeUndefined();
    expect(await cache.get(moved)).toBeUndefined();
  });
});
