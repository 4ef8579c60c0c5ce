import fc from 'fast-check';
import { createMemoryStore, createRouter } from 'ringway';
import { describe, expect, it } from 'vitest';
import { openHeld } from './by-hand.ts';
import { createRig, keyOn, watch } from './rig.ts';

const text = async (router, key) => (await router.get(key))?.toString();

/** `k` holds 5 for a minute on node a, from which it is to move to b. */
async function moving() {
  const rig = createRig();
  await (await rig.openRouter()).set('k', '5', { ttl: '1m', flags: 0 });
  return { ...rig, openIn: (phase) => rig.openRouter({ previous: 'memory://a', phase }, 'memory://b') };
}

it.each([
  ['announce', '5', 'a', 'a'],
  ['switch', '5', 'b', 'b'],
  ['drain', undefined, 'a', 'b'],
])('in %s reads %s, which leaves it on %s, and writes to %s', async (phase, value, holder, home) => {
  const { openIn, holders } = await moving();
  const router = await openIn(phase);
  expect([await text(router, 'k'), await holders('k'), router.locate('k')]).toEqual([value, [holder], [home]]);
  await router.set('k', '6');
  expect(await holders('k')).toEqual([home]);
});

it.each([
  ['get', (router) => text(router, 'k'), '5'],
  ['getMany', async (router) => (await router.getMany(['k'])).size, 1],
  ['getWithVersion', async (router) => `${(await router.getWithVersion('k')).value}`, '5'],
  ['add', (router) => router.add('k', '0', { ttl: '1h' }), false],
  ['increment', (router) => router.increment('k', 1, { ttl: '1h' }), 6],
])('in switch, %s moves the key with its expiry, and a process in announce finds it', async (_, call, result) => {
  const { openIn, clock, holders, node } = await moving();
  await clock.advance('20s');
  expect(await call(await openIn('switch'))).toBe(result);
  expect([await holders('k'), await node('b').ttlOf('k')]).toEqual([['b'], 40_000]);
  expect(await call(await openIn('announce'))).toBe(result === 6 ? 7 : result);
  expect(await holders('k')).toEqual(['b']);
});

it("takes the call's lifetime if the old node cannot tell the key's, and without one leaves the key there", async () => {
  const { openIn, node, holders } = await moving();
  node('a').ttlOf = async () => undefined;
  const router = await openIn('switch');
  expect([await text(router, 'k'), await holders('k')]).toEqual(['5', ['a']]);
  expect([await router.increment('k', 1, { ttl: 7000 }), await node('b').ttlOf('k')]).toEqual([6, 7000]);
});

it('takes back a copy that a delete has overtaken', async () => {
  const { openIn, holdRequest, holders, clock } = await moving();
  const [reader, writer] = [await openIn('switch'), await openIn('drain')];
  const copy = holdRequest({ by: reader, node: 'b', op: 'put' });
  watch(reader.get('k'));
  await clock.advance('6s');
  await writer.delete('k');
  await copy.release();
  expect(await holders('k')).toEqual([]);
});

it('finds a key that another process moves between its two looks', async () => {
  const { openIn, holdRequest } = await moving();
  const reader = await openIn('switch');
  const look = holdRequest({ by: reader, node: 'a', op: 'get' });
  const read = text(reader, 'k');
  await (await openIn('switch')).get('k');
  await look.release();
  expect(await read).toBe('5');
});

it.each(['add', 'increment', 'set', 'delete'])('rejects %s while the old owner cannot be asked', async (call) => {
  const { openIn, fail } = await moving();
  fail({ node: 'a' });
  await expect((await openIn('switch'))[call]('k', call === 'increment' ? 1 : '1')).rejects.toMatchObject({
    node: 'a',
  });
});

it('keeps a counter whose dead replica leaves the fleet with a delete still owed', async () => {
  const { openRouter, fail, move, clock } = createRig('memory://a,b?replicas=2');
  const key = await keyOn({ 'a,b': 'a,b' });
  const router = await openRouter();
  fail({ node: 'b' });
  await router.increment(key);
  await move(router, 'memory://a', { switchFor: 10 });
  await clock.advance('5s');
  expect(await router.increment(key)).toBe(2);
});

describe.each([
  ['one holder', 'memory://a', 'memory://b'],
  ['an old owner that stays a replica', 'memory://a?replicas=2', 'memory://a,b?replicas=2'],
])('with %s, however the requests of two processes are delayed', async (_, previous, next) => {
  const key = await keyOn({ 'a,b': 'b' });
  const STAGES = [[previous], ...['announce', 'switch', 'drain'].map((phase) => [next, { previous, phase }]), [next]];

  /** A pair of routers for each two stages that can meet. Each request waits for the next of `delays`, in ticks. */
  async function pairsWith(delays) {
    const clock = {
      now: () => 0,
      setTimer(_ms, task, { background = false } = {}) {
        if (!background) setImmediate(task);
        return () => {};
      },
    };
    const nodes = Object.fromEntries(['a', 'b'].map((name) => [name, createMemoryStore({}, { name, clock })]));
    let turn = 0;
    function memory({ host }) {
      let line = Promise.resolve();
      const wait = async () => {
        for (let ticks = delays[turn++ % delays.length]; ticks > 0; ticks--) await new Promise(setImmediate);
      };
      const send = (op, args) => (line = line.then(wait).then(() => nodes[host][op](...args)));
      const ops = ['get', 'put', 'delete', 'increment', 'ttlOf'].map((op) => [op, (...args) => send(op, args)]);
      return { ...Object.fromEntries(ops), close: async () => {} };
    }
    const routers = [];
    for (const [url, options] of STAGES)
      routers.push(await openHeld(createRouter, url, { ...options, clock, stores: { memory } }));
    return routers.slice(1).map((ahead, index) => [routers[index], ahead]);
  }

  const check = (run) =>
    fc.assert(
      fc.asyncProperty(fc.array(fc.nat(6), { minLength: 5, maxLength: 40 }), fc.nat(1), async (delays, from) =>
        run((await pairsWith(delays)).slice(from)),
      ),
      { seed: 1, numRuns: 40 },
    );

  it('a counter gives each number once', () =>
    check(async (pairs) => {
      const counts = [];
      async function count(router) {
        for (let turn = 0; turn < 3; turn++) counts.push(await router.increment(key));
      }
      for (const pair of pairs) await Promise.all(pair.map(count));
      expect(counts.toSorted((one, other) => one - other)).toEqual(counts.map((_count, index) => index + 1));
    }));

  it('a lock is granted once', () =>
    check(async (pairs) => {
      const grants = [];
      for (const pair of pairs) grants.push(...(await Promise.all(pair.map((router) => router.add(key, 'mine')))));
      expect(grants.filter(Boolean)).toHaveLength(1);
    }));
});
