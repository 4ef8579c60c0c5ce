import { setTimeout } from 'node:timers/promises';
import { systemClock } from '@ringway/contract';
import { startFleet } from 'ringway/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { borrowedPort, converse, relayTo, startMock, temporaryDirectory, until } from '../stores/rig.ts';
import { twemproxyTo } from '../stores/twemproxy.ts';
import { keysOn, newKeys, openCache, openRouter, record, recordOf, statsOfNode } from './support/clients.ts';
import { GROUP_KINDS, keysIn, WAITING } from './support/groups.ts';
import { shareProcesses } from './support/processes.ts';
import { redis, startNode, urlOf } from './support/servers.ts';

const processes = shareProcesses();

/** A Redis that keeps its files over a restart. */
async function startLasting(...args) {
  const node = await startNode('redis', { runtime: 'processes', args: ['--dir', temporaryDirectory(), ...args] });
  const restart = async () => {
    await node.restart();
    await until(async () => (await converse(node, 'INFO persistence')).includes('\nloading:0'));
  };
  return { ...node, restart, save: () => converse(node, 'SAVE'), goBack: restart };
}

/** One address for a primary, and after `goBack` for a replica that has had no write since `save`. */
async function startHosted(...args) {
  const start = () => startLasting('--repl-diskless-sync-delay', '0', ...args);
  const [primary, replica] = await Promise.all([start(), start()]);
  let target = primary;
  const { host, port, sockets } = await startMock((client) => relayTo(target)(client));
  await converse(replica, `REPLICAOF ${primary.host} ${primary.port}`);
  await until(async () => (await converse(replica, 'INFO replication')).includes('master_link_status:up'));
  return {
    host,
    port,
    address: `${host}:${port}`,
    url: `redis://${host}:${port}`,
    async save() {
      expect(await converse(primary, 'SET sync 1')).toContain('OK');
      await until(async () => (await converse(replica, 'EXISTS sync')).startsWith(':1'));
      await converse(replica, 'REPLICAOF NO ONE');
    },
    async goBack() {
      target = replica;
      for (const socket of sockets) socket.destroy();
      // No real failover is over within the few milliseconds that a proxy's client may go without a check.
      await Promise.all([primary.kill(), setTimeout(20)]);
    },
  };
}

const behindTwemproxy = (start) => async () => {
  const server = await start();
  return { ...server, ...(await twemproxyTo(server)) };
};

const hasKey = async (node, key) => (await converse(node, `EXISTS ${key}`)).startsWith(':1');

/** Waits until the cache stores and serves a value, so that a miss after it is no failure of the node. */
const untilCaching = (cache, key = 'fresh') =>
  expect.poll(() => cache.set(key, 'new').then(() => cache.get(key))).toBe('new');

const skewed = (byMs) => ({ ...systemClock, now: () => Date.now() + byMs });

describe.each([
  ['restarts from a snapshot', startLasting],
  ['fails over behind one address', startHosted],
  ['fails over to a replica with an append-only file', () => startHosted('--appendonly', 'yes')],
  ['restarts behind twemproxy', behindTwemproxy(startLasting)],
  ['fails over behind twemproxy', behindTwemproxy(startHosted)],
])('a Redis that %s', (_, start) => {
  test.each([{}, { coordinate: false }])('brings nothing back, in any process, with %o', async (options) => {
    const server = await start();
    const [writer, reader] = await processes(2, server.url, options);
    const large = 'x'.repeat(5000);
    await writer.set('deleted', 'old');
    await writer.set('replaced', 'old');
    await writer.set('session', 'old');
    await writer.set('tagged', 'old', { tags: ['tag'] });
    await writer.set('chunked', large, { chunkBytes: 1024, compressAbove: Infinity });
    const keys = ['deleted', 'replaced', 'session', 'tagged', 'chunked'];
    expect((await reader.getMany(keys)).size).toBe(5);
    await server.save();
    const writes = [
      await writer.delete(['deleted', 'session', 'chunked']),
      await writer.set('replaced', 'new'),
      await writer.invalidateTags(['tag']),
    ];
    expect(writes).toEqual(Array(3).fill({ confirmed: true }));
    await reader.get('deleted');
    await server.goBack();

    expect(await reader.getMany(keys)).toEqual(new Map());
    await untilCaching(reader);
    const later = await processes.openIn(2, server.url, options);
    await untilCaching(writer, 'other');
    for (const cache of [later, reader, writer]) {
      expect(await cache.getMany([...keys, 'fresh'])).toEqual(new Map([['fresh', 'new']]));
      expect(await statsOfNode(cache, server)).toMatchObject({ floor: expect.any(Number) });
    }
    expect(await later.replace('session', 'saved')).toMatchObject({ replaced: false });
    expect(await (await openRouter(server.url)).get('deleted')).toBeDefined();
  });
});

