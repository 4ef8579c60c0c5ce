import { createCache } from 'ringway';
import { startFleet } from 'ringway/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { json } from '../../packages/cli/test/rig.ts';
import { borrowedPort, proxyTo } from '../stores/rig.ts';
import { newKey, newKeys, openCache, record } from './support/clients.ts';
import { untilServedBy, WAITING } from './support/groups.ts';

vi.setConfig({ testTimeout: 180_000 });

const CONFIRMED = { confirmed: true };
const SLOWLY = { timeout: 60_000, interval: 100 };

async function start(options) {
  const group = await startFleet(options);
  onTestFinished(() => group.stop());
  return group;
}

const onAll = (nodes, ...command) => Promise.all(nodes.map((node) => node.command(...command)));

/** The hosts under which a sentinel lists a replica that it has talked to. */
async function hostsOf(sentinel, { port }) {
  const listed = await sentinel.command('SENTINEL', 'REPLICAS', 'mymaster');
  const field = (words, name) => words[words.indexOf(name) + 1];
  const own = listed.filter((words) => field(words, 'port') === `${port}` && field(words, 'runid') !== '');
  return own.map((words) => field(words, 'ip')).sort();
}

async function announceName(nodes, primary) {
  await onAll(nodes, 'CONFIG', 'SET', 'replica-announce-ip', 'localhost');
  await primary.command('CLIENT', 'KILL', 'TYPE', 'replica');
}

/** The sentinel forgets all addresses, and learns the replicas' from the primary again. */
async function watchAnew(sentinel, host, { port, command }) {
  for (const name of ['resolve', 'announce'])
    await sentinel.command('SENTINEL', 'CONFIG', 'SET', `${name}-hostnames`, 'yes');
  const [, password] = await command('CONFIG', 'GET', 'masterauth');
  const [, user] = await command('CONFIG', 'GET', 'masteruser');
  await sentinel.command('SENTINEL', 'REMOVE', 'mymaster');
  await sentinel.command('SENTINEL', 'MONITOR', 'mymaster', host, port, 9);
  await sentinel.command('SENTINEL', 'SET', 'mymaster', 'auth-user', user, 'auth-pass', password);
}

const [ADDRESS, NAME] = ['127.0.0.1', 'localhost'];

test.each([
  ['addresses', ADDRESS, [ADDRESS]],
  ['names', NAME, [NAME]],
  ['both', ADDRESS, [ADDRESS, NAME]],
])('sentinels that know servers by %s confirm writes before and after a failover', async (kind, watched, hosts) => {
  const group = await start({ backend: 'redis+sentinel', replicas: 2, sentinels: 1 });
  const [[shard], [sentinel]] = [group.shards, group.sentinels];
  const [old, heir, other] = [shard.primary, ...shard.replicas];
  const untilKnown = (node, as) => expect.poll(() => hostsOf(sentinel, node), SLOWLY).toEqual(as);
  // The heir has one name, since a sentinel would tell it under a second to replicate itself.
  if (kind !== 'addresses') {
    await announceName(kind === 'names' ? group.nodes : [old, heir], old);
    await watchAnew(sentinel, watched, old);
    await untilKnown(other, [watched]);
    await announceName([other], old);
  }
  await untilKnown(other, hosts);
  await group.settle();
  const cache = await openCache(group.url, { ...WAITING, timeout: 5000 });
  expect(await cache.set('row', 'old')).toEqual(CONFIRMED);
  expect(await cache.delete('row')).toEqual(CONFIRMED);
  const report = await json(['doctor', `${group.url}?timeout=20s`]);
  expect([report.code, report.nodes.map(({ part }) => part)]).toEqual([
    0,
    ['primary', 'replica', 'replica', 'sentinel'],
  ]);

  const successor = await shard.failover({ oldPrimary: 'demoted', to: heir });
  await untilKnown(old, hosts);
  await expect
    .poll(() => cache.stats().nodes, SLOWLY)
    .toMatchObject([{ name: expect.stringContaining(`:${successor.port}`) }]);
  await expect.poll(() => cache.set('row', 'new'), SLOWLY).toEqual(CONFIRMED);
  expect(await (await openCache(group.url)).delete('row')).toEqual(CONFIRMED);

  // Counting a replica once must not let the other stand in for it.
  await other.detach();
  expect(await (await openCache(group.url, WAITING)).delete('row')).toEqual({ confirmed: false });
});

