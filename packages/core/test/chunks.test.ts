import { describe, expect, it, vi } from 'vitest';
import { createRig, heldLoader, keyOn, numbered, watch } from './rig.ts';

const CHUNKED = { chunkBytes: 1024, compressAbove: Infinity };
const [OLD, NEW] = ['o', 'n'].map((letter) => letter.repeat(3000));

/** The keys of the chunks that have been written, in order. */
const written = ({ requests }) => [
  ...new Set(requests({ op: 'put' }).flatMap(({ key }) => (key.startsWith('~rw:x:') ? key : []))),
];
const left = async (rig) => (await Promise.all(written(rig).map(rig.holders))).flat().length;

const WRITES = {
  set: (cache, value) => cache.set('k', value),
  replace: (cache, value) => cache.replace('k', value),
  update: (cache, value) => cache.update('k', () => value),
  'a reload': (cache, value) => cache.getOrLoad('k', () => value, { tags: ['new'] }),
};

// Deployed fleets hold these bytes.
it('stores a manifest under codec 254, and the payload in numbered pieces', async () => {
  const rig = createRig();
  await (await rig.open(CHUNKED)).set('k', OLD, { codec: 'json' });
  const { bytes, payload } = await rig.entry('k');
  const id = payload.toString('hex', 0, 12);
  expect([bytes[4], bytes[5], payload.toString('hex', 12)]).toEqual([0, 254, 'ba0b0000000400000200']);
  expect(written(rig)).toEqual([0, 1, 2].map((index) => `~rw:x:{k}:${id}:${index}`));
  const pieces = await Promise.all(written(rig).map(async (key) => (await rig.node('a').get(key)).bytes));
  expect(pieces.map(({ length }) => length)).toEqual([1024, 1024, 954]);
  expect(Buffer.concat(pieces).toString()).toBe(`"${OLD}"`);
});

it("names the chunks with their key's own hash tag, if it has one", async () => {
  const rig = createRig();
  await (await rig.open(CHUNKED)).set('user:{7}:{photo}', OLD);
  expect(written(rig)[0]).toMatch(/^~rw:x:\{7\}:[\da-f]{24}:0$/);
});

it('leaves a small value whole', async () => {
  const rig = createRig();
  await (await rig.open(CHUNKED)).set('k', 'small');
  expect(written(rig)).toEqual([]);
});

describe.each(Object.entries(WRITES))('%s', (_, write) => {
  it('is read by a process without the option, and lets the old chunks go', async () => {
    const rig = createRig();
    const [cache, other] = [await rig.open(CHUNKED), await rig.open({ local: true })];
    await cache.set('k', OLD);
    await write(cache, NEW);
    expect([await other.get('k'), await other.get('k'), await other.getMany(['k'])]).toEqual([
      NEW,
      NEW,
      new Map([['k', NEW]]),
    ]);
    expect(other.stats().local.hits).toBe(2);
    await rig.clock.advance('31s');
    expect([await left(rig), await cache.get('k')]).toEqual([3, NEW]);
    await rig.clock.advance('5m');
    expect(await left(rig)).toBe(0);
  });

  it('leaves no old value if the node refuses the chunks', async () => {
    const rig = createRig();
    const cache = await rig.open(CHUNKED);
    await cache.set('k', 'old');
    rig.fail({ ttlMs: 330_000 }, 'REFUSED');
    const result = await write(cache, NEW);
    expect(result === NEW ? cache.stats().refusedFills : Number(!result.confirmed)).toBe(1);
    expect(await rig.holders('k')).toEqual([]);
  });
});

it('gives update the whole old value', async () => {
  const cache = await createRig().open(CHUNKED);
  await cache.set('k', OLD);
  expect(await cache.update('k', (old) => `${old}!`)).toEqual({ value: `${OLD}!`, confirmed: true });
});

it('compresses before it splits', async () => {
  const rig = createRig();
  const cache = await rig.open({ chunkBytes: 1024 });
  const value = numbered(10_000).join();
  await cache.set('k', value);
  expect(written(rig).length).toBeLessThan(value.length / 2048);
  expect(await cache.get('k')).toBe(value);
});

it.each([
  ['missing', (node, key) => node.delete(key, 'always')],
  ['cut short', (node, key) => node.put(key, Buffer.from('o'), 60_000, 'always')],
])('takes a chunk that is %s for a miss', async (_, damage) => {
  const rig = createRig();
  const cache = await rig.open(CHUNKED);
  await cache.set('k', OLD);
  await damage(rig.node('a'), written(rig)[1]);
  expect(await cache.get('k')).toBeUndefined();
  expect((await cache.inspect('k')).holders[0]).toMatchObject({ state: 'unreadable' });
  expect([await cache.getOrLoad('k', () => NEW), await cache.get('k')]).toEqual([NEW, NEW]);
  expect((await cache.inspect('k')).holders[0]).toMatchObject({ state: 'fresh', value: NEW, bytes: 3097 });
  expect(rig.errors).toEqual([]);
});

