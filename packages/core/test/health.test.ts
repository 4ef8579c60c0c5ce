import { createCache } from 'ringway';
import { describe, expect, it } from 'vitest';
import { DeferredDeletes } from '../src/node/deferred-deletes.ts';
import { createRig, numbered, START, watch } from './rig.ts';

/** A cache on one node, and that node's changes of state with their times. */
async function watched(options = {}) {
  const rig = createRig();
  const cache = await rig.open(options);
  const states = [];
  cache.on('node', ({ state }) => states.push(`${rig.clock.now() - START} ${state}`));
  return { ...rig, cache, states };
}

describe('a node', () => {
  it.each(['UNREACHABLE', 'AUTH_FAILED', 'MISCONFIGURED'])('is down at once after %s, and skipped', async (code) => {
    const { cache, states, fail, errors, trace } = await watched();
    fail({}, code);
    expect(await cache.getOrLoad('k', () => 'row')).toBe('row');
    expect(states).toEqual(['0 down']);
    expect(await trace(() => Promise.all([cache.get('k'), cache.set('k', 1), cache.delete('k')]))).toEqual([]);
    expect(errors).toMatchObject([{ code, node: 'a' }]);
  });

  it.each(['REFUSED', 'OVERLOADED'])('stays up when a read is %s, and the loader serves', async (code) => {
    const { cache, states, fail, errors } = await watched();
    fail({ op: 'get' }, code);
    expect(await cache.getOrLoad('k', () => 'row')).toBe('row');
    expect([states, new Set(errors.map((error) => error.code))]).toEqual([[], new Set([code])]);
  });

  it('is suspect after the requests in flight fail together, and up as soon as it answers a probe', async () => {
    const { cache, states, fail, holdRequest } = await watched();
    fail({ op: 'get' }, 'CONNECTION_LOST');
    const probe = holdRequest({ op: 'delete', key: '~rw:probe' });
    await cache.getMany(numbered(10));
    expect(states).toEqual(['0 suspect']);
    await probe.release();
    expect(states).toEqual(['0 suspect', '0 up']);
  });

  it.each([
    [undefined, 250],
    ['40ms', 40],
  ])('that is frozen is down after a second timeout (%s)', async (timeout, timeoutMs) => {
    const { cache, states, fail, clock } = await watched({ timeout });
    fail({}, 'TIMEOUT');
    watch(cache.get('k'));
    await clock.advance('5s');
    expect(states).toEqual([`${timeoutMs} suspect`, `${2 * timeoutMs} down`]);
  });

  it.each([
    [undefined, 'UNREACHABLE', 20],
    [undefined, 'TIMEOUT', 20],
    ['1s', 'UNREACHABLE', 10],
  ])('is probed every probeInterval (%s) while it fails with %s', async (probeInterval, code, probes) => {
    const { cache, fail, clock, trace } = await watched({ probeInterval });
    fail({}, code);
    watch(cache.get('k'));
    await clock.advance(600);
    expect(await trace(() => clock.advance('10s'))).toEqual(Array(probes).fill('delete a ~rw:probe'));
  });

  it('that returns takes writes at once, and reads a probe interval and a timeout later', async () => {
    const { cache, states, fail, heal, clock } = await watched();
    fail({});
    await cache.get('k');
    heal();
    await clock.advance(500);
    expect(await cache.set('k', 1)).toEqual({ confirmed: true });
    await clock.advance(749);
    expect(await cache.get('k')).toBeUndefined();
    await clock.advance(1);
    expect(await cache.get('k')).toBe(1);
    expect(states).toEqual(['0 down', '500 recovering', '1250 up']);
  });

  it('that fails while it recovers starts over', async () => {
    const { cache, states, fail, heal, clock } = await watched();
    fail({});
    await cache.get('k');
    heal();
    await clock.advance(600);
    fail({}, 'CONNECTION_LOST');
    await cache.delete('k');
    await clock.advance('5s');
    expect(states).toEqual(['0 down', '500 recovering', '600 down']);
  });
});

describe.each([
  ['', {}],
  ['with tags and a filter, ', { tags: 't', clearable: true, filter: { capacity: 10 } }],
])('%sa frozen node costs one timeout to', (_, options) => {
  it.each([
    ['getOrLoad', (cache) => cache.getOrLoad('k', () => 1)],
    ['getOrLoadMany', (cache) => cache.getOrLoadMany(numbered(10), () => new Map())],
    ['getMany', (cache) => cache.getMany(numbered(2100))],
    ['set', (cache) => cache.set('k', 1)],
    ['touch', (cache) => cache.touch('k')],
    ['write', (cache) => cache.write('k', () => 1, { tags: 'u' })],
    ['update', (cache) => cache.update('k', () => 1).catch(({ code }) => code)],
  ])('%s, and nothing the next time', async (_, call) => {
    const { cache, fail, clock } = await watched(options);
    fail({}, 'TIMEOUT');
    const first = watch(call(cache));
    await clock.advance(250);
    const second = watch(call(cache));
    await clock.advance(0);
    expect([Object.keys(first), Object.keys(second)]).toEqual([['value'], ['value']]);
  });
});

