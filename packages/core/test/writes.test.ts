import { describe, expect, it, vi } from 'vitest';
import { createRig, heldLoader, numbered, watch } from './rig.ts';

describe('set', () => {
  it('leaves readers no gap while it replaces a value', async () => {
    const { open, holdReply, holdRequest } = createRig();
    const [cache, reader] = [await open(), await open()];
    await reader.set('k', 'old');
    const [grip, put] = [holdReply({ op: 'put' }), holdRequest({ op: 'put' })];
    const set = cache.set('k', 'new');
    await grip.release();
    expect(await reader.get('k')).toBe('old');
    await put.release();
    expect([await set, await cache.get('k')]).toEqual([{ confirmed: true }, 'new']);
  });

  it.each([
    ['set', 'mine', (other) => other.set('k', 'theirs')],
    ['delete', undefined, (other) => other.delete('k')],
  ])("that another process's %s interrupts ends with %s", async (_, expected, interrupt) => {
    const { open, holdReply, settle } = createRig();
    const [cache, other] = [await open(), await open()];
    await other.set('k', 'old');
    const read = holdReply({ by: cache, op: 'get' });
    const set = cache.set('k', 'mine');
    await settle();
    await interrupt(other);
    await read.release();
    expect([await set, await other.get('k')]).toEqual([{ confirmed: true }, expected]);
  });

  it('is not lost when a failed load gives up the lease that the set had found', async () => {
    const { open, holdReply, settle } = createRig();
    const [loader, writer] = [await open(), await open()];
    const load = heldLoader();
    watch(loader.getOrLoad('k', load));
    await settle();
    const read = holdReply({ by: writer, op: 'get' });
    const set = writer.set('k', 'mine');
    await settle();
    load.calls[0].reject('no');
    await read.release();
    expect([await set, await writer.get('k')]).toEqual([{ confirmed: true }, 'mine']);
  });

  it('is not lost when the old value expires between its read and its write', async () => {
    const { open, holdReply, clock } = createRig();
    const cache = await open();
    await (await open()).set('k', 'old', { ttl: 10 });
    const read = holdReply({ op: 'get' });
    const set = cache.set('k', 'new');
    await clock.advance(10);
    await read.release();
    expect([await set, await cache.get('k')]).toEqual([{ confirmed: true }, 'new']);
  });

  it('refuses undefined', async () => {
    await expect((await createRig().open()).set('k', undefined)).rejects.toMatchObject({ code: 'INVALID_VALUE' });
  });
});

describe("one process's writes of a key", () => {
  it('take effect in the order of the calls', async () => {
    const cache = await createRig().open();
    await Promise.all([cache.set('gone', 1, { tags: 't' }), cache.delete('gone')]);
    await Promise.all([cache.set('kept', 1, { tags: 'u' }), cache.delete('kept'), cache.set('kept', 2)]);
    expect(await cache.getMany(['gone', 'kept'])).toEqual(new Map([['kept', 2]]));
  });

  it('cost two writes, however many come at once', async () => {
    const { open, requests } = createRig();
    const cache = await open();
    const sets = await Promise.all(numbered(100).map((value) => cache.set('k', value)));
    expect(sets).toEqual(Array(100).fill({ confirmed: true }));
    // The first write claims the empty key, and each puts its value.
    expect(requests({ op: 'put' })).toHaveLength(3);
    expect(await cache.get('k')).toBe('k99');
  });
});

it.each([
  ['a string', () => 'ab', ['ab']],
  ['an array with repeats', () => ['a', 'b', 'a'], ['a', 'b']],
  ['an iterator', () => new Set(['a', 'b']).values(), ['a', 'b']],
  ['nothing', () => [], []],
])('delete takes %s', async (_, keys, deleted) => {
  const { open, requests } = createRig();
  expect(await (await open()).delete(keys())).toEqual({ confirmed: true });
  expect(requests({ op: 'delete' }).map(({ key }) => key)).toEqual(deleted);
});

