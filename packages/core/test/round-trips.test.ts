import { createHook } from 'node:async_hooks';
import { setImmediate } from 'node:timers/promises';
import { createCache, createMemoryStore } from 'ringway';
import { describe, expect, it, onTestFinished } from 'vitest';
import { ManualClock } from '../../testing/src/manual-clock.ts';
import { numbered, START } from './rig.ts';

/** Nodes on which every request takes a millisecond of a manual clock, so that a call's time is its round trips. */
function slowFleet(url = 'memory://a,b,c') {
  const clock = new ManualClock(START);
  const nodes = new Map();
  const memory = ({ host }) => {
    if (!nodes.has(host)) nodes.set(host, createMemoryStore({}, { name: host, clock }));
    const slow =
      (op) =>
      (...args) =>
        new Promise((resolve) => clock.setTimer(1, () => resolve(nodes.get(host)[op](...args))));
    const ops = ['get', 'put', 'delete', 'touch', 'increment'].map((op) => [op, slow(op)]);
    return { ...Object.fromEntries(ops), close: async () => {} };
  };
  async function open(options = {}) {
    const cache = await createCache(url, { clock, stores: { memory }, closeTimeout: 0, coordinate: false, ...options });
    onTestFinished(() => Promise.all([cache.close(), clock.advance(100)]));
    return cache;
  }
  async function trips(call) {
    const startedAt = clock.now();
    const ended = call().then(() => clock.now() - startedAt);
    await clock.advance(20);
    return ended;
  }
  return { open, trips };
}

const load = () => 'value';
const loadMany = (keys) => new Map(keys.map((key) => [key, 'value']));

describe('a hit', () => {
  it.each([
    ['nothing else', {}],
    ['tags that the call names', { tags: ['a', 'b', 'c'] }],
    ['tags for each key', { tags: (key) => [`row:${key}`] }],
    ['clearable', { clearable: true }],
  ])('takes one round trip with %s, in a batch too', async (_, options) => {
    const { open, trips } = slowFleet();
    const cache = await open(options);
    await trips(() => cache.getOrLoadMany(numbered(10), loadMany));
    expect(await trips(() => cache.getOrLoad('k0', load))).toBe(1);
    expect(await trips(() => cache.getOrLoadMany(numbered(10), loadMany))).toBe(1);
    expect(cache.stats().hits).toBe(11);
  });

  it('takes two with tags that the call does not name', async () => {
    const { open, trips } = slowFleet();
    const cache = await open();
    await trips(() => cache.set('k', 1, { tags: ['t'] }));
    expect(await trips(() => cache.get('k'))).toBe(2);
  });
});

describe('a set', () => {
  it.each([
    [{}, 2, 1, 3],
    [{ tags: ['t'] }, 2, 2, 4],
  ])(
    'with %o takes %i, %i after a read or write, and %i if that is outdated',
    async (options, unseen, seen, outdated) => {
      const { open, trips } = slowFleet();
      const [cache, other] = [await open(options), await open(options)];
      await trips(() => Promise.all(['unseen', 'read', 'batch'].map((key) => other.set(key, 0))));
      await trips(() => Promise.all([cache.get('read'), cache.getMany(['batch']), cache.getOrLoad('loaded', load)]));
      for (const key of ['unseen', 'empty']) expect(await trips(() => cache.set(key, 1))).toBe(unseen);
      for (const key of ['read', 'batch', 'loaded', 'unseen', 'unseen']) {
        expect(await trips(() => cache.set(key, 2))).toBe(seen);
      }
      await trips(() => cache.delete('read'));
      expect(await trips(() => cache.set('read', 3))).toBe(unseen);
      for (const interrupt of [() => other.set('read', 4), () => other.delete('read')]) {
        await trips(interrupt);
        expect(await trips(() => cache.set('read', 5))).toBe(outdated);
        await trips(async () => expect(await other.get('read')).toBe(5));
      }
    },
  );

  it('takes two again once the read is a thousand reads ago', async () => {
    const { open, trips } = slowFleet();
    const [cache, other] = [await open(), await open()];
    await trips(() => other.getOrLoadMany(numbered(1025), loadMany));
    await trips(() => cache.get('k0'));
    await trips(() => cache.getMany(numbered(1025).slice(1)));
    expect([await trips(() => cache.set('k1', 1)), await trips(() => cache.set('k0', 1))]).toEqual([1, 2]);
  });

  it('takes two again once 4 MiB have been read since', async () => {
    const { open, trips } = slowFleet();
    const [cache, other] = [await open(), await open({ compressAbove: Infinity })];
    await trips(() => Promise.all([other.set('k', 0), other.set('large', Buffer.alloc(2 ** 19))]));
    await trips(() => cache.get('k'));
    await trips(() => Promise.all(numbered(8).map(() => cache.get('large'))));
    expect(await trips(() => cache.set('k', 1))).toBe(2);
  });

  it('takes two with replicas', async () => {
    const { open, trips } = slowFleet();
    const cache = await open({ replicas: 2 });
    for (let sets = 0; sets < 2; sets++) expect(await trips(() => cache.set('k', sets))).toBe(2);
  });
});

describe('a cold fill', () => {
  it.each([
    [{}, 3],
    [{ tags: ['t', 'u'] }, 3],
    [{ replicas: 2 }, 4],
  ])('with %o takes %i', async (options, count) => {
    const { open, trips } = slowFleet();
    const cache = await open(options);
    await trips(() => cache.getOrLoad('first', load));
    expect(await trips(() => cache.getOrLoad('k', load))).toBe(count);
    expect(await trips(() => cache.getOrLoadMany(numbered(10), loadMany))).toBe(count);
  });
});

it('the first reload after invalidateTags takes five, and the next four', async () => {
  const { open, trips } = slowFleet();
  const cache = await open({ tags: ['t'] });
  await trips(() => cache.getOrLoadMany(numbered(2), loadMany));
  expect(await trips(() => cache.invalidateTags('t'))).toBe(1);
  expect([await trips(() => cache.getOrLoad('k0', load)), await trips(() => cache.getOrLoad('k1', load))]).toEqual([
    5, 4,
  ]);
  expect(cache.stats().loads).toBe(3);
});

it('a delete takes one, a touch two, and an update two', async () => {
  const { open, trips } = slowFleet();
  const cache = await open();
  await trips(() => cache.set('k', 1));
  const calls = [() => cache.touch('k'), () => cache.update('k', () => 2), () => cache.delete('k')];
  const counts = [];
  for (const call of calls) counts.push(await trips(call));
  expect(counts).toEqual([2, 2, 1]);
});

it('a cold fill makes at most 16 promises, with those of its loader and of the await', async () => {
  const cache = await createCache('memory://');
  onTestFinished(() => cache.close());
  let promises = 0;
  const hook = createHook({
    init(_, type) {
      if (type === 'PROMISE') promises++;
    },
  });
  // Whatever the test runner has queued must have run.
  await setImmediate();
  hook.enable();
  const value = await cache.getOrLoad('k', async () => 'value');
  hook.disable();
  expect([value, await cache.get('k')]).toEqual(['value', 'value']);
  expect(promises).toBeGreaterThan(5);
  expect(promises).toBeLessThanOrEqual(16);
});
