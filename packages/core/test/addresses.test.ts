import { RingwayError } from 'ringway';
import { describe, expect, it } from 'vitest';
import { BARE, busy, evict, KEY, KEYS, namesOf, setAll, valuesIn, warnings } from './record-rig.ts';
import { createRig } from './rig.ts';

const PACE = { ...BARE, settleFor: '6s', switchFor: '5s', pointsPerWeight: 32 };

/**
 * Redis stores on the rig's nodes. A host `via-a` leads to node `a`, and `routes` may lead any host to another node, or
 * with `null` to none. Each login that is sent is noted.
 */
function network(rig, routes = {}) {
  const contacted = new Set();
  const redis = ({ host, password = '' }) => {
    const send =
      (op) =>
      async (...args) => {
        contacted.add(`${password}@${host}`);
        if (routes[host] === null) throw new RingwayError('UNREACHABLE', `${host} is unreachable`);
        return rig.node(routes[host] ?? host.replace('via-', ''))[op](...args);
      };
    return { get: send('get'), put: send('put'), delete: send('delete'), close: async () => {} };
  };
  const open = (url, options) => rig.open({ ...PACE, stores: { redis }, ...options }, `redis://${url}`);
  return { open, contacted };
}

describe('a process that knows the nodes by other addresses', () => {
  it('uses its own, and places every key as the others do', async () => {
    const rig = createRig();
    const [direct, tunnelled] = [network(rig), network(rig)];
    const [one, other] = [await direct.open('a,b,c'), await tunnelled.open('via-c,via-a,via-b')];
    await setAll(one, 'old');
    expect((await other.getMany(KEYS)).size).toBe(60);
    await other.delete(KEYS);
    await busy(rig, [other], 20);
    expect([await valuesIn(one), other.stats().record.epoch, rig.errors]).toEqual([new Set(), 0, []]);
    expect([...tunnelled.contacted].sort()).toEqual(['@via-a', '@via-b', '@via-c']);
    expect(namesOf(other)).toEqual(['via-a:6379', 'via-b:6379', 'via-c:6379']);
  });

  it('agrees with one that starts at the same moment', async () => {
    const rig = createRig();
    const { open } = network(rig);
    const caches = await Promise.all(['a,b,c', 'via-a,via-b,via-c', 'via-a,b,c'].map((url) => open(url)));
    await busy(rig, caches, 1);
    await setAll(caches[0], 'v');
    for (const cache of caches)
      expect([(await cache.getMany(KEYS)).size, cache.stats().record.generation]).toEqual([60, 1]);
  });

  it('adds a node by deployment', async () => {
    const rig = createRig();
    const { open } = network(rig);
    const first = await open('a,b');
    const later = await open('via-a,via-b,c');
    await busy(rig, [later], 25);
    await setAll(later, 'v');
    expect([namesOf(first).length, (await first.getMany(KEYS)).size, namesOf(first)]).toEqual([
      2,
      60,
      ['a:6379', 'b:6379', 'c:6379'],
    ]);
  });

  it('takes over the record that the other has made on a flushed node', async () => {
    const rig = createRig();
    const { open } = network(rig);
    const first = await open('a');
    await rig.clock.advance('1m');
    await evict(rig, 'a');
    await (await open('via-a')).set('k', 1);
    expect([await first.get('k'), first.stats().record.generation, rig.errors]).toEqual([1, 1, []]);
  });

  it('leaves out a member that it cannot tell yet, and finds it later', async () => {
    const rig = createRig();
    const [direct, tunnelled] = [network(rig), network(rig)];
    const one = await direct.open('a,b,c');
    await evict(rig, 'c');
    const other = await tunnelled.open('via-a,via-b,via-c');
    expect(await other.delete(KEYS)).toEqual({ confirmed: false });
    await busy(rig, [one, other], 8);
    expect([await other.delete(KEYS), tunnelled.contacted.has('@c')]).toEqual([{ confirmed: true }, false]);
  });

  it('replaces a member that nobody can tell any more by its own address', async () => {
    const rig = createRig();
    const tunnelled = network(rig);
    await (await network(rig).open('a,b,c')).close();
    await evict(rig, 'c');
    const cache = await tunnelled.open('via-a,via-b,via-c');
    await busy(rig, [cache], 30);
    const late = await tunnelled.open('via-a,via-b,via-c');
    for (const each of [cache, late]) expect(await each.delete(KEYS)).toEqual({ confirmed: true });
    expect([...tunnelled.contacted].sort()).toEqual(['@via-a', '@via-b', '@via-c']);
  });

  it.each([
    ['each other', 'a,b,c', { a: 'b', b: 'a' }],
    ['a chain of others', 'b,x,c', { b: 'a', x: 'b', a: null }],
  ])("goes by the labels where the members' addresses lead to %s", async (_, url, routes) => {
    const rig = createRig();
    const one = await network(rig).open('a,b,c');
    const other = await network(rig, routes).open(url);
    await setAll(one, 'old');
    await busy(rig, [other], 20);
    expect([await other.delete(KEYS), await valuesIn(one)]).toEqual([{ confirmed: true }, new Set()]);
    expect(other.stats().record.epoch).toBe(0);
  });

  it("goes on when discovery finds a new server at a moved member's old address", async () => {
    const rig = createRig();
    const routes = {};
    let found = 'a,b,c';
    const cache = await network(rig, routes).open('a,b,c', { discover: () => found, discoverEvery: '1s' });
    routes.c = null;
    found = 'a,b,via-c';
    await busy(rig, [cache], 30);
    routes.c = 'new';
    found = 'a,b,via-c,c';
    await busy(rig, [cache], 30);
    expect(await cache.delete(KEYS)).toEqual({ confirmed: true });
    expect(namesOf(cache).sort()).toEqual(['a:6379', 'b:6379', 'c:6379', 'via-c:6379']);
  });
});