it('does not take a node that fails between the entry and its chunks for a miss, where that matters', async () => {
  const rig = createRig();
  const cache = await rig.open(CHUNKED);
  await cache.set('k', OLD);
  rig.fail({ op: 'get', key: written(rig)[0] }, 'OVERLOADED');
  await expect(cache.get('k', { strict: true })).rejects.toMatchObject({ code: 'UNAVAILABLE' });
  const change = vi.fn();
  await expect(cache.update('k', change)).rejects.toMatchObject({ code: 'UNAVAILABLE' });
  expect(change).not.toHaveBeenCalled();
});

it('lets a delete beat a load whose chunks are on their way', async () => {
  const rig = createRig();
  const [cache, other, load] = [await rig.open(CHUNKED), await rig.open(), heldLoader()];
  const read = cache.getOrLoad('k', load);
  await rig.settle();
  const chunk = rig.holdRequest({ op: 'put' });
  load.calls[0].resolve(OLD);
  await rig.settle();
  await other.delete('k');
  await chunk.release();
  expect([await read, await other.get('k')]).toEqual([OLD, undefined]);
  await rig.clock.advance('31s');
  expect(await left(rig)).toBe(0);
});

it('keeps its lease, and a set its place, while chunks take long', async () => {
  const rig = createRig();
  const [cache, other] = [await rig.open(CHUNKED), await rig.open()];
  for (const [key, write] of [
    ['loaded', () => cache.getOrLoad('loaded', () => NEW)],
    ['set', () => cache.set('set', NEW)],
  ]) {
    const chunk = rig.holdReply({ op: 'put', ttlMs: 330_000 });
    const writing = write();
    await rig.clock.advance('20s');
    await chunk.release();
    await writing;
    expect(await other.get(key)).toBe(NEW);
  }
});

it('gives a read that has found the old entry the old value whole', async () => {
  const rig = createRig();
  const [cache, reader] = [await rig.open(CHUNKED), await rig.open()];
  await cache.set('k', OLD);
  const found = rig.holdReply({ by: reader, key: 'k' });
  const read = reader.get('k');
  await cache.set('k', NEW);
  await found.release();
  expect(await read).toBe(OLD);
});

it('reads the chunks once for callers who come together', async () => {
  const rig = createRig();
  const cache = await rig.open(CHUNKED);
  await cache.set('k', OLD);
  const requests = await rig.trace(() => Promise.all(numbered(10).map(() => cache.get('k'))));
  expect(requests).toHaveLength(13);
});

it('makes the chunks last as long as a touch says, and serves them as stale', async () => {
  const rig = createRig();
  const cache = await rig.open({ ...CHUNKED, staleIfError: '10m' });
  await cache.set('k', OLD);
  expect(await cache.touch('k', { ttl: '1h' })).toEqual({ touched: true, confirmed: true });
  await rig.clock.advance('59m');
  expect(await cache.get('k')).toBe(OLD);
  await rig.clock.advance('10m');
  expect(await cache.getOrLoad('k', () => Promise.reject(new Error('down')))).toBe(OLD);
});

it("keeps the chunks on each of the key's own replicas", async () => {
  const rig = createRig('memory://a,b,c');
  const cache = await rig.open({ ...CHUNKED, replicas: 2 });
  const key = await keyOn({ 'a,b,c': 'a,b' });
  await cache.getOrLoad(key, () => OLD);
  expect(await Promise.all(written(rig).map(rig.holders))).toEqual(Array(3).fill(['a', 'b']));
  rig.fail({ node: 'a' });
  expect(await cache.get(key)).toBe(OLD);
});

it.each([
  ['a read', (cache) => cache.get('k')],
  ['an update', (cache) => cache.update('k', (old) => old)],
])('moves the chunks with %s during a change of the fleet', async (_, move) => {
  const rig = createRig();
  await (await rig.open(CHUNKED)).set('k', OLD);
  await move(await rig.open({ ...CHUNKED, previous: 'memory://a', phase: 'switch' }, 'memory://b'));
  expect(await (await rig.open({}, 'memory://b')).get('k')).toBe(OLD);
});

it('lets a tracked page depend on a value in chunks, and audits it', async () => {
  const rig = createRig();
  const cache = await rig.open({ ...CHUNKED, trackReads: true });
  const render = vi.fn(async () => (await cache.getOrLoad('row', () => OLD)).length);
  for (let reads = 0; reads < 2; reads++) await cache.getOrLoad('page', render);
  await cache.getOrLoad('row', () => NEW, { audit: 1 });
  await rig.clock.advance('1s');
  expect([render.mock.calls.length, cache.stats().mismatches]).toEqual([1, 1]);
  await cache.delete('row');
  expect(await cache.get('page')).toBeUndefined();
});

