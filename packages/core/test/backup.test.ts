import { describe, expect, it, vi } from 'vitest';
import { createRig, heldLoader, keyOn, watch } from './rig.ts';

describe('with two replicas', async () => {
  const url = 'memory://a,b,c?replicas=2';
  const key = await keyOn({ 'a,b,c': 'a,b' });

  it('loads and sets go to both, a delete empties both, and an update leaves only the owner', async () => {
    const { open, holders } = createRig(url);
    const cache = await open();
    const after = (write) => write.then(() => holders(key));
    expect(await after(cache.getOrLoad(key, () => 1))).toEqual(['a', 'b']);
    expect(await after(cache.delete(key))).toEqual([]);
    expect(await after(cache.set(key, 2))).toEqual(['a', 'b']);
    expect(await after(cache.update(key, () => 3))).toEqual(['a']);
  });

  it('a read fails over after one timeout, tags included, without a load', async () => {
    const { open, fail, clock } = createRig(url);
    const cache = await open({ tags: await keyOn({ 'a,b,c': 'a,c' }, '~rw:t:') });
    await cache.getOrLoad(key, () => 'first');
    fail({ node: 'a' }, 'TIMEOUT');
    const read = watch(cache.getOrLoad(key, () => 'second'));
    await clock.advance(250);
    expect(read).toEqual({ value: 'first' });
  });

  it('the second elects one loader while the first is down', async () => {
    const { open, fail, clock, holders } = createRig(url);
    const caches = [await open(), await open()];
    fail({ node: 'a' });
    const load = vi.fn(() => 'row');
    const reads = Promise.all(caches.map((cache) => cache.getOrLoad(key, load)));
    await clock.advance(50);
    expect(await reads).toEqual(['row', 'row']);
    expect(load).toHaveBeenCalledOnce();
    expect(await holders(key)).toEqual(['b']);
  });

  it('a third node never stands in for them', async () => {
    const { open, fail, requests } = createRig(url);
    fail({ node: 'a' });
    fail({ node: 'b' });
    expect(await (await open()).getOrLoad(key, () => 'row')).toBe('row');
    expect(requests({ node: 'c' })).toEqual([]);
  });

  it('a write with one down is unconfirmed, and that one does not serve the old value later', async () => {
    const { open, fail, heal, clock } = createRig(url);
    const cache = await open();
    await cache.set(key, 'old');
    fail({ node: 'a' });
    expect([await cache.set(key, 'new'), await cache.get(key)]).toEqual([{ confirmed: false }, 'new']);
    heal();
    await clock.advance('2s');
    expect(await cache.get(key)).not.toBe('old');
  });

  it('a delete that reaches only the second still cancels the fill there', async () => {
    const { open, fail, settle } = createRig(url);
    const [loader, writer] = [await open(), await open()];
    const load = heldLoader();
    const read = loader.getOrLoad(key, load);
    await settle();
    fail({ by: writer, node: 'a' });
    await writer.delete(key);
    load.calls[0].resolve('old');
    await read;
    expect(await writer.get(key)).toBeUndefined();
  });

  it('they do not settle on different values when two processes disagree about the first', async () => {
    const { open, fail, settle, clock, holders } = createRig(url);
    const [one, two] = [await open({ leaseTtl: '1h' }), await open()];
    const load = heldLoader();
    const read = one.getOrLoad(key, load);
    await settle();
    fail({ by: two, node: 'a' });
    await two.set(key, 'theirs');
    load.calls[0].resolve('mine');
    await read;
    await clock.advance(0);
    expect(await holders(key)).toEqual(['a']);
  });

  it('a set is not lost when an update empties the second', async () => {
    const { open, holdRequest, holdReply, settle } = createRig(url);
    const [setter, updater] = [await open(), await open()];
    await setter.set(key, 'old');
    const emptying = holdRequest({ by: updater, op: 'delete', node: 'b' });
    watch(updater.update(key, () => 'updated'));
    await settle();
    const grip = holdReply({ by: setter, op: 'get', node: 'b' });
    const set = setter.set(key, 'set');
    await emptying.release();
    await grip.release();
    expect([await set, await setter.get(key)]).toEqual([{ confirmed: true }, 'set']);
  });

  it('an update does not fail over', async () => {
    const { open, fail } = createRig(url);
    const cache = await open();
    fail({ node: 'a' });
    await expect(cache.update(key, () => 1)).rejects.toMatchObject({ node: 'a' });
  });
});

describe('the gutter', () => {
  const gutter = 'memory://spare';

  it('holds nothing while the node is up, but takes every invalidation', async () => {
    const { open, holders, trace } = createRig();
    const cache = await open({ gutter });
    await cache.getOrLoad('k', () => 1);
    expect(await holders('k')).toEqual(['a']);
    for (const write of [() => cache.set('k', 2), () => cache.update('k', () => 3), () => cache.delete('k')]) {
      expect(await trace(write)).toContain('delete spare k');
    }
  });

  it.each([
    [undefined, 10_000],
    ['2s', 2000],
  ])('stands in for gutterTtl (%s), whatever the stale window', async (gutterTtl, capMs) => {
    const { open, fail, clock } = createRig();
    const cache = await open({ gutter, gutterTtl, staleFor: Infinity });
    fail({ node: 'a' });
    await cache.getOrLoad('k', () => 'first');
    await clock.advance(capMs - 1);
    expect(await cache.getOrLoad('k', () => 'second')).toBe('first');
    await clock.advance(1);
    expect(await cache.getOrLoad('k', () => 'second')).toBe('second');
  });

  it('does not serve its copy from one outage in the next, after a write between', async () => {
    const { open, fail, heal, clock } = createRig();
    const cache = await open({ gutter });
    fail({ node: 'a' });
    await cache.getOrLoad('k', () => 'first');
    heal();
    await clock.advance('2s');
    expect(await cache.set('k', 'second')).toEqual({ confirmed: true });
    fail({ node: 'a' });
    expect(await cache.getOrLoad('k', () => 'second')).toBe('second');
  });

  it('cannot vouch for a miss to a strict read', async () => {
    const { open, fail } = createRig();
    const cache = await open({ gutter, strict: true });
    fail({ node: 'a' });
    await expect(cache.get('k')).rejects.toMatchObject({ node: 'a' });
    await cache.set('k', 1);
    expect(await cache.get('k')).toBe(1);
  });
});
