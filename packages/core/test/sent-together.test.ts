import { describe, expect, it, vi } from 'vitest';
import { createRig, heldLoader, keyOn, watch } from './rig.ts';

describe('a mark that is read beside its entry', () => {
  it.each([
    ['is missing', (cache) => cache.invalidateTags('t')],
    ['is about to be replaced', (cache) => cache.set('other', 1)],
  ])('and %s does not unseat a load that began since', async (_, prepare) => {
    const { open, holdRequest, settle, clock } = createRig();
    const [cache, other] = [await open({ tags: ['t'] }), await open({ tags: ['t'] })];
    await prepare(other);
    const [slowRead, mine, theirs] = [holdRequest({ by: cache, key: 'k' }), vi.fn(), heldLoader()];
    const read = watch(cache.getOrLoad('k', mine));
    await settle();
    await other.invalidateTags('t');
    void other.getOrLoad('k', theirs);
    await slowRead.release();
    theirs.calls[0].resolve('theirs');
    await clock.advance(10);
    expect([read, mine.mock.calls]).toEqual([{ value: 'theirs' }, []]);
  });
});

it('the winner of a lease fills a replica on which the loser was first', async () => {
  const { open, holdRequest, settle, clock, entry } = createRig('memory://a,b');
  const [winner, loser] = [await open({ replicas: 2 }), await open({ replicas: 2 })];
  const key = await keyOn({ 'a,b': 'a,b' });
  const losing = holdRequest({ by: loser, node: 'a', op: 'put' });
  const read = watch(loser.getOrLoad(key, vi.fn()));
  await settle();
  const load = heldLoader();
  void winner.getOrLoad(key, load);
  await losing.release();
  load.calls[0].resolve('value');
  await clock.advance(10);
  expect(read).toEqual({ value: 'value' });
  expect((await entry(key, 'b'))?.nonce).toBe((await entry(key, 'a')).nonce);
});

it('the loser of a lease leaves nothing on a replica', async () => {
  const { open, holdRequest, settle, holders } = createRig('memory://a,b');
  const cache = await open({ replicas: 2 });
  const key = await keyOn({ 'a,b': 'a,b' });
  const claim = holdRequest({ node: 'a', op: 'put' });
  const read = cache.getOrLoad(key, vi.fn());
  await settle();
  await (await open({}, 'memory://a')).set(key, 'theirs');
  await claim.release();
  expect([await read, await holders(key)]).toEqual(['theirs', ['a']]);
});

it('a set of a stored key cannot land after a later delete', async () => {
  const { open, holdRequest } = createRig();
  const [cache, other] = [await open(), await open()];
  await cache.set('k', 'first');
  const put = holdRequest({ op: 'put' });
  const set = cache.set('k', 'second');
  await put.timeOut();
  expect(await set).toEqual({ confirmed: false });
  await other.delete('k');
  await put.release();
  expect(await other.get('k')).toBeUndefined();
});