describe("a server that was restored from another fleet's snapshot", () => {
  const restore = async (rig) => rig.node('staging').put(KEY, (await rig.node('a').get(KEY)).bytes, Infinity, 'always');

  it.each(['before', 'after'])('%s its process starts leads to none of that fleet', async (when) => {
    const rig = createRig();
    const staging = network(rig);
    await network(rig).open('a,b,c');
    if (when === 'before') await restore(rig);
    const cache = await staging.open('staging');
    if (when === 'after') await restore(rig);
    await busy(rig, [cache], 10);
    expect([await cache.set('k', 1), [...staging.contacted]]).toEqual([{ confirmed: false }, ['@staging']]);
    expect(rig.errors).toMatchObject([{ code: 'MISCONFIGURED', message: expect.stringContaining('snapshot') }]);
    await evict(rig, ['staging']);
    await busy(rig, [cache], 3);
    expect(await cache.set('k', 1)).toEqual({ confirmed: true });
  });

  it('leads to none of that fleet while the other servers keep their own record', async () => {
    const rig = createRig();
    const staging = network(rig);
    const production = await network(rig).open('a,b,c');
    const cache = await staging.open('staging,y,z');
    await restore(rig);
    await busy(rig, [cache, production], 10);
    expect([...staging.contacted].sort()).toEqual(['@staging', '@y', '@z']);
    expect([await cache.delete(KEYS), production.stats().record.generation]).toEqual([{ confirmed: true }, 1]);
  });

  it('leads to none of that fleet after it has been given a second node', async () => {
    const rig = createRig();
    const routes = {};
    const staging = network(rig, routes);
    const production = await network(rig).open('a');
    await restore(rig);
    await busy(rig, [await staging.open('staging,z')], 30);
    routes.staging = null;
    const late = await staging.open('staging,z');
    expect([await late.delete(KEYS), staging.contacted.has('@a')]).toEqual([{ confirmed: false }, false]);
    delete routes.staging;
    warnings();
    await busy(rig, [late, production], 5);
    expect([await late.delete(KEYS), namesOf(production)]).toEqual([{ confirmed: true }, ['a:6379']]);
    await late.close();
    const script = await staging.open('z');
    await busy(rig, [script], 30);
    expect([script.stats().record.epoch, staging.contacted.has('@a')]).toEqual([1, false]);
  });

  it('stands for a fleet of one by itself', async () => {
    const rig = createRig();
    const staging = network(rig);
    const production = await network(rig).open('a');
    await restore(rig);
    await (await staging.open('staging')).set('k', 1);
    expect([await production.get('k'), [...staging.contacted]]).toEqual([undefined, ['@staging']]);
  });
});

describe('a login without fleetSecret', () => {
  it("goes to a node that the process's URL has dropped, or does not have yet", async () => {
    const rig = createRig();
    warnings();
    const { open } = network(rig);
    const old = await open(':secret@a,b');
    const fresh = await open(':secret@a,c');
    expect(await fresh.delete(KEYS)).toEqual({ confirmed: true });
    await busy(rig, [fresh], 25);
    await setAll(fresh, 'v');
    expect([(await old.getMany(KEYS)).size, namesOf(old).length, rig.errors]).toEqual([60, 3, []]);
  });

  it('goes to no host that a process without it has put into the record', async () => {
    const rig = createRig();
    const own = network(rig);
    const cache = await own.open(':secret@a,b');
    await busy(rig, [await network(rig).open(':other@a,b,c')], 25);
    await busy(rig, [cache], 5);
    expect([namesOf(cache).length, [...own.contacted].sort()]).toEqual([3, ['secret@a', 'secret@b']]);
  });
});
