import { describe, expect, it, vi } from 'vitest';
import { busy, evict, KEY, KEYS, namesOf, ON, setAll, valuesIn } from './record-rig.ts';
import { createRig, keyOn, numbered, START, watch } from './rig.ts';

describe('a change', () => {
  it('that one process proposes is followed by all, a lease for each phase, and loses no key that is read', async () => {
    const rig = createRig('memory://a,b,c');
    const [one, other] = [await rig.open(ON), await rig.open(ON)];
    const phases = [];
    one.on('phase', ({ phase = 'done' }) => phases.push(`${Math.round((rig.clock.now() - START) / 1000)} ${phase}`));
    await setAll(one, 'v');
    const changed = watch(one.setNodes('memory://a,b,c,d'));
    await busy(rig, [other], 5);
    expect([changed, other.stats().phase]).toEqual([{ value: undefined }, 'switch']);
    expect((await other.getMany(KEYS)).size).toBe(60);
    await rig.clock.advance('2m');
    expect(phases).toEqual(['0 announce', '3 switch', '63 drain', '66 done']);
    expect([(await other.getMany(KEYS)).size, namesOf(other)]).toEqual([60, ['a', 'b', 'c', 'd']]);
    expect(other.stats().record).toEqual({ generation: 1, epoch: 1, viewLeaseMs: 3000 });
  });

  it('is carried on by another process when its proposer has gone', async () => {
    const rig = createRig('memory://a,b');
    const [proposer, other] = [await rig.open(ON), await rig.open(ON)];
    const changed = watch(proposer.setNodes('memory://b,c'));
    await rig.settle();
    await proposer.close();
    await busy(rig, [other], 3);
    await rig.clock.advance('2m');
    expect([changed.error.code, other.stats().phase, namesOf(other)]).toEqual(['CLOSED', undefined, ['b', 'c']]);
  });

  it('is found by a process that slept through it, which sends nothing while it sleeps', async () => {
    const rig = createRig('memory://a,b');
    const [sleeper, other] = [await rig.open(ON), await rig.open(ON)];
    await rig.clock.advance('10s');
    const sent = rig.requests({ by: sleeper }).length;
    watch(other.setNodes('memory://x,y'));
    await rig.clock.advance('2m');
    await setAll(other, 'old');
    expect(rig.requests({ by: sleeper })).toHaveLength(sent);
    expect(await sleeper.delete(KEYS)).toEqual({ confirmed: true });
    expect(await valuesIn(other)).toEqual(new Set());
  });

  it('reaches a write that stalled through all of it', async () => {
    const rig = createRig('memory://a');
    const [writer, other] = [await rig.open(ON), await rig.open(ON)];
    await other.set('k', 'old');
    await rig.clock.advance('10s');
    const held = rig.holdRequest({ by: writer, op: 'delete', key: 'k' });
    const deleted = watch(writer.delete('k'));
    await rig.clock.advance('10s');
    watch(other.setNodes('memory://b'));
    await rig.clock.advance('10s');
    expect(await other.get('k')).toBe('old');
    await rig.clock.advance('2m');
    await held.release();
    expect([deleted.value, await other.get('k')]).toEqual([{ confirmed: true }, undefined]);
  });

  it('is followed, with a warning, by a process that starts on the old URL and the old ring settings', async () => {
    const rig = createRig('memory://a,b');
    const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
    watch((await rig.open(ON)).setNodes('memory://x,y?replicas=2'));
    await rig.clock.advance('2m');
    const late = await rig.open(ON);
    await late.set('k', 1);
    expect([await rig.holders('k'), late.stats().phase]).toEqual([['x', 'y'], undefined]);
    expect(warn.mock.calls).toEqual([[expect.stringContaining('memory://x,y?replicas=2'), 'RingwayWarning']]);
    warn.mockRestore();
  });

  it('waits for a rival, and both come about', async () => {
    const rig = createRig('memory://a');
    const [one, other] = [await rig.open(ON), await rig.open(ON)];
    const changes = watch(Promise.all([one.setNodes('memory://a,b'), other.setNodes('memory://a,c')]));
    await rig.clock.advance('20s');
    expect([changes.value?.length, one.stats().record]).toMatchObject([2, { generation: 1, epoch: 2 }]);
  });

  it('is abandoned in announce by a proposal of the old fleet', async () => {
    const rig = createRig('memory://a');
    const [one, other] = [await rig.open(ON), await rig.open(ON)];
    const phases = [];
    one.on('phase', ({ phase }) => phases.push(phase));
    const changed = watch(one.setNodes('memory://a,b', { announceFor: '1m' }));
    await rig.clock.advance('10s');
    watch(other.setNodes('memory://a'));
    await rig.clock.advance('10s');
    expect([changed.error.code, phases, namesOf(one)]).toEqual(['CONTENDED', ['announce', undefined], ['a']]);
  });

  it('back to an earlier fleet revives nothing, even for a process that starts afterwards', async () => {
    const rig = createRig('memory://a');
    const cache = await rig.open(ON);
    await setAll(cache, 'old');
    watch(cache.setNodes('memory://b'));
    await rig.clock.advance('2m');
    await cache.delete(KEYS);
    watch(cache.setNodes('memory://a'));
    await rig.clock.advance('2m');
    expect(await rig.holders('k0')).toEqual(['a']);
    expect(await valuesIn(await rig.open(ON))).toEqual(new Set());
  });

  it('that cannot be built is refused, and the cache goes on serving', async () => {
    const cache = await createRig('memory://a').open({ ...ON, gutter: 'memory://spare' });
    await expect(cache.setNodes('memory://a,spare')).rejects.toMatchObject({ code: 'INVALID_OPTION' });
    expect([await cache.set('k', 1), cache.stats().record.epoch]).toEqual([{ confirmed: true }, 0]);
  });

  it('that the nodes are too full to take leaves them in service', async () => {
    const rig = createRig('memory://a');
    const cache = await rig.open(ON);
    await cache.set('k', 1);
    watch(cache.setNodes('memory://a,b'));
    await rig.settle();
    rig.fail({ op: 'put' }, 'REFUSED');
    await busy(rig, [cache], 20);
    expect([await cache.get('k'), cache.stats().phase]).toEqual([1, 'announce']);
  });

  it('is followed by a router, which refuses the key of the record', async () => {
    const rig = createRig('memory://a');
    const [router, cache] = [await rig.openRouter(ON), await rig.open(ON)];
    await rig.clock.advance('10s');
    watch(cache.setNodes('memory://b'));
    await rig.clock.advance('2m');
    await router.set('k', 'v');
    expect(await rig.holders('k')).toEqual(['b']);
    await expect(router.delete(KEY)).rejects.toMatchObject({ code: 'INVALID_KEY' });
  });
});