test('a process that starts after the restart finds it out alone, and warns of it', async () => {
  const server = await startLasting();
  const first = await openCache(server.url);
  await first.set('key', 'old');
  await server.save();
  await first.delete('key');
  await first.close();
  await server.restart();
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const [finder, later] = [await openCache(server.url), await openCache(server.url)];
  expect(await finder.getOrLoad('key', () => 'new')).toBe('new');
  expect(await later.getOrLoad('key', () => 'loaded again')).toBe('new');
  expect(warn.mock.calls).toEqual([[expect.stringMatching(/appendonly yes.*trustRestarts/), 'RingwayWarning']]);
});

test('a restored mark revives no entry on another node, and that node keeps its other entries', async () => {
  const [server, other] = await Promise.all([startLasting(), startNode('redis')]);
  const url = urlOf(redis, [server, other]);
  const cache = await openCache(url);
  const [tagged, plain] = await keysOn(url, other, 2);
  let tag = 0;
  do await cache.set(tagged, 'old', { tags: [`${++tag}`] });
  while (!(await hasKey(server, `~rw:t:${tag}`)));
  await cache.set(plain, 'kept');
  await server.save();
  await cache.invalidateTags([`${tag}`]);
  await server.restart();
  for (const reader of [cache, await openCache(url)]) {
    expect([await reader.get(tagged), await reader.get(plain)]).toEqual([undefined, 'kept']);
  }
});

test('when every node restarts from its snapshot, nothing returns, and the fleet caches again', async () => {
  const servers = await Promise.all([startLasting(), startLasting(), startLasting()]);
  const url = urlOf(redis, servers);
  const [writer, reader] = await processes(2, url);
  const keys = newKeys(30);
  for (const key of keys) await writer.set(key, 'old');
  for (const server of servers) await server.save();
  expect(await writer.delete(keys)).toEqual({ confirmed: true });
  await Promise.all(servers.map((server) => server.restart()));
  const later = await processes.openIn(2, url);
  for (const cache of [later, reader, writer]) {
    expect(await cache.getMany(keys)).toEqual(new Map());
    for (const key of newKeys(10)) await untilCaching(cache, key);
    expect(await cache.getMany(keys)).toEqual(new Map());
  }
});

test('a process that finds only restored copies of an outdated record confirms no write by them', async () => {
  const [servers, added] = await Promise.all([Promise.all([startLasting(), startLasting()]), startNode('redis')]);
  const [before, after] = [urlOf(redis, servers), urlOf(redis, [...servers, added])];
  const [running] = await processes(1, before, { viewLease: '2s', switchFor: 0 });
  for (const server of servers) await server.save();
  await running.setNodes(after);
  await expect.poll(async () => (await running.stats()).phase).toBeUndefined();
  const [key] = await keysOn(after, added, 1);
  await untilCaching(running, key);
  running.stop();
  onTestFinished(running.resume);
  await Promise.all(servers.map((server) => server.restart()));
  const later = await openCache(before);
  expect(await later.delete(key)).toEqual({ confirmed: false });
  running.resume();
  await expect.poll(() => running.get(key)).toBeUndefined();
  await untilCaching(running, (await keysOn(after, added, 1))[0]);
  expect(await running.get(key)).toBeUndefined();
});

async function startGroup(backend, options = {}) {
  const group = await startFleet({ backend, runtime: 'processes', ...options });
  onTestFinished(() => group.stop());
  return group;
}

async function startLoneShard() {
  const clusterPort = `${await borrowedPort()}`;
  const server = await startLasting('--cluster-enabled', 'yes', '--cluster-port', clusterPort);
  await converse(server, 'CLUSTER ADDSLOTSRANGE 0 16383');
  return { ...server, url: `redis+cluster://${server.address}` };
}

async function startWatchedPrimary() {
  const { url, shards } = await startGroup('redis+sentinel', { replicas: 0, args: ['--dir', temporaryDirectory()] });
  const { primary } = shards[0];
  return { url, save: () => primary.command('SAVE'), restart: () => primary.restart() };
}

