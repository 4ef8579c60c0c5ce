import { createCache } from 'ringway';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { BARE, busy, evict, KEY, KEYS, setAll, valuesIn } from './record-rig.ts';
import { createRig, heldLoader, numbered, watch } from './rig.ts';

async function openTwo(options = {}, url = 'memory://a,b,c') {
  const rig = createRig(url);
  const open = (own = {}) => rig.open({ ...BARE, viewLease: 1000, ...options, ...own });
  /** Lets time pass until the call has ended. */
  async function ended(call) {
    const seen = watch(call);
    for (let passed = 0; seen.pending && passed < 10_000; passed += 100) await rig.clock.advance(100);
    return call;
  }
  const [first, second] = [await open(), await open()];
  await rig.clock.advance(1);
  return { ...rig, open, first, second, ended };
}

const CONFIRMED = { confirmed: true };

describe('clear() without clearable', () => {
  it('empties the namespace and those below it, for an idle process and a new one, and nothing else', async () => {
    const { first, second, open, ended } = await openTwo();
    const spaces = (cache) => [cache.namespace('a'), cache.namespace('a').namespace('b'), cache.namespace('ab'), cache];
    await Promise.all(spaces(second).map((space) => space.set('k', 1)));
    expect(await ended(first.namespace('a').clear())).toEqual(CONFIRMED);
    for (const cache of [first, second, await open()]) {
      expect(await Promise.all(spaces(cache).map((space) => space.get('k')))).toEqual([undefined, undefined, 1, 1]);
    }
    await second.namespace('a').set('k', 2);
    expect([await first.namespace('a').get('k'), first.stats().record.epoch]).toEqual([2, 0]);
  });

  it('takes with it a page three deep, local copies and a load that is under way', async () => {
    const { first, second, ended, settle } = await openTwo({ local: { ttl: '1h' }, prefix: 'shop' });
    let price = 1;
    const rows = second.namespace('rows');
    const page = () => second.getOrLoad('page', () => second.getOrLoad('list', () => rows.getOrLoad('1', () => price)));
    expect([await page(), await page(), await rows.get('1')]).toEqual([1, 1, 1]);
    const slow = heldLoader();
    watch(rows.getOrLoad('slow', slow));
    await settle();
    price = 2;
    await ended(first.namespace('rows').clear());
    slow.calls[0].resolve('old');
    await settle();
    expect([await page(), await rows.get('slow')]).toEqual([2, undefined]);
  });

  it("does not go by the hosts' clocks", async () => {
    const { first, open, ended, clock } = await openTwo();
    const ahead = { now: () => clock.now() + 60_000, setTimer: clock.setTimer.bind(clock) };
    await (await open({ clock: ahead })).set('k', 1);
    await ended(first.clear());
    expect(await first.get('k')).toBeUndefined();
  });

  it('from a host whose clock is ahead leaves the namespace in use', async () => {
    const { first, second, open, ended, clock } = await openTwo();
    await second.set('k', 'old');
    const ahead = { now: () => clock.now() + 3_600_000, setTimer: clock.setTimer.bind(clock) };
    expect(await ended((await open({ clock: ahead })).clear())).toEqual(CONFIRMED);
    expect([await first.getOrLoad('k', () => 'new'), await second.get('k')]).toEqual(['new', 'new']);
  });

  it('reaches what was stamped under a record that has been lost', async () => {
    const rig = await openTwo();
    await rig.ended(rig.first.namespace('other').clear());
    await rig.first.set('k', 1);
    await Promise.all([rig.first.close(), rig.second.close()]);
    await evict(rig, 'abc');
    await rig.clock.advance(3000);
    const later = await rig.open();
    expect([await later.get('k'), await rig.ended(later.clear()), await later.get('k')]).toEqual([
      1,
      CONFIRMED,
      undefined,
    ]);
  });

  it('on the root spares sessions, unless they are named', async () => {
    const { first, second, ended } = await openTwo();
    const sessions = second.namespace('s', { sessions: true });
    await Promise.all([sessions.set('id', 1), second.set('k', 1), second.set('~rw:k', 1)]);
    await ended(first.clear());
    expect([await sessions.get('id'), await second.getMany(['k', '~rw:k'])]).toEqual([1, new Map()]);
    await ended(first.namespace('s').clear());
    expect(await sessions.get('id')).toBeUndefined();
  });

  it('is confirmed for each of two processes that clear all the time', async () => {
    const { first, second, clock } = await openTwo();
    const clears = [];
    for (let round = 0; round < 30; round++) {
      clears.push(watch(first.namespace('a').clear()), watch(second.namespace(`b${round}`).clear()));
      await clock.advance(200);
    }
    await clock.advance(4000);
    expect(clears).toEqual(Array(60).fill({ value: CONFIRMED }));
  });

  it('is unconfirmed while no node answers, and is carried out when they do', async () => {
    const { first, second, ended, fail, heal } = await openTwo();
    await second.set('k', 1);
    fail({ by: first });
    expect(await ended(first.clear())).toEqual({ confirmed: false });
    heal();
    expect(await ended(first.whenConfirmed())).toEqual(CONFIRMED);
    expect(await second.get('k')).toBeUndefined();
  });

  it('outlives the loss of every copy, as long as one process remembers it', async () => {
    const rig = await openTwo();
    await rig.second.set('k', 1);
    await rig.ended(rig.first.clear());
    await evict(rig, 'abc');
    for (const cache of [rig.second, rig.first]) {
      await rig.clock.advance(3000);
      await cache.get('idle');
    }
    await rig.clock.advance(3000);
    expect(await (await rig.open()).get('k')).toBeUndefined();
  });

  it('is deferred by a transaction, whose own reads miss already', async () => {
    const { first, second, ended } = await openTwo();
    const rows = first.namespace('rows');
    await first.getOrLoad('page', () => rows.getOrLoad('1', () => 1));
    const { result, confirmed } = await ended(
      first.transaction(async () => [
        await rows.clear(),
        await rows.get('1'),
        await first.get('page'),
        await second.get('page'),
      ]),
    );
    expect([confirmed, ...result]).toEqual([true, { confirmed: false, deferred: true }, undefined, undefined, 1]);
    expect(await second.get('page')).toBeUndefined();
  });

  it('rejects and names clearable once the record is full', async () => {
    const { first, ended } = await openTwo();
    const long = (index) => first.namespace(`${index}`.padEnd(4000, 'x'));
    await ended(Promise.all(numbered(16).map((_, index) => long(index).clear())));
    await expect(long(16).clear()).rejects.toMatchObject({
      code: 'INVALID_OPTION',
      message: expect.stringMatching(/clearable/),
    });
    expect(await ended(long(0).clear())).toEqual(CONFIRMED);
  });

  it('needs no wait on private nodes, and comes after the sets before it', async () => {
    const cache = await createCache('memory://', { local: true });
    onTestFinished(() => cache.close());
    for (let round = 0; round < 3; round++) {
      await cache.set('k', round);
      expect(await cache.get('k')).toBe(round);
      for (const value of [7, 8]) void cache.set('k', value);
      expect([await cache.clear(), await cache.get('k')]).toEqual([CONFIRMED, undefined]);
    }
  });
});