describe('a dead node', () => {
  it('that is removed holds up no write for more than a lease, and the other node serves throughout', async () => {
    const rig = createRig('memory://a,b');
    const [one, other] = [await rig.open({ coordinate: true }), await rig.open({ coordinate: true })];
    const [onA, onB] = [await keyOn({ 'a,b': 'a' }), await keyOn({ 'a,b': 'b' })];
    await one.set(onB, 'kept');
    rig.fail({ node: 'a' });
    expect(await other.set(onA, 1)).toEqual({ confirmed: false });
    watch(one.setNodes('memory://b'));
    for (let second = 0; second < 5; second++) {
      expect(await other.get(onB)).toBe('kept');
      await rig.clock.advance(1000);
    }
    expect([await other.set(onA, 2), await one.get(onA)]).toEqual([{ confirmed: true }, 2]);
    await rig.clock.advance('7s');
    expect(one.stats()).toMatchObject({ phase: undefined, nodes: [{ name: 'b', deferred: 0 }] });
  });

  it('that returns with its memory, and is listed again, revives nothing', async () => {
    const rig = createRig('memory://a,b');
    const cache = await rig.open(ON);
    await setAll(cache, 'old');
    rig.fail({ node: 'a' });
    watch(cache.setNodes('memory://b'));
    await rig.clock.advance('4s');
    expect(await cache.delete(KEYS)).toEqual({ confirmed: true });
    rig.heal();
    watch(cache.setNodes('memory://a,b'));
    await rig.clock.advance('3m');
    expect([namesOf(cache), await valuesIn(cache)]).toEqual([['a', 'b'], new Set()]);
  });

  it('is struck in the middle of a change to a fleet that still lists it', async () => {
    const rig = createRig('memory://a,b');
    const cache = await rig.open({ coordinate: true });
    watch(cache.setNodes('memory://a,b,c'));
    await rig.clock.advance('1m');
    rig.fail({ node: 'c' });
    watch(cache.setNodes('memory://a,b'));
    await rig.clock.advance('4s');
    expect(await cache.delete(KEYS)).toEqual({ confirmed: true });
    await rig.clock.advance('10s');
    expect(await setAll(cache, 1)).not.toContainEqual({ confirmed: false });
  });
});

