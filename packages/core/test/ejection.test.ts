import { inflateRawSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { BARE, busy, evict, KEY, KEYS, namesOf, setAll, valuesIn } from './record-rig.ts';
import { createRig, keyOn, watch } from './rig.ts';

const PACE = { ...BARE, ejectAfter: '6s', settleFor: '6s', switchFor: '5s' };
const ALL_CONFIRMED = Array(60).fill({ confirmed: true });

const ejectedIn = (cache) => cache.stats().record.ejected ?? [];

async function until(rig, caches, test, seconds = 200) {
  let passed = 0;
  for (; !test(); passed++) {
    if (passed === seconds) throw new Error(`Still waiting after ${seconds} s`);
    await busy(rig, caches, 1);
  }
  return passed;
}

/** Kills a node until it is ejected, and lets it return. Gives the seconds that the return took to begin. */
async function cycle(rig, caches, node) {
  rig.fail({ node });
  await until(rig, caches, () => ejectedIn(caches[0]).length > 0 && !caches[0].stats().phase);
  rig.heal();
  const seconds = await until(rig, caches, () => caches[0].stats().phase, 2000);
  await until(rig, caches, () => caches.every((cache) => !cache.stats().phase));
  return seconds;
}

describe('a dead node', () => {
  it('gives its keys to the others within ejectAfter and three view leases, and moves no other key', async () => {
    const rig = createRig('memory://a,b,c');
    const caches = [await rig.open(PACE), await rig.open(PACE)];
    const onA = await keyOn({ 'a,b,c': 'a' }, '', 'kept');
    await caches[0].set(onA, 1);
    rig.fail({ node: 'c' });
    await busy(rig, caches, 6);
    expect(ejectedIn(caches[0])).toEqual([]);
    await busy(rig, caches, 9);
    expect(await setAll(caches[0], 'v')).toEqual(ALL_CONFIRMED);
    expect([(await caches[1].getMany([...KEYS, onA])).size, ejectedIn(caches[1])]).toEqual([61, ['c']]);
  });

  it('is ejected although the process falls idle after the call that found it dead', async () => {
    const rig = createRig('memory://a,b,c');
    const cache = await rig.open(PACE);
    rig.fail({ node: 'c' });
    await cache.getMany(KEYS);
    await rig.clock.advance('15s');
    expect(await setAll(cache, 'v')).toEqual(ALL_CONFIRMED);
  });

  it('is ejected from a fleet that has only just grown to three', async () => {
    const rig = createRig('memory://a,b');
    await (await rig.open(PACE)).close();
    const cache = await rig.open({ ...PACE, switchFor: '1m' }, 'memory://a,b,c');
    await until(rig, [cache], () => cache.stats().phase === 'switch');
    rig.fail({ node: 'c' });
    await busy(rig, [cache], 25);
    expect([ejectedIn(cache), await setAll(cache, 'v')]).toEqual([['c'], ALL_CONFIRMED]);
  });

  it('is ejected from a fleet that grew to three while the application was idle', async () => {
    const rig = createRig('memory://a,b');
    const [cache, operator] = [await rig.open(PACE), await rig.open({ ...PACE, ejectAfter: Infinity })];
    watch(operator.setNodes('memory://a,b,c', { switchFor: '1m' }));
    await until(rig, [operator], () => operator.stats().phase === 'switch');
    await operator.close();
    await busy(rig, [cache], 1);
    rig.fail({ node: 'c' });
    await busy(rig, [cache], 20);
    expect([ejectedIn(cache), await setAll(cache, 'v')]).toEqual([['c'], ALL_CONFIRMED]);
  });

  it('is ejected from a fleet that grew to three and took no call before it died', async () => {
    const rig = createRig('memory://a,b');
    const cache = await rig.open(PACE);
    // Like a command, it has no say in whether the fleet ejects.
    const operator = await rig.open({ ...PACE, ejectAfter: Infinity, settleFor: '1h' });
    watch(operator.setNodes('memory://a,b,c'));
    await rig.clock.advance('20s');
    await operator.close();
    rig.fail({ node: 'c' });
    await busy(rig, [cache], 20);
    expect([ejectedIn(cache), await setAll(cache, 'v')]).toEqual([['c'], ALL_CONFIRMED]);
  });

  it.each([
    ['at rest', 'abc', 'announce'],
    ['during a change', 'ab', 'drain'],
  ])('that was struck %s counts again when it is back and another has died', async (_, first, phase) => {
    const rig = createRig(`memory://${[...first]}`);
    const cache = await rig.open(PACE);
    watch(cache.setNodes('memory://a,b,c', { switchFor: '1m' }));
    await busy(rig, [cache], 5);
    rig.fail({ node: 'c' });
    await until(rig, [cache], () => cache.stats().phase === phase);
    rig.heal();
    rig.fail({ node: 'b' });
    await busy(rig, [cache], 60);
    expect([ejectedIn(cache), await setAll(cache, 'v')]).toEqual([['b'], ALL_CONFIRMED]);
  });

  it('returns by itself with its old entries ignored, and the keys in use stay warm', async () => {
    const rig = createRig('memory://a,b,c');
    const cache = await rig.open(PACE);
    await setAll(cache, 'old');
    rig.fail({ node: 'c' });
    await busy(rig, [cache], 20);
    await cache.delete(KEYS);
    const [inUse, unused] = [KEYS.slice(0, 30), KEYS.slice(30)];
    await Promise.all(inUse.map((key) => cache.set(key, 'new')));
    rig.heal();
    for (let second = 0; second < 25; second++) {
      expect([...(await cache.getMany(inUse)).values()]).toEqual(Array(30).fill('new'));
      await rig.clock.advance(1000);
    }
    const late = await rig.open(PACE);
    expect([ejectedIn(late), late.stats().phase, (await late.getMany(unused)).size]).toEqual([[], undefined, 0]);
  });

  it('revives nothing on the nodes that stand in for it a second time', async () => {
    const rig = createRig('memory://a,b,c');
    const cache = await rig.open(PACE);
    rig.fail({ node: 'c' });
    await busy(rig, [cache], 20);
    await setAll(cache, 'old');
    rig.heal();
    await busy(rig, [cache], 25);
    await cache.delete(KEYS);
    rig.fail({ node: 'c' });
    await busy(rig, [cache], 20);
    expect([ejectedIn(cache), await valuesIn(await rig.open(PACE))]).toEqual([['c'], new Set()]);
  });

  it('that flaps waits longer each time, and costs the other nodes no entry', async () => {
    const rig = createRig('memory://a,b,c');
    const quick = { ...PACE, viewLease: '1s', ejectAfter: '1s', switchFor: 0, ttl: '1d', pointsPerWeight: 2048 };
    const [cache, sleeper] = [await rig.open(quick), await rig.open(quick)];
    const onA = await keyOn({ 'a,b,c': 'a' });
    await cache.set(onA, 1);
    const waits = [];
    for (let time = 0; time < 4; time++) waits.push(await cycle(rig, [cache], 'c'));
    expect(waits[3]).toBeGreaterThan(waits[1] + 4);
    for (let time = 0; time < 6; time++) {
      await rig.clock.advance('1h');
      await cycle(rig, [cache], 'bc'[time % 2]);
    }
    const { links } = JSON.parse(inflateRawSync((await rig.node('a').get(KEY)).bytes.subarray(14)).toString());
    expect([links.length, await sleeper.get(onA), sleeper.stats().record.generation]).toEqual([1, 1, 1]);
  });

  it('costs the other nodes no entry when its invalidations have overflowed their queue', async () => {
    const rig = createRig('memory://a,b,c');
    const cache = await rig.open({ ...PACE, maxDeferred: 1 });
    const onA = await keyOn({ 'a,b,c': 'a' }, '', 'kept');
    await cache.set(onA, 1);
    rig.fail({ node: 'c' });
    await cache.delete(KEYS);
    await busy(rig, [cache], 20);
    expect([ejectedIn(cache), await cache.get(onA)]).toEqual([['c'], 1]);
  });

  it('stays ejected through a deployment that adds a node, and leaves with one that drops it', async () => {
    const rig = createRig('memory://a,b,c');
    const first = await rig.open(PACE);
    rig.fail({ node: 'c' });
    await busy(rig, [first], 20);
    await first.close();
    const second = await rig.open(PACE, 'memory://a,b,c,d');
    await busy(rig, [second], 25);
    expect([namesOf(second), ejectedIn(second), await setAll(second, 'v')]).toEqual([
      [...'abcd'],
      ['c'],
      ALL_CONFIRMED,
    ]);
    await second.close();
    const third = await rig.open(PACE, 'memory://a,b,d');
    await busy(rig, [third], 25);
    expect([namesOf(third), (await third.getMany(KEYS)).size]).toEqual([[...'abd'], 60]);
  });
});

describe('no node is ejected', () => {
  it('by a process with a broken route, while another reaches it', async () => {
    const rig = createRig('memory://a,b,c');
    const caches = [await rig.open(PACE), await rig.open(PACE)];
    rig.fail({ by: caches[0], node: 'c' });
    await busy(rig, caches, 40);
    expect(caches[0].stats().record.epoch).toBe(0);
  });

  it.each(['AUTH_FAILED', 'MISCONFIGURED', 'REFUSED', 'UNAVAILABLE'])('for answering with %s', async (code) => {
    const rig = createRig('memory://a,b,c');
    const cache = await rig.open(PACE);
    rig.fail({ node: 'c' }, code);
    await busy(rig, [cache], 20);
    expect(cache.stats().record.epoch).toBe(0);
  });

  it('for being down with gaps', async () => {
    const rig = createRig('memory://a,b,c');
    const cache = await rig.open(PACE);
    for (let time = 0; time < 5; time++) {
      rig.fail({ node: 'c' });
      await busy(rig, [cache], 5);
      rig.heal();
      await busy(rig, [cache], 3);
    }
    expect(cache.stats().record.epoch).toBe(0);
  });

  it('for one refusal, although ejectAfter is shorter than probeInterval', async () => {
    const rig = createRig('memory://a,b,c');
    const cache = await rig.open({ ...PACE, viewLease: 100, ejectAfter: 200, probeInterval: '1s' });
    rig.fail({ node: 'c' });
    await cache.getMany(KEYS);
    rig.heal();
    await busy(rig, [cache], 5);
    expect(cache.stats().record.epoch).toBe(0);
  });

  it.each([
    ['from a fleet of two', 'memory://a,c', {}],
    ['with ejectAfter: Infinity', 'memory://a,b,c', { ejectAfter: Infinity }],
  ])('%s, where one node gives a view lease', async (_, url, options) => {
    const rig = createRig(url);
    const cache = await rig.open({ ...PACE, ...options });
    for (const node of 'bc') rig.fail({ node });
    await busy(rig, [cache], 20);
    expect(cache.stats().record).toEqual({ generation: 1, epoch: 0, viewLeaseMs: 3000 });
  });

  it('until the processes that never eject have gone', async () => {
    const rig = createRig('memory://a,b,c');
    const old = await rig.open({ ...PACE, ejectAfter: Infinity });
    const fresh = await rig.open(PACE);
    await busy(rig, [old, fresh], 15);
    rig.fail({ node: 'c' });
    await busy(rig, [old, fresh], 20);
    expect(ejectedIn(fresh)).toEqual([]);
    rig.heal();
    await old.close();
    await busy(rig, [fresh], 15);
    rig.fail({ node: 'c' });
    await busy(rig, [fresh], 15);
    expect(ejectedIn(fresh)).toEqual(['c']);
  });
});

describe('once most nodes have lost the record', () => {
  /** Node `c` is ejected and misses a delete, while `lone` reaches only `c`. Then the other two lose the record. */
  async function forgetEjection(rig, most, lone) {
    rig.fail({ by: most, node: 'c' });
    for (const node of 'ab') rig.fail({ by: lone, node });
    await until(rig, [most, lone], () => ejectedIn(most).length > 0 && !most.stats().phase);
    expect(await most.delete(KEYS)).toEqual({ confirmed: true });
    await most.close();
    await evict(rig, 'ab');
  }

  async function openTwo(options = PACE) {
    const rig = createRig('memory://a,b,c');
    const [most, lone] = [await rig.open(options), await rig.open(options)];
    await setAll(most, 'old');
    return { rig, most, lone };
  }

  async function expectColdStart(rig, reader) {
    await busy(rig, [reader], 8);
    expect([await valuesIn(reader), await setAll(reader, 'new')]).toEqual([new Set(), ALL_CONFIRMED]);
  }

  it.each([
    ['starts', PACE],
    ['starts, and itself ejects nothing,', { ...PACE, ejectAfter: Infinity }],
    ['was cut off with it', undefined],
  ])('a process that %s trusts no node that may have been ejected', async (_, options) => {
    const { rig, most, lone } = await openTwo();
    await forgetEjection(rig, most, lone);
    if (options) await lone.close();
    rig.heal();
    await expectColdStart(rig, options ? await rig.open(options) : lone);
  });

  it('a process does not trust a node that comes back only after the others', async () => {
    const { rig, most, lone } = await openTwo();
    await forgetEjection(rig, most, lone);
    rig.heal();
    rig.fail({ node: 'c' });
    await busy(rig, [lone], 2);
    rig.heal();
    await expectColdStart(rig, lone);
  });

  it('a process that lost its view just before the ejection does not trust the node', async () => {
    const { rig, most, lone } = await openTwo({ ...PACE, ejectAfter: '30s' });
    rig.fail({ node: 'c' });
    await busy(rig, [most, lone], 28);
    await forgetEjection(rig, most, lone);
    rig.heal();
    await expectColdStart(rig, lone);
  });

  it.each(['before', 'after'])(
    'a process does not trust the node if one with a shorter ejectAfter started %s its last view',
    async (when) => {
      const rig = createRig('memory://a,b,c');
      const lone = await rig.open({ ...PACE, ejectAfter: '30s' });
      await setAll(lone, 'old');
      await busy(rig, [lone], 40);
      if (when === 'after') rig.fail({ node: 'c' });
      const most = await rig.open(PACE);
      if (when === 'before') await busy(rig, [most, lone], 40);
      await forgetEjection(rig, most, lone);
      rig.heal();
      await expectColdStart(rig, lone);
    },
  );

  it('a process does not trust a node whose ejection its own veto had held back', async () => {
    const { rig, most, lone } = await openTwo({ ...PACE, ejectAfter: '30s' });
    rig.fail({ by: most, node: 'c' });
    rig.fail({ by: lone, node: 'a' });
    // The veto is about to be cast again, and so has only two thirds of its time left.
    await busy(rig, [most, lone], 33);
    await forgetEjection(rig, most, lone);
    rig.heal();
    await expectColdStart(rig, lone);
  });

  it('an idle process does not trust a node that has lost the record too, but kept its entries', async () => {
    const { rig, most, lone } = await openTwo();
    rig.fail({ by: most, node: 'c' });
    await busy(rig, [most], 20);
    expect(await most.delete(KEYS)).toEqual({ confirmed: true });
    await most.close();
    await evict(rig, 'abc');
    rig.heal();
    await expectColdStart(rig, lone);
  });

  it('the last node stays warm if the others went down one after the other', async () => {
    const rig = createRig('memory://a,b,c');
    const cache = await rig.open({ ...PACE, ejectAfter: '30s' });
    await setAll(cache, 'v');
    for (const node of 'ab') {
      rig.fail({ node });
      await busy(rig, [cache], 5);
    }
    await evict(rig, 'ab');
    rig.heal();
    await busy(rig, [cache], 8);
    expect((await cache.getMany(KEYS)).size).toBe(60);
  });

  it('the others stay warm if the outage was too short for an ejection', async () => {
    const rig = createRig('memory://a,b,c');
    const cache = await rig.open({ ...PACE, ejectAfter: '30s' });
    await setAll(cache, 'v');
    for (const node of 'ab') rig.fail({ node });
    await busy(rig, [cache], 10);
    await evict(rig, 'ab');
    rig.heal();
    await busy(rig, [cache], 8);
    expect((await cache.getMany(KEYS)).size).toBe(60);
  });
});

describe('with exactly half of the nodes', () => {
  it('an idle process sends them nothing, although an ejection was about to fall due', async () => {
    const rig = createRig('memory://a,b,c,d');
    const cache = await rig.open({ ...PACE, ejectAfter: 6020 });
    rig.fail({ node: 'd' });
    await cache.getMany(KEYS);
    await rig.clock.advance(7510);
    rig.fail({ node: 'c' });
    await rig.clock.advance('5s');
    const sent = rig.requests({ node: 'a' }).length;
    await rig.clock.advance('5s');
    expect([rig.requests({ node: 'a' }).length - sent, ejectedIn(cache)]).toEqual([0, []]);
  });

  it('an idle process reads the record twice in a view lease while a change waits, and then ends it', async () => {
    const rig = createRig('memory://a,b,c,d');
    const cache = await rig.open(PACE);
    rig.fail({ node: 'd' });
    await until(rig, [cache], () => cache.stats().phase);
    rig.fail({ node: 'c' });
    const readsIn = async (time) =>
      (await rig.trace(() => rig.clock.advance(time))).filter((r) => r === `get a ${KEY}`);
    await rig.clock.advance('5s');
    expect(await readsIn('30s')).toHaveLength(20);
    rig.heal();
    await rig.clock.advance('1m');
    expect([await readsIn('30s'), cache.stats().phase, ejectedIn(cache)]).toEqual([[], undefined, []]);
  });
});

describe('without half of the nodes', () => {
  it('a process that owes invalidations sends them within a fifth of probeInterval of the return', async () => {
    const rig = createRig('memory://a');
    const cache = await rig.open(PACE);
    for (let offsetMs = 0; offsetMs < 1000; offsetMs += 170) {
      await cache.set('k', 1);
      rig.fail({ node: 'a' });
      await busy(rig, [cache], 5);
      await cache.delete('k');
      await rig.clock.advance(1000 + offsetMs);
      rig.heal();
      await rig.clock.advance(200);
      expect(await rig.holders('k')).toEqual([]);
      await busy(rig, [cache], 5);
    }
  });

  it('a process that is cut off with an ejected node serves nothing from it', async () => {
    const rig = createRig('memory://a,b,c');
    const [most, lone] = [await rig.open(PACE), await rig.open(PACE)];
    await setAll(most, 'old');
    rig.fail({ by: most, node: 'c' });
    for (const node of 'ab') rig.fail({ by: lone, node });
    await busy(rig, [most, lone], 20);
    expect(await setAll(most, 'new')).toEqual(ALL_CONFIRMED);
    expect([await valuesIn(lone), lone.stats().record.problem]).toEqual([new Set(), expect.stringContaining('half')]);
    rig.heal();
    await busy(rig, [most, lone], 5);
    expect([await valuesIn(lone), lone.stats().record.generation]).toEqual([new Set(['new']), 1]);
  });

  it('the cache is off until setNodes names the nodes that live', async () => {
    const rig = createRig('memory://a,b,c');
    const [cache, operator] = [await rig.open(PACE), await rig.open(PACE)];
    for (const node of 'bc') rig.fail({ node });
    await busy(rig, [cache], 20);
    expect(await setAll(cache, 1)).not.toContainEqual({ confirmed: true });
    await expect(operator.setNodes('memory://a,b,x,c')).rejects.toMatchObject({ code: 'UNAVAILABLE' });
    const changed = watch(operator.setNodes('memory://a'));
    await busy(rig, [cache], 8);
    expect([changed, await setAll(cache, 2)]).toEqual([{ value: undefined }, ALL_CONFIRMED]);
  });

  it('a node that is misconfigured is reported once', async () => {
    const rig = createRig('memory://a');
    rig.fail({ node: 'a' }, 'MISCONFIGURED');
    await busy(rig, [await rig.open(PACE)], 5);
    expect(rig.errors).toMatchObject([{ code: 'MISCONFIGURED', node: 'a' }]);
  });

  it('the gutter still stands in', async () => {
    const rig = createRig('memory://a');
    const cache = await rig.open({ ...PACE, gutter: 'memory://spare' });
    rig.fail({ node: 'a' });
    await busy(rig, [cache], 10);
    await cache.getOrLoad('k', () => 1);
    expect(await cache.get('k')).toBe(1);
    await cache.delete('k');
    expect(await cache.get('k')).toBeUndefined();
  });
});
