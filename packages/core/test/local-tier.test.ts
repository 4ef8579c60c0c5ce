import { describe, expect, it } from 'vitest';
import { createRig, heldLoader, numbered, watch } from './rig.ts';

it.each([
  [undefined, ['get a k']],
  [true, []],
])('with local: %s, a second read sends %j', async (local, sent) => {
  const { open, trace } = createRig();
  const cache = await open({ local });
  await cache.getOrLoad('k', () => 1);
  expect(await trace(() => cache.get('k'))).toEqual(sent);
});

it('holds absences and tagged values too', async () => {
  const { open, trace } = createRig();
  const cache = await open({ local: true, tags: 't' });
  const read = () => cache.getOrLoadMany(['there', 'absent'], () => new Map([['there', 1]]));
  await read();
  expect(await trace(read)).toEqual([]);
});

it.each([
  [true, 5000],
  [{ ttl: '1s' }, 1000],
])("with local: %j, sees another process's write after %d ms", async (local, boundMs) => {
  const { open, clock } = createRig();
  const [cache, other] = [await open({ local }), await open()];
  await cache.getOrLoad('k', () => 'old');
  await other.set('k', 'new');
  await clock.advance(boundMs - 1);
  expect(await cache.get('k')).toBe('old');
  await clock.advance(1);
  expect(await cache.get('k')).toBe('new');
});

it('counts that bound from the start of the read', async () => {
  const { open, clock, holdReply } = createRig();
  const [cache, other] = [await open({ local: { ttl: 200 } }), await open()];
  await other.set('k', 'old');
  const reply = holdReply({ by: cache });
  watch(cache.get('k'));
  await other.set('k', 'new');
  await clock.advance(150);
  await reply.release();
  await clock.advance(50);
  expect(await cache.get('k')).toBe('new');
});

it('keeps no copy beyond the freshness of its entry, and none of a stale one', async () => {
  const { open, clock } = createRig();
  const cache = await open({ local: true, ttl: 100, staleFor: '1h' });
  await cache.getOrLoad('k', () => 'old');
  await clock.advance(100);
  expect(await cache.get('k')).toBeUndefined();
  expect(await cache.getOrLoad('k', heldLoader())).toBe('old');
  expect(cache.stats().local.entries).toBe(0);
});

describe.each([
  ['delete', (users) => users.delete('k'), undefined],
  ['set', (users) => users.set('k', 'new', { local: false }), 'new'],
  ['write', (users) => users.write('k', () => {}), undefined],
  ['update', (users) => users.update('k', () => 'new'), 'new'],
  ['invalidateTags', (users) => users.invalidateTags('t'), undefined],
  ['clear', (users) => users.clear(), undefined],
])('%s', (_, write, expected) => {
  async function withOldValue() {
    const rig = createRig();
    const users = (await rig.open({ local: true })).namespace('users', { clearable: true, tags: 't' });
    await users.set('k', 'old');
    return { ...rig, users };
  }

  it('drops the copy', async () => {
    const { users } = await withOldValue();
    await users.get('k');
    await write(users);
    expect(await users.get('k')).toBe(expected);
  });

  it('keeps out a read that it overtook', async () => {
    const { users, holdReply, settle } = await withOldValue();
    const reply = holdReply({ op: 'get', key: '~rw:t:t' });
    const read = users.get('k');
    await settle();
    await write(users);
    await reply.release();
    expect([await read, await users.get('k')]).toEqual(['old', expected]);
  });
});

it('drops a copy that was made while a delete was on its way', async () => {
  const { open, holdRequest, clock } = createRig();
  const cache = await open({ local: true, timeout: 100 });
  await cache.set('k', 'old');
  const deletion = holdRequest({ op: 'delete' });
  const deleted = cache.delete('k');
  // The read waits for the delete, but only for one timeout.
  const read = cache.get('k');
  await clock.advance(100);
  expect(await read).toBe('old');
  await deletion.release();
  await deleted;
  expect(await cache.get('k')).toBeUndefined();
});

it('drops a copy whose entry a touch has shortened', async () => {
  const { open, clock } = createRig();
  const cache = await open({ local: true });
  await cache.getOrLoad('k', () => 1);
  await cache.touch('k', { ttl: 10 });
  await clock.advance(10);
  expect(await cache.get('k')).toBeUndefined();
});

it('keeps no load whose fill was refused, or that had no node', async () => {
  const { open, fail } = createRig();
  const [cache, other] = [await open({ local: true }), await open()];
  await cache.getOrLoad('refused', () => other.delete('refused'));
  fail({});
  await cache.getOrLoad('down', () => 1);
  expect(cache.stats().local.entries).toBe(0);
});

it('lets a namespace or a call opt out, and a call opt back in', async () => {
  const { open, trace } = createRig();
  const cache = await open({ local: true });
  const balances = cache.namespace('balances', { local: false });
  await balances.getOrLoad('k', () => 1);
  await cache.getOrLoad('k', () => 1, { local: false });
  expect(cache.stats().local.entries).toBe(0);
  await balances.get('k', { local: true });
  expect(await trace(() => balances.get('k', { local: true }))).toEqual([]);
  expect(await trace(() => balances.get('k'))).toHaveLength(1);
});

describe('its bounds', () => {
  async function filled(local, value = 1) {
    const cache = await createRig().open({ local });
    for (const key of numbered(50)) await cache.getOrLoad(key, () => value);
    return cache;
  }

  it('count entries, and evict by the chosen policy', async () => {
    const cache = await filled({ maxEntries: 3, policy: 'fifo' });
    await cache.getMany(['k47', 'k48', 'k49']);
    expect(cache.stats().local).toMatchObject({ entries: 3, hits: 3 });
  });

  it('count the bytes of a compressed value as they are in memory', async () => {
    const { entries, bytes } = (await filled({ maxBytes: 100_000 }, 'x'.repeat(20_000))).stats().local;
    expect(entries).toBe(4);
    expect(bytes).toBeGreaterThan(80_000);
  });
});