describe('clear() while the record changes', () => {
  const PACE = { ejectAfter: 2000, switchFor: 2000 };

  /** Clears while both processes read, and gives what each finds the moment that the clear is confirmed. */
  async function clearAndRead({ first, second, clock }) {
    const cleared = watch(first.clear());
    for (let passed = 0; cleared.pending && passed < 10_000; passed += 100) {
      await Promise.all([valuesIn(first), valuesIn(second)]);
      await clock.advance(100);
    }
    return [cleared.value, await valuesIn(second), await valuesIn(first)];
  }

  it.each([0, 1500, 2500, 3500])('is confirmed %i ms after a node dies, and outlasts its return', async (ms) => {
    const rig = await openTwo(PACE);
    const { first, second } = rig;
    await setAll(second, 'old');
    rig.fail({ node: 'c' });
    await valuesIn(second);
    await rig.clock.advance(ms);
    expect(await clearAndRead(rig)).toEqual([CONFIRMED, new Set(), new Set()]);
    await busy(rig, [first, second], 5);
    expect(first.stats().record.ejected).toEqual(['c']);
    rig.heal();
    await busy(rig, [first, second], 10);
    expect([await valuesIn(await rig.open()), first.stats().record]).toEqual([
      new Set(),
      { generation: 1, epoch: 2, viewLeaseMs: 1000 },
    ]);
  });

  it.each(['announce', 'switch', 'drain'])('in %s of a return takes the copies with it', async (phase) => {
    const rig = await openTwo(PACE);
    const { first, second } = rig;
    rig.fail({ node: 'c' });
    await busy(rig, [first, second], 8);
    await setAll(second, 'old');
    rig.heal();
    for (let passed = 0; second.stats().phase !== phase && passed < 10_000; passed += 250) {
      await valuesIn(second);
      await rig.clock.advance(250);
    }
    expect([second.stats().phase, await valuesIn(second)]).toEqual([phase, new Set(['old'])]);
    expect(await clearAndRead(rig)).toEqual([CONFIRMED, new Set(), new Set()]);
    await busy(rig, [first, second], 6);
    await setAll(first, 'new');
    expect([second.stats().phase, await valuesIn(second)]).toEqual([undefined, new Set(['new'])]);
  });

  it('is carried into a generation that starts during its wait', async () => {
    const rig = await openTwo(PACE);
    await setAll(rig.second, 'old');
    await busy(rig, [rig.first, rig.second], 3);
    const cleared = watch(rig.first.clear());
    await rig.settle();
    await evict(rig, 'ab');
    const third = await rig.open();
    await busy(rig, [rig.first, rig.second, third], 5);
    expect([cleared.value, third.stats().record.generation]).toEqual([CONFIRMED, 2]);
    await third.set(KEYS[0], 'new');
    expect(await valuesIn(rig.second)).toEqual(new Set(['new']));
  });

  it("is not confirmed early when another process's news takes the place of its own", async () => {
    const { first, second, open, clock, settle, ...rig } = await openTwo();
    const [reader, rows] = [await open(), first.namespace('rows')];
    await reader.namespace('rows').set('k', 'old');
    const cleared = watch(rows.clear());
    await clock.advance(10);
    await evict(rig, 'abc');
    for (const name of 'xy') {
      watch(second.namespace(name).clear());
      await settle();
    }
    watch(first.namespace('z').clear());
    for (let passed = 0; cleared.pending && passed < 10_000; passed += 100) await clock.advance(100);
    expect([cleared.value, await reader.namespace('rows').get('k')]).toEqual([CONFIRMED, undefined]);
  });

  it('reaches what a rival record has stamped with the same epoch', async () => {
    const { first, second, clock, settle, ended, ...rig } = await openTwo();
    await busy({ clock }, [first, second], 2);
    await first.get('idle');
    watch(second.namespace('other').clear());
    await settle();
    await second.namespace('rows').set('k', 'old');
    await evict(rig, 'abc');
    const cleared = first.namespace('rows').clear();
    await settle();
    watch(first.namespace('more').clear());
    expect([await ended(cleared), await second.namespace('rows').get('k')]).toEqual([CONFIRMED, undefined]);
  });

  it('does not make setNodes think that its change was replaced', async () => {
    const { first, second, ended, settle } = await openTwo();
    const changes = [first.setNodes('memory://a,b,c,d')];
    await settle();
    watch(first.clear());
    await settle();
    changes.push(second.setNodes('memory://a,b,c,d'));
    expect(await ended(Promise.all(changes))).toEqual([undefined, undefined]);
  });
});

