import { describe, expect, test } from 'vitest';
import { relayTo, startMock } from '../stores/rig.ts';
import { newKeys, openCache, openRouter, record } from './support/clients.ts';
import { Database } from './support/database.ts';
import { startConfigEndpoint, startNameServer } from './support/directories.ts';
import { memjs, meta, redis, shareFleets, urlOf } from './support/servers.ts';

const fleets = shareFleets(3);

const PACE = { discoverEvery: 20, announceFor: 50, viewLease: 600 };

const addresses = (nodes) => nodes.map(({ address }) => address).sort();

/** Each sets up a source that lists `listed()`, and gives the nodes that it can list and the way to follow it. */
const SOURCES = {
  async 'A records'(kind, listed) {
    // Address records carry no port, so the nodes are relayed to one port on several loopback addresses.
    const nodes = [];
    for (const [index, node] of fleets.nodes(kind).entries()) {
      const { host, port } = await startMock(relayTo(node), {
        host: `127.0.0.${index + 2}`,
        port: nodes[0]?.port ?? 0,
      });
      nodes.push({ host, port, address: `${host}:${port}` });
    }
    const server = await startNameServer('A', () => listed()?.map(({ host }) => host));
    const url = urlOf(kind, [{ address: `cache.test:${nodes[0].port}` }], { discover: 'dns' });
    return { nodes, url, options: { dnsServers: [server] } };
  },
  async 'SRV records'(kind, listed) {
    const server = await startNameServer('SRV', () => listed()?.map(({ host, port }) => ({ target: host, port })));
    const url = urlOf(kind, [{ address: '_cache._tcp.cache.test' }], { discover: 'srv' });
    return { nodes: fleets.nodes(kind), url, options: { dnsServers: [server] } };
  },
  async 'a configuration endpoint'(kind, listed) {
    const url = urlOf(kind, [{ address: await startConfigEndpoint(listed) }], { discover: 'elasticache' });
    return { nodes: fleets.nodes(kind), url, options: {} };
  },
  async 'a function'(kind, listed) {
    const discover = async () => (listed() ? addresses(listed()) : Promise.reject(new Error('no registry')));
    return { nodes: fleets.nodes(kind), url: urlOf(kind, fleets.nodes(kind).slice(0, 1)), options: { discover } };
  },
};

const CASES = Object.keys(SOURCES).flatMap((source) =>
  [memjs, meta, redis]
    .filter((kind) => kind !== redis || !source.includes('endpoint'))
    .map((kind) => ({ source, kind })),
);

function nodesOf(client) {
  return client
    .stats()
    .nodes.map(({ name }) => name)
    .sort();
}