it('names chunkBytes when a value is too large without it, and its own limit with it', async () => {
  const cache = await createRig().open({ compressAbove: Infinity });
  await expect(cache.set('k', Buffer.alloc(2 ** 20))).rejects.toThrow(/Set chunkBytes/);
  await expect(cache.set('k', Buffer.alloc(2 ** 26), { chunkBytes: 2 ** 19 })).rejects.toThrow(/67108864/);
});

it('takes a manifest that asks for too much for a miss', async () => {
  const rig = createRig();
  const cache = await rig.open(CHUNKED);
  await cache.set('k', OLD);
  const { bytes } = await rig.entry('k');
  bytes.writeUInt32LE(0xffff_ffff, 72 + 12);
  await rig.node('a').put('k', bytes, 60_000, 'always');
  expect(await rig.trace(async () => expect(await cache.get('k')).toBeUndefined())).toEqual(['get a k']);
});

it('a set that tries again does not list chunks that a rival has retired', async () => {
  const rig = createRig('memory://a,b');
  const options = { ...CHUNKED, replicas: 2, ttl: '1h' };
  const [cache, rival] = [await rig.open(options), await rig.open(options)];
  const key = await keyOn({ 'a,b': 'a,b' });
  await rival.set(key, 'first');
  // The first put on b is the placeholder's, and the second the entry's.
  const placeholder = rig.holdRequest({ by: cache, node: 'b', op: 'put', key });
  const entry = rig.holdRequest({ by: cache, node: 'b', op: 'put', key });
  const set = watch(cache.set(key, NEW));
  await placeholder.release();
  await rival.set(key, OLD);
  await entry.release();
  expect([set, await rival.get(key)]).toEqual([{ value: { confirmed: true } }, NEW]);
  await rig.clock.advance('31s');
  expect(await rival.get(key)).toBe(NEW);
});

it('a set keeps its value if the phase moves on while its chunks are written', async () => {
  const rig = createRig('memory://a');
  const cache = await rig.open({ ...CHUNKED, announceFor: 100, switchFor: 10_000 });
  watch(rig.move(cache, 'memory://b'));
  await rig.clock.advance(90);
  const chunk = rig.holdReply({ op: 'put', ttlMs: 330_000 });
  const set = watch(cache.set('k', NEW));
  await rig.clock.advance(20);
  await chunk.release();
  expect(set).toEqual({ value: { confirmed: true } });
  expect(await cache.get('k')).toBe(NEW);
});

it.each([
  ['whole', {}],
  ['in chunks', CHUNKED],
])('a replace in announce is read by a process in switch: %s', async (_, options) => {
  const rig = createRig('memory://b');
  const behind = await rig.open({ ...options, previous: 'memory://a', phase: 'announce' });
  const ahead = await rig.open({ ...options, previous: 'memory://a', phase: 'switch' });
  await ahead.set('k', OLD);
  expect(await behind.replace('k', NEW)).toEqual({ replaced: true, confirmed: true });
  expect(await ahead.get('k')).toBe(NEW);
});

it('a get goes on to the replica if the owner fails between the entry and its chunks', async () => {
  const rig = createRig('memory://a,b');
  const cache = await rig.open({ ...CHUNKED, replicas: 2 });
  const key = await keyOn({ 'a,b': 'a,b' });
  await cache.set(key, OLD);
  rig.fail({ node: 'a', op: 'get', key: written(rig)[0] });
  expect(await cache.get(key)).toBe(OLD);
});

it('an update in switch does not start from nothing if a chunk cannot be copied', async () => {
  const rig = createRig();
  await (await rig.open(CHUNKED)).set('k', OLD);
  const cache = await rig.open({ ...CHUNKED, previous: 'memory://a', phase: 'switch' }, 'memory://b');
  rig.fail({ node: 'b', op: 'put', key: written(rig)[0] }, 'OVERLOADED');
  const change = vi.fn();
  await expect(cache.update('k', change)).rejects.toMatchObject({ code: 'UNAVAILABLE' });
  expect(change).not.toHaveBeenCalled();
});

it('two touches leave the chunks alive for as long as the entry', async () => {
  const rig = createRig();
  const [one, other] = [await rig.open(CHUNKED), await rig.open(CHUNKED)];
  await one.set('k', OLD);
  const short = rig.holdReply({ by: one, op: 'put', key: 'k' });
  watch(one.touch('k', { ttl: '1m' }));
  await rig.settle();
  expect(await other.touch('k', { ttl: '1h' })).toEqual({ touched: true, confirmed: true });
  await short.release();
  await rig.clock.advance('2m');
  expect([(await rig.holders('k')).length, await other.get('k')]).toEqual([1, OLD]);
});