test('a replica that sentinels never promote holds no write up, and stands in for no other', async () => {
  const group = await start({ backend: 'redis+sentinel', replicas: 2, sentinels: 1 });
  const [bystander, heir] = group.shards[0].replicas;
  await bystander.command('CONFIG', 'SET', 'replica-priority', 0);
  const listed = async () => (await group.sentinels[0].command('SENTINEL', 'REPLICAS', 'mymaster')).flat().join(' ');
  await expect.poll(listed, SLOWLY).toContain('slave-priority 0');
  const cache = await openCache(group.url, WAITING);

  await bystander.lag();
  expect(await cache.set('row', 1)).toEqual(CONFIRMED);
  await bystander.detach();
  expect(await cache.delete('row')).toEqual(CONFIRMED);

  const [, password] = await heir.command('CONFIG', 'GET', 'masterauth');
  await bystander.command('CONFIG', 'SET', 'masterauth', password);
  await expect.poll(() => bystander.command('INFO', 'replication'), SLOWLY).toContain('master_link_status:up');
  await heir.lag();
  expect(await cache.delete('row')).toEqual({ confirmed: false });
});

test('a slot that is caught between ASK and MOVED, with a delete owed, costs only its own keys', async () => {
  const group = await start({ backend: 'redis+cluster', shards: 2, replicas: 0 });
  const cache = await openCache(group.url, { timeout: 1000, probeInterval: 100 });
  const [stuck, sound] = ['{a}stuck', '{e}sound'];
  const source = await group.shardOf(stuck);
  expect(await group.shardOf(sound)).toBe(source);
  const target = group.shards.find((shard) => shard !== source);
  const slot = await group.slotOf(stuck);
  await cache.set(sound, 1);
  const states = record(cache, 'node');

  await source.primary.command(
    'CLUSTER',
    'SETSLOT',
    slot,
    'MIGRATING',
    await target.primary.command('CLUSTER', 'MYID'),
  );
  expect(await cache.delete(stuck)).toEqual({ confirmed: false });
  expect(await cache.getOrLoad(stuck, () => 'loaded')).toBe('loaded');
  expect([await cache.get(sound), await cache.set(sound, 2)]).toEqual([1, CONFIRMED]);
  await target.freeze();
  expect(await cache.delete(stuck)).toEqual({ confirmed: false });
  expect([await cache.get(sound), await cache.set(sound, 3)]).toEqual([2, CONFIRMED]);
  expect(states.filter(({ node }) => node === source.primary.address)).toEqual([]);

  await target.thaw();
  await source.primary.command('CLUSTER', 'SETSLOT', slot, 'STABLE');
  await untilServedBy(cache, source);
});

test.each(['SOFT', 'HARD'])(
  'a seed that joins another cluster after a %s reset takes no process along',
  async (how) => {
    // In containers each cluster has a network of its own, and the seed could not meet the other.
    const [own, other] = await Promise.all(
      [1, 0].map((replicas) => start({ backend: 'redis+cluster', shards: 2, replicas, runtime: 'processes' })),
    );
    const [seed] = own.shards[0].replicas;
    const rest = own.nodes.filter((node) => node !== seed);
    const url = `redis+cluster://${[seed, ...rest.slice(0, 2)].map(({ address }) => address)}`;
    const keys = newKeys(20);
    const foreign = await openCache(other.url);
    for (const key of keys) await foreign.set(key, 'foreign');
    const cache = await openCache(url, { ...WAITING, probeInterval: 50 });
    const errors = record(cache, 'error');
    expect(await cache.delete(keys)).toEqual(CONFIRMED);

    await onAll(rest, 'CLUSTER', 'FORGET', await seed.command('CLUSTER', 'MYID'));
    await seed.command('CLUSTER', 'RESET', how);
    for (let bump = 0; bump < 12; bump++) {
      const { primary } = other.shards[bump % 2];
      await primary.command('CLUSTER', 'BUMPEPOCH');
      const epochs = () =>
        Promise.all(
          other.nodes.map(async (node) => /current_epoch:\d+/.exec(await node.command('CLUSTER', 'INFO'))[0]),
        );
      await expect.poll(async () => new Set(await epochs()).size, SLOWLY).toBe(1);
    }
    const [, busPort] = /@(\d+)\S* myself/.exec(await other.nodes[0].command('CLUSTER', 'NODES'));
    await seed.command('CLUSTER', 'MEET', '127.0.0.1', other.nodes[0].port, busPort);
    await expect.poll(async () => (await seed.command('CLUSTER', 'SLOTS')).length, SLOWLY).toBe(2);

    const conflict = {
      code: 'MISCONFIGURED',
      message: expect.stringContaining(`${seed.address} belongs to another group`),
    };
    await expect.poll(() => errors, SLOWLY).toContainEqual(expect.objectContaining(conflict));
    const primaries = own.shards.map(({ primary }) => primary.address).sort();
    for (const process of [cache, await openCache(url)]) {
      expect(process.stats().nodes.map(({ name }) => name)).toEqual(primaries);
      expect((await process.getMany(keys)).size).toBe(0);
    }
    const torn = await openCache(`redis+cluster://${seed.address},${rest[0].address}`);
    expect((await torn.getMany(keys)).size).toBe(0);
    expect((await json(['doctor', `${url}?timeout=20s`])).nodes).toContainEqual(
      expect.objectContaining({ node: seed.address, problems: [expect.objectContaining({ code: 'DISAGREES' })] }),
    );
  },
);

