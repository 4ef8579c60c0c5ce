import { createCache } from 'ringway';
import { describe, expect, it, onTestFinished } from 'vitest';
import { BARE, busy, KEY, KEYS, namesOf, setAll, valuesIn, warnings, writesOf } from './record-rig.ts';
import { createRig, watch } from './rig.ts';

const PACE = { ...BARE, settleFor: '6s', switchFor: '5s', pointsPerWeight: 32 };

describe('a deployment', () => {
  it('that adds a node is followed once the old processes have gone, and no key is lost or stale', async () => {
    const rig = createRig('memory://a,b,c');
    const old = await rig.open(PACE);
    await setAll(old, 'old');
    const fresh = await rig.open(PACE, 'memory://a,b,c,d');
    await busy(rig, [old, fresh], 20);
    expect([namesOf(fresh), await valuesIn(fresh)]).toEqual([['a', 'b', 'c'], new Set(['old'])]);
    await setAll(fresh, 'new');
    expect(await valuesIn(old)).toEqual(new Set(['new']));
    await old.close();
    for (let second = 0; second < 25; second++) {
      expect((await fresh.getMany(KEYS)).size).toBe(60);
      await rig.clock.advance(1000);
    }
    expect([namesOf(fresh), fresh.stats().phase, rig.errors]).toEqual([['a', 'b', 'c', 'd'], undefined, []]);
  });

  it('waits for every node that it lists to answer', async () => {
    const rig = createRig('memory://a');
    await (await rig.open(PACE)).close();
    rig.fail({ node: 'b' });
    const cache = await rig.open(PACE, 'memory://a,b');
    await busy(rig, [cache], 15);
    expect([namesOf(cache), await setAll(cache, 1)]).toEqual([['a'], Array(60).fill({ confirmed: true })]);
    rig.heal();
    await busy(rig, [cache], 5);
    expect(namesOf(cache)).toEqual(['a', 'b']);
  });

  it('that drops a node keeps it while it answers, says so, and lets it go as soon as it is down', async () => {
    const [rig, warned] = [createRig('memory://a,b,c'), warnings()];
    await (await rig.open(PACE)).close();
    const cache = await rig.open(PACE, 'memory://a,b');
    await busy(rig, [cache], 20);
    expect([namesOf(cache), warned()]).toEqual([['a', 'b', 'c'], [expect.stringContaining('ringway reshard')]]);
    rig.fail({ node: 'c' });
    await busy(rig, [cache], 7);
    expect(await setAll(cache, 1)).not.toContainEqual({ confirmed: false });
    await busy(rig, [cache], 7);
    expect(namesOf(cache)).toEqual(['a', 'b']);
  });

  it('takes new ring settings, but no fewer replicas', async () => {
    const [rig, warned] = [createRig('memory://a,b'), warnings()];
    const single = await rig.open(PACE);
    const double = await rig.open({ ...PACE, replicas: 2 });
    await setAll(single, 'old');
    await double.delete(KEYS);
    expect(await valuesIn(single)).toEqual(new Set());
    await single.close();
    await busy(rig, [double], 25);
    await double.close();
    const again = await rig.open(PACE);
    await busy(rig, [again], 25);
    await again.set('k', 1);
    expect([await rig.holders('k'), warned()]).toEqual([['a', 'b'], [expect.stringContaining('lower replicas')]]);
  });

  it('is followed by processes that take a call only now and then', async () => {
    const rig = createRig('memory://a');
    await (await rig.open(PACE)).close();
    const cache = await rig.open(PACE, 'memory://a,b');
    await rig.clock.advance('20s');
    await busy(rig, [cache], 1);
    expect(cache.stats().phase).toBe('announce');
  });

  it('is followed by a run of processes that each live for a second', async () => {
    const rig = createRig('memory://a');
    await (await rig.open(PACE)).close();
    const seen = new Set();
    for (let run = 0; run < 30; run++) {
      const cache = await rig.open(PACE, 'memory://a,b');
      expect(await cache.getOrLoad(KEYS[0], () => run)).toBe(0);
      seen.add(`${cache.stats().phase} ${namesOf(cache)}`);
      await rig.clock.advance(1000);
      await cache.close();
    }
    expect([...seen]).toEqual(['undefined a', 'announce a,b', 'switch a,b', 'drain a,b', 'undefined a,b']);
  });
});

