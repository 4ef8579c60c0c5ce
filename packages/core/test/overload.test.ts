import { describe, expect, it, vi } from 'vitest';
import { createRig, keyOn, numbered } from './rig.ts';

async function watched(options = {}, url = undefined) {
  const rig = createRig(url);
  const cache = await rig.open(options);
  const states = [];
  cache.on('node', ({ state }) => states.push(state));
  return { ...rig, cache, states };
}

describe('a store that has no room for a delete', () => {
  it('keeps its node, which serves every key but that one until the delete has gone through', async () => {
    const { cache, states, fail, heal, clock, holders } = await watched();
    await Promise.all([cache.set('k', 'old'), cache.set('other', 'kept')]);
    fail({ op: 'delete' }, 'OVERLOADED');
    expect(await cache.delete('k')).toEqual({ confirmed: false });
    for (const waitMs of [0, 5000]) {
      await clock.advance(waitMs);
      expect(await cache.getMany(['k', 'other'])).toEqual(new Map([['other', 'kept']]));
      expect(await cache.getOrLoad('k', () => 'new')).toBe('new');
    }
    heal();
    await clock.advance(100);
    expect([states, await holders('k')]).toEqual([[], []]);
    await cache.getOrLoad('k', () => 'new');
    expect(await cache.get('k')).toBe('new');
  });

  it('serves no entry of a tag whose invalidation waits', async () => {
    const { cache, states, fail } = await watched();
    await cache.set('k', 'old', { tags: 't' });
    fail({ op: 'delete' }, 'OVERLOADED');
    await cache.invalidateTags('t');
    expect([await cache.get('k'), await cache.getOrLoad('k', () => 'new', { tags: 't' })]).toEqual([undefined, 'new']);
    expect(states).toEqual([]);
  });

  it("does not make a load wait on the old value, when the key's replica has taken the delete", async () => {
    const { cache, fail } = await watched({ replicas: 2 }, 'memory://a,b');
    const key = await keyOn({ 'a,b': 'a,b' });
    await cache.set(key, 'old');
    fail({ op: 'delete', node: 'a' }, 'OVERLOADED');
    await cache.delete(key);
    expect(await cache.getOrLoad(key, () => 'new')).toBe('new');
  });

  it('lets the deletes that it can take pass those that it cannot', async () => {
    const { cache, fail, heal, clock } = await watched();
    fail({ op: 'delete' }, 'OVERLOADED');
    await cache.delete(numbered(1500));
    heal();
    for (const key of numbered(1000)) fail({ op: 'delete', key }, 'OVERLOADED');
    await clock.advance(200);
    expect(cache.stats().nodes[0]).toMatchObject({ state: 'up', deferred: 1000, dropped: 0 });
  });

  it('does not turn a suspect node into one that is down', async () => {
    const { cache, states, fail, heal, clock } = await watched();
    fail({ op: 'get' }, 'CONNECTION_LOST');
    fail({ op: 'delete' }, 'OVERLOADED');
    await cache.get('k');
    await clock.advance('2s');
    heal();
    await clock.advance(100);
    expect(states).toEqual(['suspect', 'up']);
  });

  it('still has its node marked down if that fails meanwhile, and the delete replayed', async () => {
    const { cache, states, fail, heal, clock, holders } = await watched();
    await cache.set('k', 'old');
    fail({ op: 'delete' }, 'OVERLOADED');
    await cache.delete('k');
    heal();
    fail({});
    await clock.advance(100);
    heal();
    await clock.advance('2s');
    expect([states, await holders('k')]).toEqual([['down', 'recovering', 'up'], []]);
  });
});

describe("a read that the process's own queue has refused is sent again", () => {
  it.each([
    ['of the key', 'page'],
    ['of a key that it depends on', 'row'],
  ])('%s', async (_, key) => {
    const { cache, fail, heal, requests } = await watched({ timeout: '20s' });
    const render = vi.fn(() => cache.getOrLoad('row', () => 1));
    await cache.getOrLoad('page', render);
    fail({ op: 'get', key }, 'OVERLOADED');
    const reads = [cache.getOrLoad('page', render), cache.getMany(['page'])];
    const before = requests({ op: 'get', key }).length;
    await expect.poll(() => requests({ op: 'get', key }).length).toBeGreaterThan(before + 3);
    heal();
    expect([await Promise.all(reads), render.mock.calls.length]).toEqual([[1, new Map([['page', 1]])], 1]);
  });
});

it('a mark is made by a process that takes longer than its lease', async () => {
  const { cache, holdRequest, holdReply, clock, settle } = await watched({ timeout: '1m' });
  const claim = holdReply({ op: 'put', key: '~rw:t:t' });
  const loading = cache.getOrLoad('k', () => 1, { tags: 't' });
  await settle();
  const fill = holdRequest({ op: 'put', key: '~rw:t:t' });
  await clock.advance('2s');
  await claim.release();
  const second = holdReply({ op: 'put', key: '~rw:t:t' });
  await fill.release();
  await clock.advance('2s');
  if (second.isCaught()) await second.release();
  expect([await loading, await cache.get('k', { tags: 't' })]).toEqual([1, 1]);
});