describe('a lost record', () => {
  it('is put back by a busy process, with no pause', async () => {
    const rig = createRig('memory://a,b');
    const cache = await rig.open(ON);
    await setAll(cache, 'v');
    await evict(rig, 'ab');
    await busy(rig, [cache], 3);
    expect([await rig.holders(KEY), (await cache.getMany(KEYS)).size]).toEqual([['a', 'b'], 60]);
  });

  it('is not trusted for a lease when a process that has slept puts it back', async () => {
    const rig = createRig('memory://a,c');
    const [sleeper, other] = [await rig.open(ON), await rig.open(ON)];
    await rig.clock.advance('10s');
    watch(other.setNodes('memory://a,b'));
    await rig.clock.advance('2m');
    await setAll(other, 'old');
    await evict(rig, 'abc');
    expect(await sleeper.delete(KEYS)).toEqual({ confirmed: false });
    await busy(rig, [other], 5);
    expect([await valuesIn(other), namesOf(sleeper)]).toEqual([new Set(), ['a', 'b']]);
    expect(other.stats().record.generation).toBe(1);
  });

  it('and a process that starts on an old URL meanwhile start a cold generation on the newer fleet', async () => {
    const rig = createRig('memory://a');
    const veteran = await rig.open(ON);
    watch(veteran.setNodes('memory://a,b'));
    await rig.clock.advance('2m');
    await setAll(veteran, 'old');
    await rig.clock.advance('10s');
    await evict(rig, 'ab');
    const newcomer = await rig.open(ON);
    expect(await newcomer.delete(KEYS)).toEqual({ confirmed: true });
    expect(await valuesIn(veteran)).toEqual(new Set());
    await busy(rig, [veteran, newcomer], 6);
    expect([await valuesIn(veteran), namesOf(newcomer)]).toEqual([new Set(), ['a', 'b']]);
    expect(newcomer.stats().record).toMatchObject({ generation: 2, problem: undefined });
  });

  it('is made once by 50 processes that start together on lists that differ, and the fleet stays warm', async () => {
    const rig = createRig('memory://a,b,c');
    await setAll(await rig.open(), 'v');
    const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
    const urls = numbered(50).map((_, index) => (index % 10 === 9 ? 'memory://b,c' : 'memory://a,b,c'));
    const caches = await Promise.all(urls.map((url) => rig.open(ON, url)));
    warn.mockRestore();
    await busy(rig, caches, 3);
    const views = caches.map((cache) => `${namesOf(cache)} ${cache.stats().record.generation}`);
    expect([...new Set(views)]).toEqual([expect.stringMatching(/b,c 1$/)]);
    expect(await valuesIn(caches[0])).toEqual(new Set(['v']));
  });
});

