import { describe, expect, it } from 'vitest';
import { createRig, keyOn, numbered, watch } from './rig.ts';

const text = async (router, key) => (await router.get(key))?.toString();

describe('on a plain fleet', () => {
  it('stores exactly the bytes that it is given, under the key itself, on the node that locate names', async () => {
    const { openRouter, node, log } = createRig('memory://a,b,c');
    const router = await openRouter();
    const [owner] = router.locate('é');
    expect(log).toEqual([]);
    await router.set('é', 'ü');
    expect((await node(owner).get('é')).bytes.toString('hex')).toBe('c3bc');
    expect(log).toMatchObject([{ op: 'put', ttlMs: Infinity }]);
  });

  it('takes a copy of the bytes, and only of their view', async () => {
    const { openRouter, holdRequest } = createRig();
    const router = await openRouter();
    const bytes = new Uint8Array([1, 2, 3, 4]);
    const put = holdRequest({ op: 'put' });
    const set = router.set('k', bytes.subarray(1, 3));
    bytes.fill(9);
    await put.release();
    await set;
    expect(await router.get('k')).toEqual(Buffer.from([2, 3]));
  });

  it('gives the hits of getMany in the order asked, empty values included', async () => {
    const router = await createRig('memory://a,b,c').openRouter();
    await Promise.all([router.set('a', '1'), router.set('c', '')]);
    expect([...(await router.getMany(['c', 'b', 'a', 'c']))]).toEqual([
      ['c', Buffer.alloc(0)],
      ['a', Buffer.from('1')],
    ]);
  });

  it('says whether add, touch and delete found the key', async () => {
    const router = await createRig().openRouter();
    expect([await router.touch('k', 1), await router.delete('k'), await router.add('k', '1')]).toEqual([
      false,
      false,
      true,
    ]);
    expect([await router.add('k', '2'), await text(router, 'k')]).toEqual([false, '1']);
    expect([await router.touch('k', 1), await router.delete('k')]).toEqual([true, true]);
  });

  it('expires a key at exactly its TTL, which touch can change or lift', async () => {
    const { openRouter, clock } = createRig();
    const router = await openRouter();
    for (const key of ['set', 'longer', 'lifted']) await router.set(key, '1', { ttl: '1s' });
    await router.add('added', '1', { ttl: '1s' });
    await router.increment('counted', 1, { ttl: '1s' });
    await Promise.all([router.touch('longer', '2s'), router.touch('lifted', {})]);
    const left = async () => [...(await router.getMany(['set', 'added', 'counted', 'longer', 'lifted'])).keys()];
    await clock.advance(999);
    expect(await left()).toHaveLength(5);
    await clock.advance(1);
    expect(await left()).toEqual(['longer', 'lifted']);
    await clock.advance(1000);
    expect(await left()).toEqual(['lifted']);
  });

  it('counts from 0 and down to 0', async () => {
    const router = await createRig().openRouter();
    expect([await router.increment('n'), await router.increment('n', 5), await router.increment('n', -9)]).toEqual([
      1, 6, 0,
    ]);
  });

  it('takes a version once, and only for its own key and router', async () => {
    const { openRouter } = createRig();
    const [router, other] = [await openRouter(), await openRouter()];
    expect(await router.getWithVersion('k')).toBeUndefined();
    await router.set('k', '1');
    const { value, version } = await router.getWithVersion('k');
    expect(value).toEqual(Buffer.from('1'));
    const refusal = { code: 'INVALID_OPTION' };
    await expect(router.compareAndSet('other', '2', version)).rejects.toMatchObject(refusal);
    await expect(other.compareAndSet('k', '2', version)).rejects.toMatchObject(refusal);
    await expect(router.compareAndSet('k', '2', undefined)).rejects.toMatchObject(refusal);
    expect([await router.compareAndSet('k', '2', version), await router.compareAndSet('k', '3', version)]).toEqual([
      true,
      false,
    ]);
    expect(await text(router, 'k')).toBe('2');
  });

  it('removes the old value when set is given one too large', async () => {
    const router = await createRig().openRouter({ maxValueBytes: 1024 });
    await router.set('k', 'x'.repeat(1024));
    await expect(router.set('k', 'é'.repeat(513))).rejects.toMatchObject({ code: 'VALUE_TOO_LARGE' });
    expect(await router.get('k')).toBeUndefined();
  });

  it.each([
    ['a number for a value', (router) => router.set('k', 1), 'INVALID_VALUE'],
    ['an object for a value', (router) => router.add('k', {}), 'INVALID_VALUE'],
    ['an empty key', (router) => router.get(''), 'INVALID_KEY'],
    ['a TTL of 0', (router) => router.set('k', '1', { ttl: 0 }), 'INVALID_OPTION'],
    ['a bare TTL', (router) => router.set('k', '1', 60), 'INVALID_OPTION'],
    ['a touch without a TTL', (router) => router.touch('k'), 'INVALID_OPTION'],
    ['a fractional step', (router) => router.increment('k', 0.5), 'INVALID_OPTION'],
  ])('refuses %s, and sends nothing', async (_, call, code) => {
    const { openRouter, log } = createRig();
    await expect(call(await openRouter())).rejects.toMatchObject({ code, sent: false });
    expect(log).toEqual([]);
  });

  it('rejects on a failed node, says whether it sent, and neither repeats nor queues', async () => {
    const { openRouter, fail, heal, clock, requests } = createRig();
    const router = await openRouter();
    await router.set('n', '5');
    fail({}, 'TIMEOUT');
    const counted = watch(router.increment('n'));
    await clock.advance(500);
    expect(counted.error).toMatchObject({ code: 'TIMEOUT', node: 'a', sent: true });
    for (const call of ['get', 'delete']) {
      await expect(router[call]('n')).rejects.toMatchObject({ code: 'UNAVAILABLE', node: 'a', sent: false });
    }
    heal();
    await clock.advance(500);
    expect(await text(router, 'n')).toBe('5');
    expect(requests({ op: 'increment' })).toHaveLength(1);
  });

  it('keeps the keys of one hash tag on one node', async () => {
    const router = await createRig('memory://a,b,c').openRouter({ hashTag: '{}' });
    const ownersOf = (keys) => new Set(keys.flatMap((key) => router.locate(key)));
    expect([ownersOf(numbered(50, '{cart}')).size, ownersOf(numbered(50, 'cart')).size]).toEqual([1, 3]);
  });

  it('rejects with CLOSED after close, which closes each store once', async () => {
    const { openRouter, log } = createRig('memory://a,b');
    const router = await openRouter();
    await Promise.all([router.close(), router[Symbol.asyncDispose]()]);
    await expect(router.get('k')).rejects.toMatchObject({ code: 'CLOSED' });
    await expect(router.setNodes('memory://c')).rejects.toMatchObject({ code: 'CLOSED' });
    expect(log.map(({ op, node }) => `${op} ${node}`)).toEqual(['close a', 'close b']);
  });
});