test.each([
  ['a cluster', startLoneShard],
  ['a Sentinel group', startWatchedPrimary],
])('the primary of %s that restarts from its snapshot, with no failover, brings nothing back', async (_, start) => {
  const { url, save, restart } = await start();
  const cache = await openCache(url, WAITING);
  await untilCaching(cache, 'key');
  await save();
  expect(await cache.delete('key')).toEqual({ confirmed: true });
  await restart();
  await untilCaching(cache);
  for (const reader of [cache, await openCache(url)]) {
    expect(await reader.getMany(['key', 'fresh'])).toEqual(new Map([['fresh', 'new']]));
  }
  expect(await (await openRouter(url)).get('key')).toBeDefined();
});

test.each(GROUP_KINDS)('the new primary of $name keeps its entries', async ({ backend }) => {
  const group = await startGroup(backend);
  const cache = await openCache(group.url, WAITING);
  const [key] = await keysIn(group, group.shards[0], 1);
  await expect.poll(() => cache.set(key, 'kept')).toEqual({ confirmed: true });
  await group.shards[0].failover();
  for (const reader of [cache, await openCache(group.url)]) await expect.poll(() => reader.get(key)).toBe('kept');
});

test('a restored filter block denies no key that was added since', async () => {
  const server = await startLasting();
  const options = { filter: { capacity: 100 } };
  const cache = await openCache(server.url, options);
  await cache.filter.rebuild(() => []);
  expect(await cache.getOrLoad('row', () => 'loaded')).toBeUndefined();
  await server.save();
  await cache.filter.add('row');
  await server.restart();
  expect(await (await openCache(server.url, options)).getOrLoad('row', () => 'loaded')).toBe('loaded');
});

test('every restart of a quick series counts, with a snapshot of the last one’s note or without', async () => {
  const server = await startLasting();
  const cache = await openCache(server.url);
  for (let round = 0; round < 8; round++) {
    await untilCaching(cache, 'key');
    if (round !== 6) await server.save();
    await cache.delete('key');
    await server.restart();
    await untilCaching(cache);
    expect(await cache.get('key'), `round ${round}`).toBeUndefined();
  }
});

test.each([
  ['set of a key that it has seen', (cache) => cache.set('seen', 'new'), 'seen'],
  ['set with a tag', (cache) => cache.set('key', 'new', { tags: ['tag'] }), 'key'],
  ['set', (cache) => cache.set('key', 'new'), 'key'],
  ['update', (cache) => cache.update('seen', (old) => old ?? 'new'), 'seen'],
])('a process’s first %s after the restart is not lost behind the floor', async (_, write, key) => {
  const server = await startLasting();
  const link = await startMock(relayTo(server, (chunk, client) => setTimeout(5).then(() => client.write(chunk))));
  const cache = await openCache(`redis://${link.host}:${link.port}`);
  await cache.set('seen', 'old');
  await server.save();
  await server.restart();
  expect(await write(cache)).toMatchObject({ confirmed: true });
  expect(await cache.get(key)).toBe('new');
});

test('a full Redis takes the floor, so that its processes agree on one', async () => {
  const server = await startLasting();
  await (await openCache(server.url)).set('key', 'old');
  await server.save();
  await server.restart();
  await converse(server, 'CONFIG SET maxmemory 1');
  const floors = [];
  for (const cache of [await openCache(server.url), await openCache(server.url)]) {
    expect(await cache.get('key')).toBeUndefined();
    floors.push((await statsOfNode(cache, server)).floor);
    await setTimeout(5);
  }
  expect(floors).toEqual([expect.any(Number), floors[0]]);
});

test.each([
  ['the writer’s clock is ahead', 600_000, 0],
  ['the finder’s clock is behind', 0, -600_000],
])('nothing returns though %s', async (_, writerSkewMs, finderSkewMs) => {
  const server = await startLasting();
  const writer = await openCache(server.url, { clock: skewed(writerSkewMs), ttl: '1h' });
  await writer.set('key', 'old');
  await server.save();
  await writer.delete('key');
  await writer.close();
  await server.restart();
  const finder = await openCache(server.url, { clock: skewed(finderSkewMs) });
  expect(await finder.get('key')).toBeUndefined();
  expect(await statsOfNode(finder, server)).toMatchObject({ state: 'up', floor: expect.any(Number) });
});

test('a server whose clock is ahead of every host’s is used again at once', async () => {
  const server = await startLasting();
  const options = { clock: skewed(-600_000) };
  await (await openCache(server.url, options)).set('key', 'old');
  await server.save();
  await server.restart();
  const cache = await openCache(server.url, options);
  expect(await cache.get('key')).toBeUndefined();
  await untilCaching(cache);
});