describe('a process that disagrees with the record', () => {
  it.each([
    ['has no secret', { fleetSecret: 'one' }, {}],
    ['has a secret', {}, { fleetSecret: 'one' }],
    ['has another secret', { fleetSecret: 'one' }, { fleetSecret: 'two' }],
  ])('because it %s reports that, writes nothing and uses its loader', async (_, first, second) => {
    const rig = createRig('memory://a,b');
    await (await rig.open({ ...ON, ...first })).set('k', 'cached');
    const odd = await rig.open({ ...ON, ...second });
    expect([await odd.getOrLoad('k', () => 'loaded'), await odd.delete('k')]).toEqual(['loaded', { confirmed: false }]);
    await busy(rig, [odd], 10);
    expect(rig.errors).toMatchObject([{ code: 'MISCONFIGURED' }]);
    expect(rig.requests({ by: odd }).filter(({ op, key }) => op !== 'get' || !key.startsWith(KEY))).toEqual([]);
    expect(await odd.close()).toEqual({ unconfirmed: 1 });
  });

  it('stays apart if it only discovers the same nodes, or has another name', async () => {
    const rig = createRig('memory://a,b');
    const discover = () => 'memory://a,b';
    const all = [
      { discover },
      { discover, replicas: 2 },
      { coordinate: 'shop' },
      { coordinate: 'shop', prefix: 'eu', replicas: 2 },
      { coordinate: 'blog', replicas: 2 },
    ];
    for (const options of all) expect(await (await rig.open(options)).set('k', 1)).toEqual({ confirmed: true });
    expect(rig.errors).toEqual([]);
  });
});

describe('a view lease', () => {
  it.each(['now', 'monotonic'])('ends when only %s says so', async (running) => {
    const rig = createRig();
    const times = { now: START, monotonic: 0 };
    const clock = { now: () => times.now, monotonic: () => times.monotonic, setTimer: () => () => {} };
    const cache = await rig.open({ ...ON, clock });
    times[running] += 2999;
    expect(await rig.trace(() => cache.get('k'))).toEqual(['get a k']);
    times[running] += 1;
    expect(await rig.trace(() => cache.get('k'))).toEqual(['get a k', `get a ${KEY}`, `get a ${KEY}:votes`]);
  });

  it('is checked twice for 60 reads that overlap, and once for a batch', async () => {
    const rig = createRig();
    const clock = { now: () => START, monotonic: vi.fn(() => 0), setTimer: () => () => {} };
    const cache = await rig.open({ ...ON, clock });
    await setAll(cache, 'v');
    clock.monotonic.mockClear();
    expect(await Promise.all(KEYS.map((key) => cache.get(key)))).toEqual(Array(60).fill('v'));
    expect(clock.monotonic).toHaveBeenCalledTimes(2);
    expect((await cache.getMany(KEYS)).size).toBe(60);
    expect(clock.monotonic).toHaveBeenCalledTimes(3);
  });

  it('that has lapsed voids the answer to a read that was sent behind another', async () => {
    const rig = createRig('memory://a');
    const [reader, other] = [await rig.open(ON), await rig.open(ON)];
    await other.set('k', 'old');
    rig.holdReply({ by: reader, op: 'get', key: 'first' });
    watch(reader.get('first'));
    await rig.clock.advance('10s');
    watch(other.setNodes('memory://b'));
    await rig.clock.advance('2m');
    await other.set('k', 'new');
    expect(await reader.get('k')).toBe('new');
  });

  it('costs a busy process two reads of each node in a lease, and no call waits', async () => {
    const hosts = numbered(100, 'memcached-').map((pod) => `${pod}.memcached.default.svc.cluster.local`);
    const rig = createRig(`memory://${hosts}`);
    const cache = await rig.open({ ...ON, pointsPerWeight: 16 });
    const before = rig.requests({ key: KEY }).length;
    for (let calls = 0; calls < 60; calls++) {
      await rig.clock.advance(500);
      await cache.get('k');
    }
    await rig.settle();
    expect(rig.requests({ key: KEY }).length - before).toBe(100 * 20);
    expect((await rig.node(hosts[0]).get(KEY)).bytes.length).toBeLessThan(600);
  });
});