describe('with two replicas', async () => {
  const url = 'memory://a,b,c?replicas=2';
  const key = await keyOn({ 'a,b,c': 'b,a' });

  it('writes to both, reads from the second when the owner fails, and rejects when both do', async () => {
    const { openRouter, fail } = createRig(url);
    const router = await openRouter();
    await router.set(key, '1');
    fail({ node: 'b' });
    expect([await text(router, key), router.locate(key)]).toEqual(['1', ['b', 'a']]);
    fail({ node: 'a' });
    await expect(router.get(key)).rejects.toMatchObject({ code: 'UNREACHABLE' });
  });

  it.each([
    ['increment', (router) => router.increment(key)],
    ['compareAndSet', (router, version) => router.compareAndSet(key, '2', version)],
  ])('runs %s on the owner alone, and leaves no old copy', async (_, call) => {
    const { openRouter, holders, fail } = createRig(url);
    const router = await openRouter();
    await router.set(key, '1');
    const { version } = await router.getWithVersion(key);
    await call(router, version);
    expect([await holders(key), await text(router, key)]).toEqual([['b'], '2']);
    fail({ node: 'b' });
    await expect(call(router, version)).rejects.toMatchObject({ node: 'b' });
  });

  it.each([
    ['delete', (router) => router.delete(key)],
    ['set', (router) => router.set(key, '2')],
    ['touch', (router) => router.touch(key, '1s')],
    ['increment', (router) => router.increment(key)],
  ])('owes a delete to a replica that misses %s, so the old value stays gone when the owner fails', async (_, call) => {
    const { openRouter, fail, heal, clock } = createRig(url);
    const [router, other] = [await openRouter(), await openRouter()];
    await router.set(key, '1');
    fail({ by: router, node: 'a' });
    await call(router);
    await call(router);
    expect(router.stats().nodes).toContainEqual(expect.objectContaining({ name: 'a', deferred: 1 }));
    heal();
    await clock.advance(500);
    fail({ node: 'b' });
    expect([await other.get(key), await router.get(key)]).toEqual([undefined, undefined]);
  });

  it('sends such a delete as it closes', async () => {
    const { openRouter, fail, heal, holders } = createRig(url);
    const router = await openRouter();
    await router.set(key, '1');
    fail({ node: 'a' });
    await router.delete(key);
    heal();
    await router.close();
    expect(await holders(key)).toEqual([]);
  });

  it('rejects a write that the owner missed, though the replica took it', async () => {
    const { openRouter, fail, holders } = createRig(url);
    const router = await openRouter();
    fail({ node: 'b' });
    await expect(router.set(key, '1')).rejects.toMatchObject({ node: 'b' });
    expect(await holders(key)).toEqual(['a']);
  });
});

it('keeps a capped copy in the gutter while the node is down, which the next write removes', async () => {
  const { openRouter, fail, heal, clock, requests, holders } = createRig();
  const router = await openRouter({ gutter: 'memory://spare' });
  fail({ node: 'a' });
  expect(await router.get('k')).toBeUndefined();
  await expect(router.set('k', '1')).rejects.toMatchObject({ node: 'a', sent: false });
  expect(await text(router, 'k')).toBe('1');
  expect(requests({ op: 'put' })).toMatchObject([{ node: 'spare', ttlMs: 10_000 }]);
  await expect(router.increment('k')).rejects.toMatchObject({ node: 'a' });
  heal();
  await clock.advance(500);
  await router.set('k', '2');
  expect(await holders('k')).toEqual(['a']);
});
