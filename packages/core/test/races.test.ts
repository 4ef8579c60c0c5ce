import { describe, expect, it } from 'vitest';
import { createRig, heldLoader, keyOn, watch } from './rig.ts';

it('an invalidation that comes between the lease and the fill cancels the fill', async () => {
  const { open, settle, holders } = createRig();
  const [loader, writer] = [await open(), await open()];
  const load = heldLoader();
  const read = loader.getOrLoad('k', load);
  await settle();
  expect(await writer.delete('k')).toEqual({ confirmed: true });
  load.calls[0].resolve('old');
  expect(await read).toBe('old');
  expect(await holders('k')).toEqual([]);
});

it('a set that comes between the lease and the fill wins', async () => {
  const { open, settle } = createRig();
  const [loader, writer] = [await open(), await open()];
  const load = heldLoader();
  const read = loader.getOrLoad('k', load);
  await settle();
  await writer.set('k', 'new');
  load.calls[0].resolve('old');
  await read;
  expect(await loader.get('k')).toBe('new');
});

it('a renewal does not bring back a lease that a delete has removed', async () => {
  const { open, settle, clock, holders } = createRig();
  const cache = await open();
  watch(cache.getOrLoad('k', heldLoader()));
  await settle();
  await cache.delete('k');
  await clock.advance('2s');
  expect(await holders('k')).toEqual([]);
});

it('a late caller that sees no lease loads anew', async () => {
  const { open, settle } = createRig();
  const [reader, writer] = [await open(), await open()];
  const load = heldLoader();
  const first = reader.getOrLoad('k', load);
  await settle();
  await writer.delete('k');
  const late = watch(reader.getOrLoad('k', () => 'new'));
  await settle();
  load.calls[0].resolve('old');
  expect(await first).toBe('old');
  await settle();
  expect(late).toEqual({ value: 'new' });
  expect(await reader.get('k')).toBe('new');
});

it('a late caller that sees the lease joins the load without polling', async () => {
  const { open, settle } = createRig();
  const cache = await open();
  const load = heldLoader();
  watch(cache.getOrLoad('k', load));
  await settle();
  const late = watch(cache.getOrLoad('k', load));
  await settle();
  load.calls[0].resolve('row');
  await settle();
  expect(late).toEqual({ value: 'row' });
  expect(load).toHaveBeenCalledOnce();
});

it('a late caller does not join a load whose tag has been invalidated', async () => {
  const { open, settle } = createRig();
  const [reader, writer] = [await open({ tags: 't' }), await open()];
  const load = heldLoader();
  watch(reader.getOrLoad('k', load));
  await settle();
  await writer.invalidateTags('t');
  const late = watch(reader.getOrLoad('k', () => 'new'));
  await settle();
  load.calls[0].resolve('old');
  await settle();
  expect(late).toEqual({ value: 'new' });
  expect(await reader.get('k')).toBe('new');
});

it('a late caller does not join a refresh whose tag has been invalidated, though the old value had no tag', async () => {
  const { open, clock } = createRig();
  const cache = await open();
  await cache.set('k', 'untagged', { ttl: 1, staleIfError: '1h' });
  await clock.advance(1);
  const load = heldLoader();
  watch(cache.getOrLoad('k', load, { tags: 't' }));
  await clock.advance(0);
  await cache.invalidateTags('t');
  const late = watch(cache.getOrLoad('k', () => 'new', { tags: 't' }));
  await clock.advance(0);
  load.calls[0].resolve('old');
  await clock.advance(0);
  expect(late).toEqual({ value: 'new' });
});

it('a fill waits for a renewal that is on its way', async () => {
  const { open, clock, holdReply, trace } = createRig();
  const cache = await open();
  const load = heldLoader();
  watch(cache.getOrLoad('k', load));
  await clock.advance(999);
  const renewal = holdReply({ op: 'put' });
  await clock.advance(1);
  expect(await trace(() => load.calls[0].resolve('row'))).toEqual([]);
  await renewal.release();
  expect(await cache.get('k')).toBe('row');
});

it('a read of a mark that is already on its way is not shared with a later caller', async () => {
  const { open, settle, holdReply } = createRig();
  const [reader, writer] = [await open(), await open()];
  await writer.set('k', 'old', { tags: 't' });
  const reply = holdReply({ by: reader, key: '~rw:t:t' });
  const early = reader.get('k');
  await settle();
  await writer.invalidateTags('t');
  const late = reader.get('k');
  await reply.release();
  expect([await early, await late]).toEqual(['old', undefined]);
});

it.each([
  ['an empty key', undefined],
  ['a value', 'older'],
])('a set that timed out cannot land after a later delete, over %s', async (_, before) => {
  const { open, holdRequest, holdReply, fail, settle, holders } = createRig();
  const [writer, other] = [await open(), await open()];
  if (before) await other.set('k', before);
  const grip = holdReply({ by: writer, op: 'put' });
  const put = holdRequest({ by: writer, op: 'put' });
  const set = writer.set('k', 'old');
  await grip.release();
  fail({ by: writer });
  await put.timeOut();
  expect(await set).toEqual({ confirmed: false });
  await other.delete('k');
  await put.release();
  await settle();
  expect(await holders('k')).toEqual([]);
});

