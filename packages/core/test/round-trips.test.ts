import { createHook } from 'node:async_hooks';
import { setImmediate } from 'node:timers/promises';
import { createCache, createMemoryStore } from 'ringway';
import { describe, expect, it, onTestFinished } from 'vitest';
import { ManualClock } from '../../testing/src/manual-clock.ts';
import { numbered, START } from './rig.ts';

/** Nodes on which every request takes a millisecond of a manual clock, so that a call's time is its round trips. */
function slowFleet(keepsTime = false) {
  const clock = new ManualClock(START);
  const nodes = new Map();
  const memory = ({ host }) => {
    if (!nodes.has(host)) nodes.set(host, createMemoryStore({}, { name: host, clock }));
    const slow =
      (op) =>
      (...args) =>
        new Promise((resolve) => clock.setTimer(1, () => resolve(nodes.get(host)[op](...args))));
    const ops = ['get', 'put', 'delete', 'touch', 'increment'].map((op) => [op, slow(op)]);
    const putInTime = (key, bytes, ttlMs) => slow('put')(key, bytes, ttlMs, 'always').then(Boolean);
    return { ...Object.fromEntries(ops), keepsTime: () => keepsTime, putInTime, close: async () => {} };
  };
  async function open(options = {}) {
    const cache = await createCache('memory://a,b,c', {
      clock,
      stores: { memory },
      closeTimeout: 0,
      coordinate: false,
      ...options,
    });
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
    ['that keeps time', {}, 1],
    ['that keeps time', { tags: ['t'] }, 2],
    ['that keeps time', { replicas: 2 }, 2],
    ['that keeps time', { chunkBytes: 4096 }, 2],
    ['that keeps none', {}, 2],
    ['that keeps none', { tags: ['t'] }, 2],
    ['that keeps none', { replicas: 2 }, 2],
  ])('on a node %s, with %o, takes %i, whoever wrote the key last', async (node, options, count) => {
    const { open, trips } = slowFleet(node === 'that keeps time');
    const [cache, other] = [await open(options), await open(options)];
    await trips(() => other.set('stored', 0));
    for (const key of ['stored', 'empty', 'stored']) {
      expect(await trips(() => cache.set(key, key))).toBe(count);
      await trips(async () => expect(await other.get(key)).toBe(key));
    }
  });

  it('puts no placeholder on a key that its process has stored, unless another has deleted it', async () => {
    const { open, trips } = slowFleet();
    const [cache, other] = [await open(), await open()];
    const requests = () => cache.stats().nodes.reduce((sum, node) => sum + node.requests, 0);
    async function set(value) {
      const before = requests();
      const cost = { trips: await trips(() => cache.set('k', value)), requests: requests() - before };
      await trips(async () => expect(await other.get('k')).toBe(value));
      return cost;
    }
    expect(await set('first')).toEqual({ trips: 2, requests: 3 });
    expect(await set('again')).toEqual({ trips: 2, requests: 2 });
    await trips(() => cache.delete('k'));
    expect(await set('after its own delete')).toEqual({ trips: 2, requests: 3 });
    await trips(() => other.delete('k'));
    expect(await set("after the other's")).toEqual({ trips: 3, requests: 4 });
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
