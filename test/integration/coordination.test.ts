import { createRouter } from 'ringway';
import { SessionStore } from 'ringway/session';
import { describe, expect, onTestFinished, test } from 'vitest';
import { json, ringway } from '../../packages/cli/test/rig.ts';
import { newKey, newKeys, openCache, openRouter } from './support/clients.ts';
import { Database } from './support/database.ts';
import { startNameServer } from './support/directories.ts';
import { shareProcesses } from './support/processes.ts';
import { kill, memjs, meta, redis, shareFleets, storeOf, urlOf } from './support/servers.ts';
import { Traffic } from './support/traffic.ts';

const fleets = shareFleets(6);
const openProcesses = shareProcesses();
const { openIn } = openProcesses;

const QUICK = { viewLease: 400, switchFor: 0, leaseTtl: 600, timeout: 1000, probeInterval: 100 };
const LONG = { timeout: 120_000 };

async function openStore(url) {
  const store = await storeOf(url);
  onTestFinished(() => store.close());
  return store;
}

/** Three processes, each with a name server of its own that lists `answers[n]`. */
async function discovering(kind, nodes) {
  const answers = [nodes, nodes, nodes];
  const url = urlOf(kind, [{ address: '_cache._tcp.cache.test' }], { discover: 'srv', coordinate: newKey() });
  async function open(slot) {
    const server = await startNameServer('SRV', () => answers[slot]?.map(({ host, port }) => ({ target: host, port })));
    return openIn(slot, url, { ...QUICK, discoverEvery: 30, dnsServers: [server] });
  }
  const caches = await Promise.all([0, 1, 2].map(open));
  const traffic = new Traffic();
  await traffic.untilServing(nodes, caches);
  return { answers, caches, open, traffic };
}

describe('no read is stale, and full service returns', LONG, () => {
  test('when answers flap, differ and fail, two nodes join in turn, and a process starts meanwhile', async () => {
    const [a, b, c, d, e] = fleets.nodes(meta);
    const { answers, caches, open, traffic } = await discovering(meta, [a, b, c]);
    for (let flaps = 0; flaps < 4; flaps++) {
      answers[1] = flaps % 2 === 0 ? [a, b] : [a, b, c];
      await traffic.round(caches);
    }
    answers[1] = [b, c];
    await traffic.untilEpoch(1, caches);
    answers[1] = [a, b, c];
    await traffic.untilServing([a, b, c], caches);
    const { epoch } = (await caches[0].stats()).record;
    answers.splice(0, 3, [a, b, c, d], [a, b, c, d], undefined);
    await traffic.untilEpoch(epoch + 1, caches);
    answers.fill([a, b, c, d, e], 0, 2);
    caches.push(await open(1));
    await traffic.untilServing([a, b, c, d, e], caches);
    expect((await caches[2].stats()).record.generation).toBe(1);
  });

  test('when the proposer is killed, one process idles and one is stopped, on a move from memcached to Redis', async () => {
    const [from, to] = [fleets.nodes(memjs).slice(0, 2), fleets.nodes(redis).slice(0, 2)];
    const [url, options] = [urlOf(memjs, from), { ...QUICK, coordinate: newKey() }];
    const [busy, stopped, proposer] = await openProcesses(3, url, options);
    const idle = await openCache(url, options);
    const traffic = new Traffic();
    await traffic.untilServing(from, [busy, stopped, proposer, idle]);
    const interrupted = Promise.all([traffic.write(stopped), traffic.read(stopped)]);
    stopped.stop();
    try {
      proposer.setNodes(urlOf(redis, to)).catch(() => {});
      await traffic.untilEpoch(1, [busy]);
      await proposer.crash();
      await traffic.untilServing(to, [busy]);
    } finally {
      stopped.resume();
    }
    await Promise.all([interrupted, traffic.read(stopped), traffic.read(idle)]);
    await traffic.untilServing(to, [idle, stopped, busy]);
  });

  test.for([memjs, redis])(
    'when the record is evicted and the nodes restart during a change, on $name',
    async (kind) => {
      const nodes = fleets.nodes(kind).slice(0, 3);
      const url = urlOf(kind, nodes.slice(0, 2), { coordinate: newKey() });
      const caches = await openProcesses(2, url, QUICK);
      const traffic = new Traffic();
      await traffic.untilServing(nodes.slice(0, 2), caches);
      const { key } = (await json(['stats', url])).record;
      const stores = await Promise.all(nodes.map((node) => openStore(urlOf(kind, [node]))));
      const changed = caches[0].setNodes(urlOf(kind, nodes));
      await traffic.untilEpoch(1, caches);
      expect(await Promise.all(stores.map((store) => store.delete(key, 'always')))).toContain(true);
      await traffic.round(caches);
      await (await kill(...nodes))();
      await Promise.all([changed, traffic.untilServing(nodes, caches)]);
    },
  );

  test('when every node is replaced, one after another and then all at once', async () => {
    const [a, b, c, d, e, f] = fleets.nodes(redis);
    const { answers, caches, open, traffic } = await discovering(redis, [a, b]);
    for (const [dead, nodes] of [
      [[a], [b, c]],
      [[b], [c, d]],
      [
        [c, d],
        [e, f],
      ],
    ]) {
      await kill(...dead);
      answers.fill(nodes);
      await traffic.round(caches);
      if (dead.length > 1) caches.push(await open(0));
      await traffic.untilServing(nodes, caches);
    }
  });
});