it('a read that a write has overtaken is not admitted to the local tier', async () => {
  const { open, holdReply, settle } = createRig();
  const cache = await open({ local: true });
  await cache.set('k', 'old');
  const reply = holdReply({ op: 'get' });
  const read = cache.get('k');
  await settle();
  await cache.delete('k');
  await reply.release();
  expect(await read).toBe('old');
  expect(await cache.get('k')).toBeUndefined();
});

it('a write during a change of the fleet reaches the old ring first, so that no reader copies the old value', async () => {
  const { open, holdRequest, settle, holders } = createRig();
  const key = await keyOn({ 'a,b': 'b' });
  await (await open()).set(key, 'old');
  const moving = { previous: 'memory://a', phase: 'switch' };
  const [reader, writer] = [await open(moving, 'memory://a,b'), await open(moving, 'memory://a,b')];
  const deleteOld = holdRequest({ by: writer, node: 'a', op: 'delete' });
  const deleted = writer.delete(key);
  await settle();
  expect(await reader.get(key)).toBe('old');
  expect(await holders(key)).toEqual(['a', 'b']);
  await deleteOld.release();
  expect(await deleted).toEqual({ confirmed: true });
  expect(await reader.get(key)).toBeUndefined();
});

it('what is copied to a new owner is read after the lease is taken', async () => {
  const { open, holdReply, settle, holders } = createRig();
  const key = await keyOn({ 'a,b': 'b' });
  await (await open()).set(key, 'old');
  const moving = { previous: 'memory://a', phase: 'switch' };
  const [reader, writer] = [await open(moving, 'memory://a,b'), await open(moving, 'memory://a,b')];
  const peek = holdReply({ by: reader, node: 'a', op: 'get' });
  watch(reader.get(key));
  await settle();
  await writer.delete(key);
  await peek.release();
  expect(await holders(key)).toEqual([]);
});

it('a write that a change of the fleet overtakes also reaches the node that gained the key', async () => {
  const { open, move, holdRequest, clock } = createRig();
  const key = await keyOn({ 'a,b': 'b' });
  const cache = await open();
  await cache.set(key, 'old');
  const deleteOld = holdRequest({ op: 'delete' });
  const deleted = cache.delete(key);
  await clock.advance(1);
  await move(cache, 'memory://a,b', { announceFor: 0 });
  // The read copies the value to its new node, once it has waited one timeout for the delete.
  const read = cache.get(key);
  await clock.advance(1000);
  expect(await read).toBe('old');
  await deleteOld.release();
  expect(await deleted).toEqual({ confirmed: true });
  expect(await cache.get(key)).toBeUndefined();
});

describe('with no node answering', () => {
  async function loadingWithoutNodes(options = {}) {
    const rig = createRig();
    const cache = await rig.open(options);
    rig.fail({});
    const load = heldLoader();
    const first = watch(cache.getOrLoad('k', load));
    await rig.settle();
    const late = [1, 2, 3].map(() => watch(cache.getOrLoad('k', load)));
    await rig.settle();
    return { ...rig, cache, load, first, late };
  }

  it('late callers share the next load, which starts when the running one ends', async () => {
    const { load, first, late, settle } = await loadingWithoutNodes();
    expect(load).toHaveBeenCalledOnce();
    load.calls[0].resolve('old');
    await settle();
    load.calls[1].resolve('new');
    await settle();
    expect([first, ...late].map(({ value }) => value)).toEqual(['old', 'new', 'new', 'new']);
    expect(load).toHaveBeenCalledTimes(2);
  });

  it('late callers wait for the running load past leaseTtl, until its loadTimeout', async () => {
    const { load, clock } = await loadingWithoutNodes();
    await clock.advance(29_999);
    expect(load).toHaveBeenCalledOnce();
    await clock.advance(1);
    expect(load).toHaveBeenCalledTimes(2);
  });

  it.each([
    ['key', (cache) => cache.delete('k')],
    ['tag', (cache) => cache.invalidateTags('t')],
  ])('late callers stop waiting for a load whose %s has been invalidated', async (_, invalidate) => {
    const { cache, load, settle } = await loadingWithoutNodes({ tags: 't' });
    await invalidate(cache);
    await settle();
    expect(load).toHaveBeenCalledTimes(2);
  });

  it('a load stores nothing, even if the node returns before it ends', async () => {
    const { load, heal, clock, requests, cache } = await loadingWithoutNodes();
    heal();
    await clock.advance(1500);
    expect(cache.stats().nodes[0].state).toBe('up');
    load.calls[0].resolve('old');
    await clock.advance(0);
    // The late callers' own load has the only write: its lease.
    expect(requests({ op: 'put' })).toHaveLength(1);
    expect(await cache.get('k')).toBeUndefined();
    load.calls[1].resolve('new');
    await clock.advance(0);
    expect(await cache.get('k')).toBe('new');
  });
});