test('a cluster behind port mapping works with addressMap, and without it doctor names the cause', async () => {
  const group = await start({ backend: 'redis+cluster', shards: 2, replicas: 0 });
  const addressMap = {};
  for (const node of group.nodes) {
    const [inside, outside] = [await borrowedPort(), await proxyTo(node)];
    const [, busPort] = /@(\d+)\S* myself/.exec(await node.command('CLUSTER', 'NODES'));
    await node.command('CONFIG', 'SET', 'cluster-announce-bus-port', busPort, 'cluster-announce-port', inside);
    addressMap[`127.0.0.1:${inside}`] = outside.address;
  }
  const announced = async (node) =>
    (await node.command('CLUSTER', 'SLOTS')).map(([, , [ip, port]]) => `${ip}:${port}`).sort();
  for (const node of group.nodes)
    await expect.poll(() => announced(node), SLOWLY).toEqual(Object.keys(addressMap).sort());
  const url = `redis+cluster://${Object.values(addressMap)[0]}`;
  const mapped = `${url}?addressMap=${Object.entries(addressMap).map((pair) => pair.join('='))}&timeout=20s`;

  const { code, nodes } = await json(['doctor', url]);
  expect([code, nodes[0].problems[0]]).toMatchObject([
    1,
    {
      code: 'UNREACHABLE',
      message: expect.stringContaining('it was announced by the cluster'),
      remedy: expect.stringContaining(`addressMap=${nodes[0].node}=`),
    },
  ]);
  expect(await json(['doctor', mapped])).toMatchObject({ code: 0 });

  const reader = await openCache(url, { addressMap, bus: url, local: { ttl: '1h' } });
  const keys = newKeys(20);
  for (const key of keys) expect(await reader.set(key, 1)).toEqual(CONFIRMED);
  await expect.poll(async () => (await reader.getMany(keys)).size && reader.stats().local.entries, SLOWLY).toBe(20);
  expect(await json(['delete', mapped, keys[0], '--bus', url])).toMatchObject({ code: 0, found: 1, announced: true });
  await expect.poll(() => reader.get(keys[0])).toBeUndefined();

  const key = newKey();
  const source = await group.shardOf(key);
  await group.beginMove(
    [await group.slotOf(key)],
    group.shards.find((shard) => shard !== source),
  );
  expect(await reader.set(key, 'after ASK')).toEqual(CONFIRMED);
  expect(reader.stats().nodes.map(({ name }) => name)).toEqual(Object.values(addressMap).sort());
});

test('addressMap leads to the primary that sentinels name, before and after a failover, under TLS too', async () => {
  const group = await start({ backend: 'redis+sentinel', sentinels: 1, tls: true });
  const addressMap = new Map();
  for (const node of group.nodes) addressMap.set(node.address, (await proxyTo(node)).address);
  const cache = await openCache(group.url, { addressMap, tls: group.tls, probeInterval: 100 });
  for (const step of [() => {}, () => group.shards[0].failover({ oldPrimary: 'demoted' })]) {
    await step();
    await untilServedBy(cache, { primary: { address: addressMap.get(group.shards[0].primary.address) } });
    await expect.poll(() => cache.set('row', 1), SLOWLY).toEqual(CONFIRMED);
  }
});

test.each([
  ['a:1'],
  ['a:1=b:2=c'],
  [{ 'a:1': 5 }],
  [{ 'a:1': 'redis://b' }],
  [{ a: 'b:99999' }],
  ['a=b,A=c'],
  [['a', 'b']],
])('addressMap %j is refused', (addressMap) =>
  expect(createCache('memory://', { addressMap })).rejects.toMatchObject({ code: 'INVALID_OPTION' }),
);