test('one command grows 3 nodes to 4, reloads at most 1% of the keys in use, and loses no session', LONG, async () => {
  const nodes = fleets.nodes(memjs).slice(0, 4);
  const [from, to] = [3, 4].map((count) => urlOf(memjs, nodes.slice(0, count), { coordinate: 'growth' }));
  const options = { viewLease: '2s' };
  const [here, ...others] = [await openCache(from, options), ...(await openProcesses(2, from, options))];
  const database = new Database(newKeys(400));
  const keys = [...database.rows.keys()];
  const stores = [here, await openCache(from, options)].map((cache) => new SessionStore(cache));
  const call = (store, method, ...args) =>
    new Promise((resolve, reject) =>
      store[method](...args, (error, found) => (error ? reject(error) : resolve(found))),
    );
  const ids = newKeys(40);
  await Promise.all(ids.map((id) => call(stores[0], 'set', id, { cookie: { maxAge: 600_000 }, visits: 0 })));
  await here.getOrLoadMany(keys, database.loadMany);
  let result: Awaited<ReturnType<typeof ringway>> | undefined;
  void ringway(['reshard', from, to, '--switch-for', '4s']).then((ended) => (result = ended));
  for (let visits = 0, isLast = false; !isLast; visits++) {
    isLast = result !== undefined;
    await Promise.all([here, ...others].map((cache) => cache.getOrLoadMany(keys, database.loadMany)));
    const store = stores[visits % 2];
    const sessions = await Promise.all(ids.map((id) => call(store, 'get', id)));
    expect(sessions.map((session) => session?.visits)).toEqual(ids.map(() => visits));
    for (const session of sessions) session.visits++;
    await Promise.all(ids.map((id, index) => call(store, 'set', id, sessions[index])));
  }
  expect(result).toMatchObject({ code: 0, stdout: expect.stringMatching(/announce.*switch.*drain.*Done/s) });
  expect((await (await openCache(urlOf(memjs, nodes))).getMany(keys)).size).toBe(keys.length);
  expect(database.loaded.length - keys.length).toBeLessThanOrEqual(keys.length / 100);
});

test(
  'with default settings, writes are confirmed within 15 s of the proposal that removes a dead node',
  LONG,
  async () => {
    const nodes = fleets.nodes(meta).slice(0, 3);
    const defaults = { coordinate: newKey(), timeout: undefined, leaseTtl: undefined };
    const caches = await openProcesses(2, urlOf(meta, nodes), defaults);
    const keys = newKeys(60);
    const confirmations = async () => {
      const results = await Promise.all(
        caches.flatMap((cache) => [cache.delete(keys), ...keys.map((key) => cache.set(key, 1))]),
      );
      return results.map(({ confirmed }) => confirmed);
    };
    await kill(nodes[2]);
    expect(await confirmations()).toContain(false);
    const changed = caches[0].setNodes(urlOf(meta, nodes.slice(0, 2)));
    await expect.poll(confirmations, { timeout: 15_000 }).not.toContain(false);
    await changed;
  },
);

test('50 caches that start together, in three processes, keep a warm fleet warm', LONG, async () => {
  const url = urlOf(redis, fleets.nodes(redis).slice(0, 3));
  const database = new Database(newKeys(50));
  await database.readThrough(await openCache(url));
  const options = { coordinate: newKey(), viewLease: '1m' };
  const caches = await Promise.all(Array.from({ length: 50 }, (_, index) => openIn(index % 3, url, options)));
  const sizes = await Promise.all(caches.map(async (cache) => (await cache.getMany([...database.rows.keys()])).size));
  expect(sizes).toEqual(Array(50).fill(50));
  expect((await caches[49].stats()).record).toMatchObject({ generation: 1, epoch: 0 });
});

test('a router follows a change that it slept through', LONG, async () => {
  const [from, to] = [urlOf(redis, fleets.nodes(redis).slice(0, 1)), urlOf(meta, fleets.nodes(meta).slice(0, 2))];
  const options = { viewLease: 500, switchFor: 0, coordinate: newKey() };
  const [router, key] = [await openRouter(from, options), newKey()];
  await router.set(key, 'old');
  const [proposer] = await openProcesses(1, from, options);
  await proposer.setNodes(to);
  await expect.poll(async () => (await proposer.stats()).phase).toBeUndefined();
  await expect.poll(() => router.set(key, 'new')).toBeUndefined();
  await using plain = await createRouter(to, { timeout: '10s' });
  expect(`${await plain.get(key)}`).toBe('new');
});