describe('no wish', () => {
  it('of a script with half the list moves anything, also while the application is idle', async () => {
    const rig = createRig('memory://a,b,c,d');
    warnings();
    const application = await rig.open(PACE);
    await setAll(application, 'old');
    const script = await rig.open({ ...PACE, hashTag: '{}' }, 'memory://a,b');
    await busy(rig, [script], 30);
    await script.delete(KEYS);
    expect([await valuesIn(application), application.stats().record.epoch]).toEqual([new Set(), 0]);
  });

  it('of such a script drops a node for one request that fails', async () => {
    const rig = createRig('memory://a,b,c');
    warnings();
    await (await rig.open(PACE)).close();
    const script = await rig.open(PACE, 'memory://a,b');
    await busy(rig, [script], 10);
    const held = rig.holdRequest({ node: 'c', key: KEY });
    while (!held.isCaught()) await busy(rig, [script], 1);
    await held.timeOut();
    await busy(rig, [script], 3);
    expect(script.stats().record.epoch).toBe(0);
  });

  it('is made for a list that setNodes has replaced, or for the wish that led to it', async () => {
    const rig = createRig('memory://a,b');
    warnings();
    await (await rig.open(PACE)).close();
    const wisher = await rig.open(PACE, 'memory://a,c');
    await busy(rig, [wisher], 25);
    expect(namesOf(wisher)).toEqual(['a', 'b', 'c']);
    const operator = await rig.open(PACE, 'memory://a,b,c');
    watch(operator.setNodes('memory://a'));
    await busy(rig, [operator], 15);
    await operator.close();
    const late = await rig.open(PACE);
    await busy(rig, [wisher, late], 20);
    await late.close();
    await busy(rig, [wisher], 20);
    expect(namesOf(wisher)).toEqual(['a']);
  });

  it('is cast by a process that cannot write, which follows the record', async () => {
    const rig = createRig('memory://a,b');
    await setAll(await rig.open(PACE), 'v');
    rig.fail({ op: 'put' }, 'REFUSED');
    const reader = await rig.open(PACE, 'memory://a,c');
    await busy(rig, [reader], 20);
    expect([namesOf(reader), (await reader.getMany(KEYS)).size]).toEqual([['a', 'b'], 60]);
  });

  it('is written while all agree, and an idle process sends nothing', async () => {
    const rig = createRig('memory://a,b,c');
    const caches = [await rig.open(PACE), await rig.open(PACE)];
    const written = writesOf(rig).length;
    await busy(rig, caches, 20);
    expect(writesOf(rig)).toHaveLength(written);
    expect(await rig.trace(() => rig.clock.advance('1h'))).toEqual([]);
  });
});

describe('a lone call after an idle time', () => {
  it.each([
    ['get', (cache) => cache.get('k')],
    ['getMany', (cache) => cache.getMany(['k'])],
    ['delete', (cache) => cache.delete('k')],
  ])('sends its %s together with the reading of the record, and waits for both', async (_, call) => {
    const rig = createRig();
    const cache = await rig.open(PACE);
    await rig.clock.advance('1m');
    const held = rig.holdReply({ op: 'get', key: KEY });
    const called = watch(call(cache));
    await rig.settle();
    expect([rig.requests({ key: 'k' }).length, called.pending]).toEqual([1, true]);
    await held.release();
    expect([rig.requests({ key: 'k' }).length, called.pending]).toEqual([1, undefined]);
  });

  it('does not overtake an earlier write that waits for the record', async () => {
    const rig = createRig();
    const router = await rig.openRouter({ coordinate: true });
    await rig.clock.advance('1m');
    const [, read] = await Promise.all([router.set('k', 'v'), router.get('k')]);
    expect(String(read)).toBe('v');
  });

  it('finds a single node that was flushed ready at once', async () => {
    const rig = createRig();
    const cache = await rig.open(PACE);
    await rig.clock.advance('6s');
    await rig.node('a').delete(KEY, 'always');
    await cache.getOrLoad('k', () => 1);
    expect([await cache.get('k'), await rig.holders(KEY), rig.errors]).toEqual([1, ['a'], []]);
  });
});

