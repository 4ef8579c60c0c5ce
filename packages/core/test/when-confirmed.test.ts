import { expect, it } from 'vitest';
import { createRig, heldLoader, keyOn, watch } from './rig.ts';

it('is confirmed at once when nothing is owed', async () => {
  const cache = await createRig().open();
  expect(await cache.whenConfirmed()).toEqual({ confirmed: true });
});

it('waits until the node has taken the invalidation', async () => {
  const { open, fail, heal, clock, holders } = createRig();
  const cache = await open();
  await cache.set('k', 1);
  fail({});
  expect(await cache.delete('k')).toEqual({ confirmed: false });
  const waiting = watch(cache.whenConfirmed());
  await clock.advance(20_000);
  expect(waiting).toEqual({ pending: true });
  heal();
  await clock.advance(100);
  expect([waiting, await holders('k')]).toEqual([{ value: { confirmed: true } }, []]);
});

it('gives up at its timeout, and leaves the invalidation to be replayed', async () => {
  const { open, fail, heal, clock, holders } = createRig();
  const cache = await open();
  await cache.set('k', 1);
  fail({}, 'TIMEOUT');
  void cache.delete('k');
  const waiting = watch(cache.whenConfirmed({ timeout: '2s' }));
  await clock.advance(1999);
  expect(waiting).toEqual({ pending: true });
  await clock.advance(1);
  expect(waiting).toEqual({ value: { confirmed: false } });
  heal();
  await clock.advance(2000);
  expect(await holders('k')).toEqual([]);
});

it.each([
  ['write', (cache, work) => cache.write('k', work)],
  ['transaction', (cache, work) => cache.transaction(() => cache.write('k', work))],
  ['update', (cache, work) => cache.update('k', work)],
])('waits for a %s that nobody awaits, but not for one that begins later', async (_, begin) => {
  const { open, settle, holders } = createRig();
  const cache = await open();
  await cache.set('k', 1);
  const work = heldLoader();
  void begin(cache, work);
  const waiting = watch(cache.whenConfirmed());
  void cache.write('later', () => new Promise(() => {}));
  await settle();
  expect(waiting).toEqual({ pending: true });
  work.calls[0].resolve();
  await settle();
  expect([waiting, await holders('k')]).toEqual([{ value: { confirmed: true } }, []]);
});

it('waits for the tags that are repeated after a replay', async () => {
  const { open, fail, heal, clock, holdRequest } = createRig();
  const cache = await open();
  fail({});
  await cache.write('k', () => {}, { tags: ['t'] });
  const [first, again] = [0, 1].map(() => holdRequest({ op: 'delete', key: '~rw:t:t' }));
  const waiting = watch(cache.whenConfirmed());
  heal();
  await clock.advance(200);
  await first.release();
  expect(waiting).toEqual({ pending: true });
  await again.release();
  await clock.advance(200);
  expect(waiting).toEqual({ value: { confirmed: true } });
});

it('is not confirmed once an invalidation has been dropped', async () => {
  const { open, fail, heal, clock } = createRig();
  const cache = await open({ maxDeferred: 1 });
  fail({});
  await cache.delete(['a', 'b']);
  heal();
  const waiting = watch(cache.whenConfirmed());
  await clock.advance(100);
  expect(waiting).toEqual({ value: { confirmed: false } });
});

it('ends when the cache closes', async () => {
  const { open, fail, clock } = createRig();
  const cache = await open();
  fail({});
  await cache.delete('k');
  const waiting = watch(cache.whenConfirmed());
  void cache.close();
  await clock.advance(1000);
  expect(waiting).toEqual({ value: { confirmed: false } });
});

it('is refused inside a transaction', async () => {
  const cache = await createRig().open();
  await expect(cache.transaction(() => cache.whenConfirmed())).rejects.toThrow(/Call it afterwards/);
});

it('remembers a dropped invalidation after its node has left', async () => {
  const rig = createRig('memory://a');
  const pace = { announceFor: 100, switchFor: 1000 };
  const [writer, reader] = [await rig.open({ ...pace, maxDeferred: 1 }), await rig.open(pace)];
  await reader.set('k', 'old');
  rig.fail({ by: writer, node: 'a' });
  await writer.delete('fills the queue');
  await writer.delete('k');
  for (const cache of [writer, reader]) watch(rig.move(cache, 'memory://b'));
  await rig.clock.advance(200);
  await reader.get('k');
  await rig.clock.advance('1m');
  expect([await writer.whenConfirmed(), await reader.get('k')]).toEqual([{ confirmed: false }, 'old']);
});

it("waits for the background replay's delete of a moved key", async () => {
  const rig = createRig('memory://a,b');
  const options = { replicas: 2, announceFor: 100, switchFor: 1000 };
  const [writer, reader] = [await rig.open(options), await rig.open(options)];
  const key = await keyOn({ 'a,b': 'a,b', 'a,c': 'c,a' });
  await reader.set(key, 'old');
  rig.fail({ by: writer, node: 'a' });
  await writer.delete(key);
  for (const cache of [writer, reader]) watch(rig.move(cache, 'memory://a,c'));
  await rig.clock.advance(200);
  await reader.get(key);
  await rig.clock.advance('1m');
  const onC = rig.holdRequest({ by: writer, node: 'c', op: 'delete', key });
  rig.heal();
  await rig.clock.advance(250);
  const waited = watch(writer.whenConfirmed());
  await rig.settle();
  expect([waited, await reader.get(key)]).toEqual([{ pending: true }, 'old']);
  await onC.release();
  expect([waited, await reader.get(key)]).toEqual([{ value: { confirmed: true } }, undefined]);
});
