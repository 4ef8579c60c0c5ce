import { describe, expect, it } from 'vitest';
import { createRig, keyOn, START } from './rig.ts';

describe('replace', () => {
  it('stores over a fresh value on every replica, and over nothing else', async () => {
    const { open, holders } = createRig('memory://a,b?replicas=2');
    const cache = await open({ tags: 't' });
    expect(await cache.replace('k', 1)).toEqual({ replaced: false, confirmed: true });
    await cache.set('k', 1);
    expect(await cache.replace('k', 2)).toEqual({ replaced: true, confirmed: true });
    expect([await cache.get('k'), await holders('k')]).toEqual([2, ['a', 'b']]);
    await cache.invalidateTags('t');
    expect([(await cache.replace('k', 3)).replaced, await cache.get('k')]).toEqual([false, undefined]);
  });

  it('does not bring a value back to a replica that a delete has reached first', async () => {
    const { open, holders, holdRequest, settle } = createRig('memory://a,b?replicas=2');
    const [one, two, key] = [await open(), await open(), await keyOn({ 'a,b': 'a,b' })];
    await one.set(key, 1);
    const slow = holdRequest({ node: 'a', op: 'delete' });
    const deleted = one.delete(key);
    await settle();
    await two.replace(key, 2);
    await slow.release();
    await deleted;
    expect(await holders(key)).toEqual([]);
  });

  it.each([
    ['a', 'empty'],
    ['a', 'set'],
    ['b', 'set'],
    ['b', 'empty'],
  ])(
    'leaves no other value on a replica when it reaches %s late, after a set over a key that was %s',
    async (late, before) => {
      const { open, entry, holders, holdRequest, settle } = createRig('memory://a,b?replicas=2');
      const [one, two, key] = [await open(), await open(), await keyOn({ 'a,b': 'a,b' })];
      if (before === 'set') await one.set(key, 1);
      const slow = holdRequest({ node: late, op: 'get' });
      const replacing = one.replace(key, 2);
      await settle();
      await two.set(key, 3);
      await slow.release();
      expect(await replacing).toEqual({ replaced: true, confirmed: true });
      const entries = await Promise.all((await holders(key)).map((name) => entry(key, name)));
      expect(new Set(entries.map(({ payload }) => payload.toString('hex'))).size).toBe(1);
    },
  );

  it('makes a set try again that it has overtaken on one replica, and that has yet to reach the other', async () => {
    const { open, clock, entry, holdRequest, settle } = createRig('memory://a,b?replicas=2');
    const [one, two, key] = [await open(), await open(), await keyOn({ 'a,b': 'a,b' })];
    await one.set(key, 1);
    const slowReplace = holdRequest({ by: one, node: 'a', op: 'get' });
    const replacing = one.replace(key, 2);
    await settle();
    const [claim, put] = [1, 2].map(() => holdRequest({ by: two, node: 'b', op: 'put' }));
    const setting = two.set(key, 3);
    await claim.release();
    await slowReplace.release();
    await replacing;
    await put.release();
    await clock.advance(100);
    await setting;
    expect((await entry(key, 'a')).payload).toEqual((await entry(key, 'b')).payload);
  });

  it("leaves a later set's value on an owner that it found empty", async () => {
    const { open, node, holdReply, settle } = createRig('memory://a,b?replicas=2');
    const [one, two, key] = [await open(), await open(), await keyOn({ 'a,b': 'a,b' })];
    await one.set(key, 1);
    await node('a').delete(key, 'always');
    const slow = holdReply({ by: one, node: 'b', op: 'put' });
    const replacing = one.replace(key, 2);
    await settle();
    await two.set(key, 3);
    await slow.release();
    await replacing;
    expect(await two.get(key)).toBe(3);
  });

  it('keeps the original of a value that a change of the fleet has copied', async () => {
    const { open, clock, holders } = createRig();
    const [previous, next] = ['memory://a,b?replicas=2', 'memory://a,b,c?replicas=2'];
    const key = await keyOn({ 'a,b': 'a,b', 'a,b,c': 'c,a' });
    await (await open({}, previous)).set(key, 1);
    await clock.advance(50);
    const [behind, ahead] = [
      await open({ previous, phase: 'announce' }, next),
      await open({ previous, phase: 'switch' }, next),
    ];
    await ahead.get(key);
    await ahead.replace(key, 2);
    expect([await behind.get(key), await holders(key)]).toEqual([2, ['a', 'b', 'c']]);
  });

  it.each(['before', 'after'])('keeps the key when a set claims its new owner %s the first look', async (when) => {
    const { open, clock, holders, holdReply, holdRequest, settle } = createRig();
    const [previous, next] = ['memory://a,b?replicas=2', 'memory://a,b,c?replicas=2'];
    const key = await keyOn({ 'a,b': 'a,b', 'a,b,c': 'c,a' });
    await (await open({}, previous)).set(key, 1);
    const moving = { previous, phase: 'switch' };
    const [one, two] = [await open(moving, next), await open(moving, next)];
    const look = (when === 'after' ? holdReply : holdRequest)({ by: one, node: 'c', op: 'get' });
    const claim = holdReply({ by: two, node: 'c', op: 'put' });
    const replacing = one.replace(key, 2);
    await settle();
    const setting = two.set(key, 3);
    await look.release();
    await replacing;
    await clock.advance(100);
    await claim.release();
    expect(await setting).toEqual({ confirmed: true });
    expect([await two.get(key), (await holders(key)).includes('c')]).toEqual([3, true]);
  });

  it('reports a refusal on the owner, also after a conflict on a replica', async () => {
    const { open, fail, holdRequest, settle } = createRig('memory://a,b?replicas=2');
    const [one, two, key] = [await open(), await open(), await keyOn({ 'a,b': 'a,b' })];
    await one.set(key, 1);
    fail({ by: one, node: 'a', op: 'put' }, 'REFUSED');
    const slow = holdRequest({ by: one, node: 'b', op: 'put' });
    const replacing = one.replace(key, 2);
    await settle();
    await two.touch(key);
    await slow.release();
    expect(await replacing).toEqual({ replaced: true, confirmed: false });
  });

  it('writes no other replica in a try that a rival has won on the first', async () => {
    const { open, holdRequest, requests, settle } = createRig('memory://a,b?replicas=2');
    const [one, two, key] = [await open(), await open(), await keyOn({ 'a,b': 'a,b' })];
    await two.set(key, 1);
    const slow = holdRequest({ by: one, node: 'a', op: 'put' });
    const replacing = one.replace(key, 2);
    await settle();
    await two.replace(key, 3);
    await slow.release();
    await replacing;
    expect(requests({ by: one, op: 'put' }).map(({ node }) => node)).toEqual(['a', 'a', 'b']);
  });

  it("sends a large value's chunks again before the versions of its next try", async () => {
    const { open, holdRequest, settle, trace } = createRig('memory://a,b?replicas=2');
    const options = { chunkBytes: 4096, compressAbove: Infinity };
    const [one, two, key] = [await open(options), await open(options), await keyOn({ 'a,b': 'a,b' })];
    await two.set(key, 'small');
    const slow = holdRequest({ by: one, node: 'b', op: 'put', key });
    const replacing = one.replace(key, 'x'.repeat(6000));
    await settle();
    await two.set(key, 'rival');
    const steps = await trace(slow.release);
    const lastChunk = steps.findLastIndex((step) => /^put . ~rw:x:/.test(step));
    expect(steps.slice(lastChunk + 1).filter((step) => step.endsWith(` ${key}`))).toEqual(
      ['get a', 'get b', 'put a', 'put b'].map((step) => `${step} ${key}`),
    );
    expect([await replacing, await two.get(key)]).toEqual([{ replaced: true, confirmed: true }, 'x'.repeat(6000)]);
  });

  it('keeps every replica of a value that was touched', async () => {
    const { open, holders } = createRig('memory://a,b?replicas=2');
    const cache = await open();
    await cache.set('k', 1);
    await cache.touch('k');
    await cache.replace('k', 2);
    expect(await holders('k')).toEqual(['a', 'b']);
  });

  it('does not stand in for a delete that was called before it', async () => {
    const cache = await createRig().open();
    await Promise.all([cache.set('k', 1), cache.delete('k'), cache.replace('k', 2)]);
    expect(await cache.get('k')).toBeUndefined();
  });

  it.each(['set', 'replace'])('does not undo a %s that was called after it', async (later) => {
    const { open, holdRequest, settle } = createRig();
    const cache = await open();
    await cache.set('k', 1);
    const slow = holdRequest({ op: 'put' });
    const first = cache.replace('k', 2);
    await settle();
    const second = cache[later]('k', 3);
    await slow.release();
    expect([(await first).replaced, (await second).confirmed, await cache.get('k')]).toEqual([true, true, 3]);
  });

  it('keeps its place between sets and deletes that wait', async () => {
    const cache = await createRig().open();
    const calls = [cache.delete('k'), cache.set('k', 1), cache.replace('k', 2), cache.delete('k'), cache.set('k', 3)];
    expect([(await Promise.all(calls))[2].replaced, await cache.get('k')]).toEqual([true, 3]);
  });

  it('loses to a later invalidation of its tag while it waits', async () => {
    const { open, holdRequest } = createRig();
    const cache = await open();
    const slow = holdRequest({ op: 'put', key: 'k' });
    const calls = [cache.set('k', 1), cache.replace('k', 2, { tags: 't' }), cache.invalidateTags('t')];
    await slow.release();
    await Promise.all(calls);
    expect(await cache.get('k')).toBeUndefined();
  });

  it('drops the old value of a node that does not answer', async () => {
    const { open, fail, heal, clock } = createRig();
    const cache = await open();
    await cache.set('k', 1);
    fail({});
    expect(await cache.replace('k', 2)).toEqual({ replaced: false, confirmed: false });
    heal();
    await clock.advance(2000);
    expect(await cache.get('k')).toBeUndefined();
  });
});

it('update with keepTtl keeps the expiry that is there, and gives a new value its ttl', async () => {
  const { open, clock, entry } = createRig();
  const cache = await open({ ttl: 1000, staleFor: 500 });
  const count = () => cache.update('k', (n = 0) => n + 1, { keepTtl: true });
  await count();
  await clock.advance(600);
  expect((await count()).value).toBe(2);
  expect(await entry('k')).toMatchObject({ freshUntil: START + 1000, expiresAt: START + 1500 });
  await clock.advance(400);
  expect((await count()).value).toBe(1);
  expect((await entry('k')).freshUntil).toBe(START + 2000);
});