describe('discovery', () => {
  async function discovering(...answers) {
    const rig = createRig();
    const open = (index) => rig.open({ discover: () => answers[index], discoverEvery: '1s', switchFor: '5s' });
    const caches = [];
    for (const index of answers.keys()) caches.push(await open(index));
    return { rig, caches, answers };
  }

  it('proposes an answer only once it has held for three look-ups', async () => {
    const { rig, caches, answers } = await discovering('memory://a,b,c');
    for (const [answer, seconds] of [
      ['memory://a,b', 2],
      ['memory://a,b,c', 1],
      ['memory://a,b', 2],
    ]) {
      answers[0] = answer;
      await busy(rig, caches, seconds);
    }
    expect(caches[0].stats().record.epoch).toBe(0);
    await busy(rig, caches, 1);
    expect(caches[0].stats().phase).toBe('announce');
  });

  it("gives up one process's wrong answer before any key moves", async () => {
    const { rig, caches, answers } = await discovering('memory://a,b,c', 'memory://a,b,c');
    const phases = [];
    caches[0].on('phase', ({ phase }) => phases.push(phase));
    await busy(rig, caches, 2);
    answers[1] = 'memory://a,b';
    await busy(rig, caches, 60);
    expect([phases, namesOf(caches[1])]).toEqual([
      ['announce', undefined],
      ['a', 'b', 'c'],
    ]);
  });

  it('proposes an answer again that was replaced while it waited behind another change', async () => {
    const { rig, caches, answers } = await discovering('memory://a,b,c', 'memory://a,b,c');
    await caches[0].get('k');
    watch(caches[0].setNodes('memory://a,b,c,d'));
    answers[0] = 'memory://a';
    await busy(rig, caches, 1);
    answers[1] = 'memory://a,b';
    await busy(rig, caches, 3);
    await caches.pop().close();
    await busy(rig, caches, 100);
    expect(namesOf(caches[0])).toEqual(['a']);
  });

  it('comes to rest when the answers differ for good', async () => {
    const { rig, caches } = await discovering('memory://a,b', 'memory://a,c', 'memory://a,b,c', 'memory://a');
    await busy(rig, caches, 100);
    const { epoch } = caches[0].stats().record;
    await busy(rig, caches, 100);
    expect(caches.map((cache) => [cache.stats().record.epoch, namesOf(cache)])).toEqual(
      Array(4).fill([epoch, ['a', 'b', 'c']]),
    );
  });

  it.each([false, true])('follows a fleet that is replaced at once (a process starts on it: %s)', async (starts) => {
    const { rig, caches, answers } = await discovering('memory://a,b', 'memory://a,b');
    rig.fail({ node: 'a' });
    rig.fail({ node: 'b' });
    answers.fill('memory://x,y');
    if (starts) caches.push(await rig.open({ discover: () => 'memory://x,y' }));
    await busy(rig, caches, 20);
    expect(await setAll(caches[0], 'v')).not.toContainEqual({ confirmed: false });
    for (const cache of caches) expect([namesOf(cache), (await cache.getMany(KEYS)).size]).toEqual([['x', 'y'], 60]);
  });
});

describe('a login', () => {
  async function moved(options) {
    const rig = createRig();
    const contacted = [];
    const redis = ({ host, password }) => {
      contacted.push(`${password}@${host}`);
      return Object.assign(
        Object.create(null),
        ...['get', 'put', 'delete'].map((op) => ({ [op]: (...args) => rig.node(host)[op](...args) })),
        { close: async () => {} },
      );
    };
    const open = (url) => rig.open({ ...ON, ...options, stores: { redis } }, url);
    const [cache, proposer] = [await open('redis://:mine@a'), await open('redis://:theirs@a')];
    watch(proposer.setNodes('a,b'));
    await busy(rig, [cache], 10);
    return { rig, cache, contacted };
  }

  it('goes to no host that only an unsigned record names, until this process is told of it', async () => {
    const { rig, cache, contacted } = await moved({});
    expect(contacted).not.toContain('mine@b');
    expect(rig.errors).toContainEqual(expect.objectContaining({ code: 'MISCONFIGURED', node: 'b:6379' }));
    expect(await cache.delete(KEYS)).toEqual({ confirmed: false });
    await cache.setNodes('a,b');
    await busy(rig, [cache], 3);
    expect(await cache.delete(KEYS)).toEqual({ confirmed: true });
  });

  it('goes to the hosts of a signed record', async () => {
    const { cache, contacted } = await moved({ fleetSecret: 'shared' });
    expect([await cache.delete(KEYS), contacted]).toEqual([{ confirmed: true }, expect.arrayContaining(['mine@b'])]);
  });
});