describe('deferred deletes', () => {
  it('wait without repeats, and go before the node serves a read', async () => {
    const { cache, fail, heal, clock, trace } = await watched();
    await Promise.all(['deleted', 'replaced', 'kept'].map((key) => cache.set(key, 'old')));
    fail({});
    for (const write of [
      () => cache.delete('deleted'),
      () => cache.set('replaced', 1),
      () => cache.delete('deleted'),
    ]) {
      expect(await write()).toEqual({ confirmed: false });
    }
    await cache.getOrLoad('kept', () => 'loaded');
    expect(cache.stats().nodes[0]).toMatchObject({ state: 'down', deferred: 2, dropped: 0 });
    heal();
    expect(await trace(() => clock.advance('2s'))).toEqual(
      ['~rw:probe', 'deleted', 'replaced'].map((key) => `delete a ${key}`),
    );
    expect(await cache.getMany(['deleted', 'replaced', 'kept'])).toEqual(new Map([['kept', 'old']]));
  });

  it('reach the node before another process that also lost it reads there again', async () => {
    const { cache, open, fail, heal, clock } = await watched();
    const reader = await open();
    await cache.set('k', 'old');
    fail({});
    await reader.get('k');
    await clock.advance(499);
    await cache.delete('k');
    heal();
    for (let step = 0; step < 40; step++) {
      await clock.advance(50);
      expect(await reader.get('k')).toBeUndefined();
    }
    expect(reader.stats().nodes[0].state).toBe('up');
  });

  it('survive a replay that fails', async () => {
    const { cache, fail, heal, clock, holdRequest, holders } = await watched();
    await cache.set('k', 'old');
    fail({});
    await cache.delete('k');
    heal();
    const replay = holdRequest({ op: 'delete', key: 'k' });
    await clock.advance(500);
    await replay.timeOut();
    expect(cache.stats().nodes[0]).toMatchObject({ state: 'down', deferred: 1 });
    await clock.advance(500);
    expect(await holders('k')).toEqual([]);
  });

  it("that overflow make the node's older entries misses, and not its newer ones", async () => {
    const { cache, fail, heal, clock } = await watched({ maxDeferred: 2 });
    await Promise.all(numbered(4).map((key) => cache.set(key, 'old')));
    fail({});
    await cache.delete(numbered(3));
    expect(cache.stats().nodes[0]).toMatchObject({ deferred: 2, dropped: 1 });
    heal();
    await clock.advance('2s');
    expect((await cache.getMany(numbered(4))).size).toBe(0);
    await cache.getOrLoad('k2', () => 'new');
    expect(await cache.get('k2')).toBe('new');
  });

  it('keep a key that is deferred again while its replay is on its way', () => {
    const deferred = new DeferredDeletes({ maxDeferred: 10, clock: createRig().clock, onOwed() {} });
    deferred.add('k');
    const [replayed] = deferred.peek(1);
    deferred.add('k');
    deferred.settle(...replayed);
    expect(deferred.size).toBe(1);
    deferred.settle(...deferred.peek(1)[0]);
    expect(deferred.size).toBe(0);
  });

  it('are bounded in bytes as well as in number', async () => {
    const { cache, fail } = await watched({ maxDeferred: 100 });
    fail({});
    await cache.delete(numbered(50, 'x'.repeat(8000)));
    expect(cache.stats().nodes[0]).toMatchObject({ deferred: 4, dropped: 46 });
  });
});

it('rejects a strict read on a failed node, and not a true miss or a load', async () => {
  const { cache, fail } = await watched({ strict: true });
  expect(await cache.get('k')).toBeUndefined();
  fail({});
  await expect(cache.get('k')).rejects.toMatchObject({ code: 'UNREACHABLE', node: 'a' });
  await expect(cache.getMany(['k'])).rejects.toMatchObject({ code: 'UNREACHABLE' });
  expect(await cache.get('k', { strict: false })).toBeUndefined();
  expect(await cache.getOrLoad('k', () => 'row')).toBe('row');
});

it("falls back on the loader when a user's store throws an error of its own", async () => {
  const cause = new Error('broken');
  const broken = () => {
    throw cause;
  };
  const store = { get: broken, put: broken, delete: broken, touch: broken, increment: broken, close: async () => {} };
  const cache = await createCache('own://a', { stores: { own: () => store } });
  const errors = [];
  cache.on('error', (error) => errors.push(error));
  expect(await cache.getOrLoad('k', () => 'row')).toBe('row');
  await expect.poll(() => errors[0]).toMatchObject({ code: 'STORE_FAILED', node: 'a', cause });
  await cache.close();
});
