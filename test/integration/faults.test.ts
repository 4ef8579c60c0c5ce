import dns from 'node:dns';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { relayTo, startMock } from '../stores/rig.ts';
import { shareTwemproxies } from '../stores/twemproxy.ts';
import { keysOn, newKey, newKeys, openCache, record, statsOfNode, untilNodeIs, WATCHFUL } from './support/clients.ts';
import { Database } from './support/database.ts';
import { shareProcesses } from './support/processes.ts';
import { freeze, KINDS, kill, proxiesTo, shareFleets, urlOf } from './support/servers.ts';

const twemproxy = { name: 'Redis behind twemproxy', backend: 'redis' };
const servers = shareFleets(3);
const twemproxies = shareTwemproxies(() => servers.nodes(twemproxy));
const nodes = (kind) => (kind === twemproxy ? twemproxies : servers.nodes(kind));
const fleets = { nodes, url: (kind) => urlOf(kind, nodes(kind)) };
const inProcesses = shareProcesses();

describe.each([...KINDS, twemproxy])('$name', (kind) => {
  /** The fleet behind proxies, and a warm cache of keys that the first one owns. */
  async function warmBehindProxies(count, options = {}) {
    const proxies = await proxiesTo(fleets.nodes(kind));
    const [[proxy], url] = [proxies, urlOf(kind, proxies)];
    const cache = await openCache(url, { ...WATCHFUL, ...options });
    const keys = await keysOn(url, proxy, count);
    const database = new Database(keys);
    await database.readThrough(cache);
    return { proxy, url, cache, keys, database };
  }

  test('a frozen node under steady load costs a call one timeout, and nothing once it is down', async () => {
    const cache = await openCache(fleets.url(kind), WATCHFUL);
    const [node] = fleets.nodes(kind);
    const keys = await keysOn(fleets.url(kind), node, 20);
    const database = new Database(keys);
    await database.readThrough(cache);
    const [states, errors] = [record(cache, 'node'), record(cache, 'error')];
    const thaw = await freeze(node);
    async function timedRead() {
      const startedAt = performance.now();
      await database.readThrough(cache);
      return performance.now() - startedAt;
    }
    const reads = [];
    while (states.length < 2 && reads.length < 1000) {
      reads.push(timedRead());
      await sleep(10);
    }
    expect(Math.max(...(await Promise.all(reads)))).toBeLessThan(2 * WATCHFUL.timeout);
    expect(states).toMatchObject(['suspect', 'down'].map((state) => ({ node: node.address, state })));
    expect(errors).toMatchObject([{ code: 'TIMEOUT' }, { code: 'TIMEOUT' }]);

    const down = await statsOfNode(cache, node);
    expect(down.failures).toBeGreaterThan(0);
    for (let round = 0; round < 50; round++) expect(await timedRead()).toBeLessThan(WATCHFUL.timeout);
    expect(await statsOfNode(cache, node)).toEqual({ ...down, deferred: 0 });

    await thaw();
    await untilNodeIs('up', cache, node);
    expect(await database.readThrough(cache)).toEqual([]);
  });

  test.each(['cut', 'blackhole'])(
    'after a %s, neither the writer nor a second process reads a changed key, and the other entries hit',
    async (fault) => {
      const { proxy, url, cache, keys, database } = await warmBehindProxies(100);
      const [other] = await inProcesses(1, url, WATCHFUL);
      const [changed, untouched, unconfirmed] = [keys.slice(0, 50), keys.slice(50), record(cache, 'unconfirmed')];
      expect(await database.readThrough(other)).toEqual([]);
      await proxy[fault]();
      const write = cache.write(changed, () => database.change(changed, 'new'));
      await Promise.all([expect(write).resolves.toMatchObject({ confirmed: false }), database.readThrough(other)]);
      expect(unconfirmed).toMatchObject([{ keys: changed }]);
      await cache.delete(changed);
      expect(await statsOfNode(cache, proxy)).toMatchObject({ deferred: 50, dropped: 0 });
      await Promise.all([untilNodeIs('down', cache, proxy), untilNodeIs('down', other, proxy)]);

      await proxy.heal();
      async function keepReading(reader) {
        while ((await statsOfNode(reader, proxy)).state !== 'up') {
          await Promise.all([database.readThrough(reader, changed), sleep(5)]);
        }
        await database.readThrough(reader, changed);
      }
      await Promise.all([cache, other].map(keepReading));
      for (const reader of [cache, other]) expect(await database.readThrough(reader, untouched)).toEqual([]);
    },
  );

  test('a process that regains a node first leaves the writer time to replay, and an idle one then reads anew', async () => {
    const [first, second] = await proxiesTo(Array(2).fill(fleets.nodes(kind)[0]));
    const [early, idle] = await inProcesses(2, urlOf(kind, [first]), WATCHFUL);
    const writer = await openCache(urlOf(kind, [second]), WATCHFUL);
    const key = newKey();
    await writer.set(key, 'old');
    expect([await early.get(key), await idle.get(key)]).toEqual(['old', 'old']);
    await Promise.all([first.cut(), second.cut()]);
    await Promise.all([writer.delete(key), early.get(key)]);
    await untilNodeIs('down', early, first);
    await first.heal();
    await expect.poll(() => statsOfNode(early, first)).not.toMatchObject({ state: 'down' });
    expect(await early.get(key)).toBeUndefined();
    await second.heal();
    await expect.poll(() => statsOfNode(writer, second)).toMatchObject({ deferred: 0 });
    expect(await idle.getOrLoad(key, () => 'new')).toBe('new');
    await untilNodeIs('up', early, first);
    expect(await early.get(key)).toBe('new');
  });

  test('a tag, a set and an update that a node missed all hold when it returns', async () => {
    const { proxy, url, cache, keys } = await warmBehindProxies(3);
    const [set, updated, untouched] = keys;
    const tagged = await keysOn(url, proxy, 50);
    await Promise.all(tagged.map((key) => cache.set(key, 'old', { tags: key })));
    await proxy.cut();
    expect(await cache.set(set, 'new')).toEqual({ confirmed: false });
    await expect(cache.update(updated, () => 'new')).rejects.toMatchObject({ node: proxy.address, sent: false });
    expect(await cache.invalidateTags(tagged)).toEqual({ confirmed: false });
    await proxy.heal();
    await untilNodeIs('up', cache, proxy);
    expect([...(await cache.getMany([...keys, ...tagged])).keys()]).toEqual([untouched]);
  });

  test("the queue of deletes is bounded, and past it the node's older entries are not trusted", async () => {
    const { proxy, cache, keys, database } = await warmBehindProxies(30, { maxDeferred: 10 });
    await proxy.cut();
    await cache.write(keys, () => database.change(keys, 'new'));
    expect(await statsOfNode(cache, proxy)).toMatchObject({ deferred: 10, dropped: 20 });
    await proxy.heal();
    await untilNodeIs('up', cache, proxy);
    expect(await database.readThrough(cache)).toHaveLength(30);
    expect(await database.readThrough(cache)).toEqual([]);
  });

  test('close delivers the deletes that it can, and counts those that it cannot', async () => {
    const { proxy, url, cache, keys } = await warmBehindProxies(5, { probeInterval: 1000 });
    const unlucky = await openCache(url, WATCHFUL);
    await proxy.cut();
    await Promise.all([cache.delete(keys.slice(0, 3)), unlucky.delete(keys.slice(3))]);
    expect(await unlucky.close()).toEqual({ unconfirmed: 2 });
    await untilNodeIs('down', cache, proxy);
    await proxy.heal();
    expect(await cache.close()).toEqual({ unconfirmed: 0 });
    expect([...(await (await openCache(url)).getMany(keys)).keys()]).toEqual(keys.slice(3));
  });

  test('replies that come after their timeout answer no later read', async () => {
    const { proxy, cache, keys, database } = await warmBehindProxies(40);
    proxy.holdReplies();
    expect(await database.readThrough(cache, keys.slice(0, 20))).toHaveLength(20);
    proxy.release();
    await untilNodeIs('up', cache, proxy);
    expect(await database.readThrough(cache, keys.toReversed())).toEqual([]);
  });

  test.each(['a plain set', 'a set with a signal'])(
    '%s that timed out on its way cannot land after a later delete',
    async (how) => {
      const [node] = fleets.nodes(kind);
      const [proxy] = await proxiesTo([node]);
      const [slow, direct] = [await openCache(urlOf(kind, [proxy]), WATCHFUL), await openCache(urlOf(kind, [node]))];
      const key = newKey();
      await slow.get(key);
      await direct.set(key, 'first');
      const options = how === 'a plain set' ? {} : { signal: new AbortController().signal };
      // A set that takes a version has it by then, so what is held is the write itself.
      if (kind.backend === 'redis' && !options.signal) proxy.holdRequests();
      else slow.on('request', (request) => request.key === key && request.operation === 'get' && proxy.holdRequests());
      const set = slow.set(key, 'late '.repeat(1000), options);
      await expect.poll(() => proxy.held.requests).toBeGreaterThan(5000);
      expect(await set).toEqual({ confirmed: false });
      // With its writer gone, no deferred delete can hide a write that lands.
      expect(await slow.close()).toEqual({ unconfirmed: 1 });
      expect(await direct.delete(key)).toEqual({ confirmed: true });
      proxy.release();
      await expect.poll(() => proxy.connections).toBe(0);
      await (await openCache(urlOf(kind, [proxy]))).get(key);
      expect(await direct.get(key)).toBeUndefined();
    },
  );

  test('with every node down, at start-up or later, loaders serve, and recovery needs no restart', async () => {
    let restart = await kill(...fleets.nodes(kind));
    const cache = await openCache(fleets.url(kind), WATCHFUL);
    const database = new Database(newKeys(60));
    for (const when of ['at start-up', 'later']) {
      if (when === 'later') restart = await kill(...fleets.nodes(kind));
      expect(await database.readThrough(cache), when).toHaveLength(60);
      for (const node of fleets.nodes(kind)) await untilNodeIs('down', cache, node);
      expect(await database.readThrough(cache), when).toHaveLength(60);
      await restart();
      for (const node of fleets.nodes(kind)) await untilNodeIs('up', cache, node);
      // Nodes that have all lost the record are not used for one view lease.
      await expect.poll(() => database.readThrough(cache), { message: when }).toEqual([]);
    }
  });

  test('a name that moves to an IPv6 address is followed, and keeps its keys', async () => {
    const [moving, fixed] = fleets.nodes(kind);
    const [proxy] = await proxiesTo([moving]);
    await startMock(relayTo(moving), { host: '::1', port: proxy.port });
    let found = { address: proxy.host, family: 4 };
    const lookup = vi.spyOn(dns, 'lookup').mockImplementation((_name, _options, answer) => {
      process.nextTick(answer, null, [found]);
    });
    onTestFinished(() => lookup.mockRestore());
    const named = { address: `cache.test:${proxy.port}` };
    const cache = await openCache(urlOf(kind, [named, fixed]), WATCHFUL);
    const database = new Database(newKeys(100));
    await database.readThrough(cache);
    await proxy.cut();
    expect((await database.readThrough(cache)).length).toBeGreaterThan(0);
    await untilNodeIs('down', cache, named);
    found = { address: '::1', family: 6 };
    await untilNodeIs('up', cache, named);
    expect(await database.readThrough(cache)).toEqual([]);
  });
});