describe('clearable reaches a handle that was not given it', () => {
  it('in another process, with what was made from its entries, and later clears take no lease', async () => {
    const { first, second, ended } = await openTwo();
    const plain = second.namespace('rows');
    const render = vi.fn(() => plain.getOrLoad('1', () => render.mock.calls.length));
    await second.getOrLoad('page', render);
    await plain.set('2', 'old');
    const rows = first.namespace('rows', { clearable: true });
    expect(await ended(rows.clear())).toEqual(CONFIRMED);
    expect([await plain.get('2'), await second.getOrLoad('page', render)]).toEqual([undefined, 2]);
    for (const clearer of [rows, plain]) {
      await plain.set('2', 'new');
      expect([await plain.get('2'), await clearer.clear(), await plain.get('2')]).toEqual([
        'new',
        CONFIRMED,
        undefined,
      ]);
    }
  });

  it('and a page that misses one of its older entries is stored', async () => {
    const cache = await createRig().open();
    await cache.namespace('rows').set('k', 'old');
    const rows = cache.namespace('rows', { clearable: true });
    const render = vi.fn(async () => `${await rows.get('k')}`);
    const page = () => cache.getOrLoad('page', render);
    expect([await page(), await page(), render.mock.calls.length]).toEqual(['undefined', 'undefined', 1]);
  });

  it('that was opened earlier, in a fixed fleet too', async () => {
    const cache = await createRig().open();
    const below = cache.namespace('a').namespace('b');
    await below.set('k', 1);
    await cache.namespace('a', { clearable: true }).clear();
    expect(await below.get('k')).toBeUndefined();
  });

  it('for any number of namespaces, in a record of bounded size, and spares sessions', async () => {
    const { first, second, ended, node } = await openTwo();
    const sessions = second.namespace('tenant:sessions', { sessions: true });
    await Promise.all([
      second.namespace('tenant:2999').set('k', 1),
      sessions.set('id', 1),
      second.namespace('other').set('k', 1),
    ]);
    const tenants = numbered(3000, 'tenant:').map((name) => first.namespace(name, { clearable: true }));
    await ended(tenants[2999].clear());
    expect([
      await second.namespace('tenant:2999').get('k'),
      await sessions.get('id'),
      await second.namespace('other').get('k'),
    ]).toEqual([undefined, 1, 1]);
    expect((await node('a').get(KEY)).bytes.length).toBeLessThan(2000);
  });
});

it.each([
  ['write', (rows) => rows.write('new', () => {})],
  ['set', (rows) => rows.set('new', 1, { ttl: 1 })],
])('a filter is told of a %s by an idle process that was not given it', async (_, insert) => {
  const { first, second, ended, clock } = await openTwo();
  const rows = first.namespace('rows', { filter: { capacity: 10 } });
  expect(await ended(rows.filter.rebuild(() => []))).toMatchObject(CONFIRMED);
  expect(await insert(second.namespace('rows'))).toMatchObject(CONFIRMED);
  await clock.advance(10);
  expect([await rows.getOrLoad('new', () => 'found'), await rows.getOrLoad('junk', () => 'found')]).toEqual([
    'found',
    undefined,
  ]);
});
