import { describe, expect, it } from 'vitest';
import { createRig, heldLoader, numbered, watch } from './rig.ts';

const started = (load) => load.calls.map(({ args }) => args[0].key);

it('has no limit by default', async () => {
  const { open, settle } = createRig();
  const cache = await open();
  const load = heldLoader();
  for (const key of numbered(200)) watch(cache.getOrLoad(key, load));
  await settle();
  expect(load).toHaveBeenCalledTimes(200);
});

it('starts the waiting loads in order, as running ones succeed, fail or time out', async () => {
  const { open, clock } = createRig();
  const cache = await open({ maxConcurrentLoads: 1 });
  const load = heldLoader();
  for (const key of 'abcd') watch(cache.getOrLoad(key, load, { loadTimeout: key === 'c' ? 100 : 1000 }));
  await clock.advance(0);
  expect(started(load)).toEqual(['a']);
  load.calls[0].resolve(1);
  await clock.advance(0);
  expect(started(load)).toEqual(['a', 'b']);
  load.calls[1].reject('no');
  await clock.advance(99);
  expect(started(load)).toEqual(['a', 'b', 'c']);
  await clock.advance(1);
  expect(started(load)).toEqual(['a', 'b', 'c', 'd']);
});

it('takes no slot for a hit or a caller that joins, and one for a batch', async () => {
  const { open, settle } = createRig();
  const cache = await open({ maxConcurrentLoads: 1, maxQueuedLoads: 0 });
  await cache.set('hit', 0);
  const load = heldLoader();
  watch(cache.getOrLoadMany(['a', 'b'], load));
  await settle();
  const reads = [cache.getOrLoad('hit', load), cache.getOrLoad('a', load)];
  await settle();
  load.calls[0].resolve(new Map([['a', 1]]));
  expect(await Promise.all(reads)).toEqual([0, 1]);
});

describe('overflow', () => {
  it.each([
    [0, 0],
    [2, 2],
    [undefined, 4096],
  ])('with maxQueuedLoads of %s rejects after %d, and frees the key', async (maxQueuedLoads, queued) => {
    const { open, settle, holders } = createRig();
    const cache = await open({ maxConcurrentLoads: 1, maxQueuedLoads, loadTimeout: Infinity, leaseTtl: '1h' });
    const load = heldLoader();
    const keys = numbered(queued + 2);
    const reads = keys.map((key) => watch(cache.getOrLoad(key, load)));
    await settle();
    expect(reads.filter(({ pending }) => pending)).toHaveLength(queued + 1);
    expect(reads.at(-1).error.code).toBe('OVERLOADED');
    expect(await holders(keys.at(-1))).toEqual([]);
  });

  it('rejects a load that has queued for its whole loadTimeout, and loses no slot', async () => {
    const { open, clock } = createRig();
    const cache = await open({ maxConcurrentLoads: 1 });
    const load = heldLoader();
    watch(cache.getOrLoad('a', load));
    const queued = watch(cache.getOrLoad('b', load, { loadTimeout: 100 }));
    await clock.advance(100);
    expect(queued.error.code).toBe('OVERLOADED');
    load.calls[0].resolve(1);
    expect(await cache.getOrLoad('b', () => 2)).toBe(2);
  });

  it('is covered by staleIfError', async () => {
    const { open, clock } = createRig();
    const cache = await open({ maxConcurrentLoads: 1, maxQueuedLoads: 0, ttl: 1, staleIfError: '1h' });
    await cache.set('k', 'old');
    watch(cache.getOrLoad('busy', heldLoader()));
    await clock.advance(1);
    expect(await cache.getOrLoad('k', () => 'new')).toBe('old');
  });
});

describe('a limit on a namespace', () => {
  it('is shared by its handles and the namespaces below, and not by its neighbours', async () => {
    const { open, settle } = createRig();
    const cache = await open();
    const reports = () => cache.namespace('reports', { maxConcurrentLoads: 1 });
    const load = heldLoader();
    watch(reports().getOrLoad('first', load));
    watch(reports().getOrLoad('again', load));
    watch(reports().namespace('daily').getOrLoad('below', load));
    watch(cache.namespace('users', { maxConcurrentLoads: 1 }).getOrLoad('beside', load));
    await settle();
    expect(started(load)).toEqual(['first', 'beside']);
  });

  it("does not lift the cache's, nor use that up while it queues", async () => {
    const { open, settle } = createRig();
    const cache = await open({ maxConcurrentLoads: 2 });
    const load = heldLoader();
    for (const key of 'abc') watch(cache.namespace('narrow', { maxConcurrentLoads: 1 }).getOrLoad(key, load));
    for (const key of 'xyz') watch(cache.namespace('wide', { maxConcurrentLoads: 9 }).getOrLoad(key, load));
    await settle();
    expect(started(load)).toEqual(['a', 'x']);
  });
});

describe('nested loads', () => {
  it('finish under a limit of one, and never run side by side', async () => {
    const { open, clock } = createRig();
    const cache = await open({ maxConcurrentLoads: 1 });
    let [running, most] = [0, 0];
    const query = async () => {
      most = Math.max(most, ++running);
      await new Promise((resolve) => clock.setTimer(1, resolve));
      running--;
    };
    const depthOf = (path) =>
      cache.getOrLoad(path, async () => {
        await query();
        const below = path.length < 3 ? await Promise.all([depthOf(`${path}l`), depthOf(`${path}r`)]) : [0];
        await query();
        return 1 + Math.max(...below);
      });
    const read = watch(Promise.all([depthOf('a'), depthOf('b')]));
    await clock.advance(100);
    expect([read, most]).toEqual([{ value: [3, 3] }, 1]);
  });

  it('finish when each of two processes waits for a key that the other has queued', async () => {
    const { open, clock } = createRig();
    const [one, two] = [await open({ maxConcurrentLoads: 1 }), await open({ maxConcurrentLoads: 1 })];
    const gate = heldLoader();
    const reads = watch(
      Promise.all([
        one.getOrLoad('outer 1', () => gate().then(() => one.getOrLoad('y', () => 'again'))),
        two.getOrLoad('outer 2', () => gate().then(() => two.getOrLoad('x', () => 'again'))),
        one.getOrLoad('x', () => 'x'),
        two.getOrLoad('y', () => 'y'),
      ]),
    );
    await clock.advance(0);
    for (const { resolve } of gate.calls) resolve();
    await clock.advance(100);
    expect(reads).toEqual({ value: ['y', 'x', 'x', 'y'] });
  });

  it('leave the limit as it was when the outer loader does not wait for the inner', async () => {
    const { open, settle } = createRig();
    const cache = await open({ maxConcurrentLoads: 1 });
    const inner = heldLoader();
    await cache.getOrLoad('outer', async () => {
      watch(cache.getOrLoad('inner', inner));
      await settle();
    });
    inner.calls[0].resolve(1);
    await settle();
    const load = heldLoader();
    for (const key of 'abc') watch(cache.getOrLoad(key, load));
    await settle();
    expect(started(load)).toEqual(['a']);
  });
});