describe('write', () => {
  it('invalidates its keys and tags after the change, and not before', async () => {
    const { open, settle } = createRig();
    const cache = await open();
    await Promise.all([cache.set('a', 1), cache.set('b', 2), cache.set('list', 3, { tags: 't' })]);
    const change = heldLoader();
    const written = watch(cache.write(['a', 'b'], change, { tags: 't' }));
    await settle();
    expect((await cache.getMany(['a', 'b', 'list'])).size).toBe(3);
    change.calls[0].resolve('committed');
    await settle();
    expect(written).toEqual({ value: { result: 'committed', confirmed: true } });
    expect((await cache.getMany(['a', 'b', 'list'])).size).toBe(0);
  });

  it('invalidates before it rejects, when the change throws', async () => {
    const { open, holdRequest, settle } = createRig();
    const cache = await open();
    await cache.set('k', 1);
    const deletion = holdRequest({ op: 'delete' });
    const written = watch(cache.write('k', () => Promise.reject('no')));
    await settle();
    expect(written).toEqual({ pending: true });
    await deletion.release();
    expect([written, await cache.get('k')]).toEqual([{ error: 'no' }, undefined]);
  });

  it('gives the result though the node is down', async () => {
    const { open, fail } = createRig();
    fail({});
    expect(await (await open()).write('k', () => 7)).toEqual({ result: 7, confirmed: false });
  });

  it.each([
    [['k', 7], undefined],
    ['k', { tags: [''] }],
    ['k', { tag: 't' }],
  ])('does not run the change when it could not invalidate %j with %j', async (keys, options) => {
    const change = vi.fn();
    await expect((await createRig().open()).write(keys, change, options)).rejects.toThrow();
    expect(change).not.toHaveBeenCalled();
  });
});

describe('a value that is too large', () => {
  const options = { maxValueBytes: 1024, compressAbove: Infinity };
  const large = 'x'.repeat(1024);

  it.each([
    ['set', (cache) => cache.set('k', large)],
    ['update', (cache) => cache.update('k', () => large)],
  ])('makes %s reject, and the old value go', async (_, write) => {
    const cache = await createRig().open(options);
    await cache.set('k', 'old');
    await expect(write(cache)).rejects.toMatchObject({ code: 'VALUE_TOO_LARGE' });
    expect(await cache.get('k')).toBeUndefined();
  });

  it('is returned from a load, reported, and leaves no stale value', async () => {
    const { open, clock, errors, holders } = createRig();
    const cache = await open({ ...options, ttl: 1, staleIfError: '1h' });
    await cache.set('k', 'old');
    await clock.advance(1);
    expect(await cache.getOrLoad('k', () => large)).toBe(large);
    expect(errors).toMatchObject([{ code: 'VALUE_TOO_LARGE' }]);
    expect(await holders('k')).toEqual([]);
  });

  it('is measured with its header, against a default of 1,047,552 bytes', async () => {
    const cache = await createRig().open({ compressAbove: Infinity, codec: { encode: (b) => b, decode: (b) => b } });
    expect(await cache.set('k', Buffer.alloc(1_047_552 - 72))).toEqual({ confirmed: true });
    await expect(cache.set('k', Buffer.alloc(1_047_552 - 71))).rejects.toMatchObject({ code: 'VALUE_TOO_LARGE' });
  });

  it('is stored if it fits once compressed', async () => {
    const cache = await createRig().open({ ...options, compressAbove: 100 });
    await cache.set('k', large);
    expect(await cache.get('k')).toBe(large);
  });

  it('for the node makes a set unconfirmed, removes the old value, and keeps the node up', async () => {
    const { open, fail, errors } = createRig();
    const cache = await open();
    await cache.set('k', 'old');
    fail({ op: 'put' }, 'VALUE_TOO_LARGE');
    expect(await cache.set('k', 'new')).toEqual({ confirmed: false });
    expect(await cache.get('k')).toBeUndefined();
    expect(errors.at(-1).code).toBe('VALUE_TOO_LARGE');
    expect(cache.stats().nodes[0].state).toBe('up');
  });

  it('for the node does not leave its lease behind', async () => {
    const { open, fail, holders } = createRig();
    const cache = await open();
    expect(await cache.getOrLoad('k', () => fail({ op: 'put' }, 'VALUE_TOO_LARGE') ?? 'row')).toBe('row');
    expect(await holders('k')).toEqual([]);
  });
});