describe.each(CASES)('$source for $kind.name', ({ source, kind }) => {
  async function setUp() {
    let listed: unknown[] | undefined;
    const { nodes, url, options } = await SOURCES[source](kind, () => listed);
    // The tests share their servers, so each has a record of its own.
    const coordinate = newKeys(1)[0];
    const list = (next) => (listed = next);
    return { nodes, list, open: (client, pace = {}) => client(url, { ...options, ...PACE, coordinate, ...pace }) };
  }

  test('a cache follows a fleet that grows and shrinks, and stays warm', async () => {
    const { nodes, list, open } = await setUp();
    list(nodes.slice(0, 2));
    const cache = await open(openCache);
    expect(nodesOf(cache)).toEqual(addresses(nodes.slice(0, 2)));
    const [database, phases] = [new Database(newKeys(200)), record(cache, 'phase')];
    await database.readThrough(cache);
    for (const next of [nodes, nodes.slice(1)]) {
      list(next);
      await expect.poll(() => phases.at(-1)).toEqual({ phase: 'switch', nodes: addresses(next) });
      expect(await database.readThrough(cache)).toEqual([]);
      expect(await database.readThrough(await openCache(urlOf(kind, next), { coordinate: false }))).toEqual([]);
    }
  });

  test('a failed or empty answer is reported, and the last fleet stays', async () => {
    const { nodes, list, open } = await setUp();
    list(nodes);
    const cache = await open(openCache);
    const [database, phases] = [new Database(newKeys(50)), record(cache, 'phase')];
    await database.readThrough(cache);
    for (const answer of [undefined, []]) {
      list(answer);
      const errors = record(cache, 'error');
      await expect.poll(() => errors.length).toBeGreaterThan(1);
      expect(errors[1]).toMatchObject({ code: 'DISCOVERY_FAILED' });
      expect([nodesOf(cache), phases, await database.readThrough(cache)]).toEqual([addresses(nodes), [], []]);
    }
  });

  test('a router drops a node that is no longer listed', async () => {
    const { nodes, list, open } = await setUp();
    list(nodes);
    const router = await open(openRouter, { switchFor: 0 });
    list(nodes.slice(1));
    await expect.poll(() => nodesOf(router)).toEqual(addresses(nodes.slice(1)));
    const keys = newKeys(50);
    await Promise.all(keys.map((key) => router.set(key, 'v')));
    expect((await (await openRouter(urlOf(kind, nodes.slice(1)))).getMany(keys)).size).toBe(50);
  });

  test('after a failed first look-up loaders serve, and writes reach the fleet once it is found', async () => {
    const { nodes, list, open } = await setUp();
    const [keys, veteran] = [newKeys(40), await openCache(urlOf(kind, nodes))];
    const [database, changed] = [new Database(keys), keys.slice(0, 20)];
    await database.readThrough(veteran);
    const cache = await open(openCache, { timeout: 1000 });
    const errors = record(cache, 'error');
    await expect.poll(() => errors).toContainEqual(expect.objectContaining({ code: 'DISCOVERY_FAILED' }));
    await cache.write(changed, () => database.change(changed, 'new'));
    await database.readThrough(cache);
    list(nodes);
    await expect.poll(() => cache.stats()).toMatchObject({ nodes: addresses(nodes).map((name) => ({ name })) });
    await expect.poll(() => cache.stats().phase).not.toBe('announce');
    await database.readThrough(cache);
    await expect.poll(async () => [...(await veteran.getMany(changed)).values()]).toEqual(Array(20).fill('new'));
    expect(await database.readThrough(cache)).toEqual([]);
  });
});

describe('deletes from before the first look-up succeeds', () => {
  /** A cache without nodes, which has deleted `keys`. `find` lets its look-ups succeed, and waits for one. */
  async function afterDeleting(keys, stored) {
    const nodes = fleets.nodes(redis);
    const veteran = await openCache(urlOf(redis, nodes));
    await Promise.all(stored.map((key) => veteran.set(key, 'old')));
    let listed: unknown[] | undefined;
    const { url, options } = await SOURCES['SRV records'](redis, () => listed);
    const cache = await openCache(url, { ...options, discoverEvery: 20, coordinate: keys[0] });
    expect(await cache.delete(keys)).toEqual({ confirmed: false });
    expect(cache.stats().nodes).toMatchObject([{ name: 'unrouted', state: 'down', deferred: keys.length }]);
    async function find() {
      listed = nodes;
      while (cache.stats().nodes.length < nodes.length) await new Promise(setImmediate);
    }
    return { cache, veteran, find };
  }

  test('are replayed before the next read', async () => {
    const keys = newKeys(10_000);
    const last = keys.slice(-20);
    const { cache, find } = await afterDeleting(keys, last);
    await find();
    expect(await cache.getMany(last)).toEqual(new Map());
  });

  test('are carried out by a close that follows at once, or else counted', async () => {
    const keys = newKeys(10);
    expect(await (await afterDeleting(keys, keys)).cache.close()).toEqual({ unconfirmed: 10 });
    const { cache, veteran, find } = await afterDeleting(keys, keys);
    await find();
    expect(await cache.close()).toEqual({ unconfirmed: 0 });
    expect(await veteran.getMany(keys)).toEqual(new Map());
  });
});