describe('nodes that take no record', () => {
  it('are used by the own list of a process that has never seen one, until one appears', async () => {
    const rig = createRig('memory://a,b');
    rig.fail({ op: 'put', key: KEY }, 'REFUSED');
    const cache = await rig.open(PACE, 'memory://a');
    await busy(rig, [cache], 5);
    expect([await cache.set('k', 1), await cache.get('k')]).toEqual([{ confirmed: true }, 1]);
    rig.heal();
    await rig.open(PACE);
    await busy(rig, [cache], 3);
    expect(namesOf(cache)).toEqual(['a', 'b']);
  });

  it('hold a change up while one of them keeps an older copy', async () => {
    const rig = createRig('memory://a,b');
    const cache = await rig.open(PACE);
    rig.fail({ node: 'b', op: 'put', key: KEY }, 'REFUSED');
    watch(cache.setNodes('memory://b,c'));
    await busy(rig, [cache], 20);
    expect(cache.stats().phase).toBe('announce');
    rig.heal();
    await busy(rig, [cache], 20);
    expect([cache.stats().phase, namesOf(cache)]).toEqual([undefined, ['b', 'c']]);
  });
});

describe('two applications whose lists overlap', () => {
  it('are told to take a name each, once they have disagreed for long', async () => {
    const rig = createRig();
    const caches = [await rig.open(PACE, 'memory://a,b'), await rig.open(PACE, 'memory://b,c')];
    await busy(rig, caches, 50);
    expect(rig.errors).toEqual([]);
    await busy(rig, caches, 30);
    expect(rig.errors).toMatchObject(Array(2).fill({ message: expect.stringContaining('own name in coordinate') }));
  });

  it('are refused within one process, unless they have names, a prefix or equal lists', async () => {
    const open = async (url, options) => {
      const cache = await createCache(url, options);
      onTestFinished(() => cache.close());
      return cache;
    };
    const first = await open('memory://a,b');
    await expect(open('memory://b,c')).rejects.toThrow(/its own name in coordinate/);
    await Promise.all([open('memory://b,c', { coordinate: 'other' }), open('memory://b,d', { prefix: 'other' })]);
    await first.set('k', 1);
    expect(await (await open('memory://b,a')).get('k')).toBe(1);
  });
});

describe('memory nodes', () => {
  it('without a name belong to one cache, which needs no record until its nodes change', async () => {
    const [one, other] = [
      await createCache('memory://', { viewLease: 20, switchFor: 0 }),
      await createCache('memory://'),
    ];
    await one.set('k', 1);
    expect([await other.get('k'), one.stats().record]).toEqual([undefined, undefined]);
    await one.setNodes('memory://?nodes=2');
    expect(one.stats().nodes).toHaveLength(2);
    await Promise.all([one.close(), other.close()]);
  });

  it('with a name are shared until their last user closes', async () => {
    const [one, other] = [await createCache('memory://shop'), await createCache('memory://shop')];
    await one.set('k', 1);
    await one.close();
    expect(await other.get('k')).toBe(1);
    await other.close();
    const later = await createCache('memory://shop');
    expect(await later.get('k')).toBeUndefined();
    await later.close();
  });
});