test.each([
  ['an append-only file', ['--appendonly', 'yes', '--appendfsync', 'always'], {}],
  ['trustRestarts', [], { trustRestarts: true }],
])('with %s, a restart stays warm', async (_, args, options) => {
  const server = await startLasting(...args);
  const cache = await openCache(server.url, options);
  const errors = record(cache, 'error');
  await cache.set('key', 'kept');
  await server.save();
  await server.restart();
  for (const reader of [cache, await openCache(server.url, options)]) {
    await expect.poll(() => reader.get('key')).toBe('kept');
    expect(await statsOfNode(reader, server)).not.toHaveProperty('floor');
  }
  expect(errors.map(({ code }) => code)).not.toContain('ROLLED_BACK');
});

test('a process with trustRestarts does not hide a restart from the others', async () => {
  const server = await startLasting();
  await (await openCache(server.url)).set('key', 'old');
  await server.save();
  await server.restart();
  expect(await (await openCache(`${server.url}?trustRestarts=true`)).get('key')).toBe('old');
  expect(await (await openCache(server.url)).get('key')).toBeUndefined();
});

test.each([
  ['', []],
  [' that takes writes', ['--replica-read-only', 'no']],
  [' that hides INFO', ['--rename-command', 'INFO', 'OTHER']],
])('a replica%s is not read', async (_, args) => {
  const [replica, gone] = await Promise.all([startNode('redis', { args }), startNode('redis')]);
  const running = await openCache(replica.url);
  await running.set('key', 'old');
  await gone.kill();
  await converse(replica, `REPLICAOF ${gone.host} ${gone.port}`);
  await expect.poll(() => running.get('key')).toBeUndefined();
  const later = await openCache(replica.url);
  const errors = recordOf(later, 'error');
  expect(await later.getOrLoad('key', () => 'loaded')).toBe('loaded');
  const refusal = { code: 'MISCONFIGURED', message: expect.stringContaining('is a replica') };
  await expect.poll(() => errors).toContainEqual(expect.objectContaining(refusal));
});

test('a user who may not run INFO caches all the same, and is refused it only on connecting', async () => {
  const node = await startNode('redis');
  await converse(node, 'ACL SETUSER app on >secret ~* +@all -@dangerous');
  const cache = await openCache(node.url, { username: 'app', password: 'secret' });
  const errors = record(cache, 'error');
  const refusals = async () => /cmdstat_info:.*rejected_calls=(\d+)/.exec(await converse(node, 'INFO commandstats'))[1];
  expect(await cache.getOrLoad('key', () => 'first')).toBe('first');
  const before = await refusals();
  await setTimeout(1100);
  expect([await cache.getOrLoad('key', () => 'second'), await refusals(), errors]).toEqual(['first', before, []]);
});

test('short processes one after another share one load', async () => {
  const { url } = await startNode('redis');
  const values = [];
  for (let run = 0; run < 10; run++) {
    await using cache = await openCache(url);
    values.push(await cache.getOrLoad('key', () => run));
  }
  expect(values).toEqual(Array(10).fill(0));
});

test('a flush or an empty restart sets no floor, and the note is put back', async () => {
  const node = await startNode('redis');
  const cache = await openCache(node.url);
  for (const wipe of [() => converse(node, 'FLUSHALL'), () => node.restart()]) {
    await cache.set('key', 'old');
    await wipe();
    await untilCaching(cache);
    await until(() => cache.get('key').then(() => hasKey(node, '~rw:server')));
    expect(await statsOfNode(cache, node)).not.toHaveProperty('floor');
  }
});

test('hits on a direct connection share a check a second, and an idle process sends nothing', async () => {
  const node = await startNode('redis');
  const cache = await openCache(node.url, { coordinate: false });
  await cache.set('key', 'value');
  const scripts = async () => Number(/cmdstat_eval:calls=(\d+)/.exec(await converse(node, 'INFO commandstats'))[1]);
  const [before, startedAt] = [await scripts(), performance.now()];
  for (let hits = 0; hits < 30; hits++) await setTimeout(10).then(() => cache.get('key'));
  const after = await scripts();
  expect(after - before).toBeLessThanOrEqual(Math.ceil((performance.now() - startedAt) / 1000));
  await setTimeout(1500);
  expect(await scripts()).toBe(after);
});
