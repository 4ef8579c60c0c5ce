import { Redis } from 'ioredis';
import { startFleet } from 'ringway/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import { newKeys, openCache } from './support/clients.ts';
import { Database } from './support/database.ts';
import { shareProcesses } from './support/processes.ts';
import { kill, memjs, meta, proxiesTo, redis, urlOf } from './support/servers.ts';
import { Traffic } from './support/traffic.ts';

const { openIn } = shareProcesses();

/** No option but the pace. */
const PACE = { viewLease: 1000, settleFor: 2000, ejectAfter: 2000, switchFor: 3000 };
const LONG = { timeout: 180_000 };

async function start(kind, count, args = []) {
  const fleet = await startFleet({ backend: kind.backend, nodes: count, args });
  onTestFinished(() => fleet.stop());
  return fleet.nodes;
}

async function keepUp(forMs, step) {
  for (const end = Date.now() + forMs; Date.now() < end; ) await step();
}

const recordOf = async (cache) => (await cache.stats()).record;

describe('with no option but the pace', LONG, () => {
  test('a rolling deployment and its rollback give no stale read', async () => {
    const nodes = await start(memjs, 4);
    const [three, four] = [3, 4].map((count) => urlOf(memjs, nodes.slice(0, count)));
    const caches = [await openIn(0, three, PACE), await openIn(1, three, PACE)];
    const traffic = new Traffic();
    let started = caches.length;
    async function rollOut(url) {
      for (const [index, old] of caches.entries()) {
        caches[index] = await openIn(started++ % 3, url, PACE);
        expect(await traffic.round([...caches, old])).toBe(true);
        await old.close();
      }
    }
    await rollOut(four);
    await traffic.untilServing(nodes, caches);
    await rollOut(three);
    await kill(nodes[3]);
    await traffic.untilServing(nodes.slice(0, 3), caches);
    expect(await recordOf(caches[0])).toMatchObject({ generation: 1, epoch: 2 });
  });

  test('a canary changes nothing, and neither does a script with half the list while the application is idle', async () => {
    const nodes = await start(meta, 5);
    const application = await openIn(0, urlOf(meta, nodes.slice(0, 4)), PACE);
    const canary = await openIn(1, urlOf(meta, nodes, { replicas: 2 }), PACE);
    const traffic = new Traffic();
    await keepUp(2 * PACE.settleFor, () => traffic.round([application, canary]));
    await canary.close();
    const script = await openIn(1, urlOf(meta, nodes.slice(0, 2)), PACE);
    await keepUp(3 * PACE.settleFor, () => traffic.round([script]));
    expect(await traffic.round([application, script])).toBe(true);
    expect(await recordOf(application)).toMatchObject({ generation: 1, epoch: 0 });
  });

  test.for([undefined, 'secret'])(
    'adding a node reloads at most 1%% of the keys in use, with the password %s',
    async (password) => {
      const nodes = await start(redis, 4, password ? ['--requirepass', password] : []);
      const [options, database] = [{ ...PACE, password }, new Database(newKeys(400))];
      const keys = [...database.rows.keys()];
      const old = await openIn(0, urlOf(redis, nodes.slice(0, 3)), options);
      await old.getOrLoadMany(keys, database.loadMany);
      const fresh = await openIn(1, urlOf(redis, nodes), options);
      for (let stats = await fresh.stats(); stats.nodes.length !== 4 || stats.phase; stats = await fresh.stats()) {
        await fresh.getOrLoadMany(keys, database.loadMany);
      }
      // The old process was idle meanwhile, and its URL lacks the new node.
      await old.getOrLoadMany(keys, database.loadMany);
      expect(database.loaded.length - keys.length).toBeLessThanOrEqual(keys.length / 100);
    },
  );

  test('processes that spell the hosts differently give no stale read', async () => {
    const nodes = await start(redis, 3);
    const urls = [nodes, await proxiesTo(nodes)].map((each) => urlOf(redis, each));
    const caches = await Promise.all(urls.map((url, slot) => openIn(slot, url, PACE)));
    const traffic = new Traffic();
    await expect.poll(() => traffic.round(caches)).toBe(true);
    await keepUp(2 * PACE.settleFor, () => traffic.round(caches));
    expect(await recordOf(caches[1])).toMatchObject({ generation: 1, epoch: 0 });
  });

  test.for([memjs, redis])(
    'a dead node is ejected, and returns with old data of which none is served, on $name',
    async (kind) => {
      const nodes = await start(kind, 3);
      const proxies = await proxiesTo(nodes);
      const caches = await Promise.all([0, 1].map((slot) => openIn(slot, urlOf(kind, proxies), PACE)));
      const traffic = new Traffic();
      await traffic.untilServing(proxies, caches);
      await proxies[2].cut();
      expect(await traffic.round(caches)).toBe(false);
      await traffic.untilServing(proxies, caches);
      expect((await recordOf(caches[1])).ejected).toEqual([proxies[2].address]);
      await proxies[2].heal();
      await traffic.untilEpoch(2, caches);
      await traffic.untilServing(proxies, caches);
      await traffic.read(await openIn(2, urlOf(kind, proxies), PACE));
      expect(await recordOf(caches[0])).toEqual({ generation: 1, epoch: 2, viewLeaseMs: 1000 });
    },
  );

  test('a broken route ejects nothing, and a process that is cut off with an ejected node serves nothing from it', async () => {
    const nodes = await start(meta, 3);
    const routes = [await proxiesTo(nodes), await proxiesTo(nodes)];
    const [most, lone] = [await openIn(0, urlOf(meta, routes[0]), PACE), await openIn(1, urlOf(meta, routes[1]), PACE)];
    const traffic = new Traffic();
    await traffic.round([most, lone]);
    await routes[0][2].cut();
    await keepUp(3 * PACE.ejectAfter, () => traffic.round([most, lone]));
    expect((await recordOf(most)).epoch).toBe(0);
    await Promise.all([routes[1][0].cut(), routes[1][1].cut()]);
    while (!(await traffic.write(most))) await Promise.all([traffic.read(most), traffic.read(lone)]);
    await traffic.read(lone);
    expect([(await lone.getMany(traffic.keys)).size, (await recordOf(lone)).problem]).toEqual([
      0,
      expect.stringContaining('half'),
    ]);
  });
});

describe('one Redis', LONG, () => {
  async function startRedis() {
    const [node] = await start(redis, 1);
    const admin = new Redis({ host: node.host, port: node.port });
    onTestFinished(() => admin.disconnect());
    return { url: node.url, admin, node };
  }

  test('that is flushed caches at once, in a process that was idle and in short ones', async () => {
    const { url, admin } = await startRedis();
    const [idle, database] = [await openCache(url, { viewLease: 300 }), new Database(['k'])];
    for (const slot of [undefined, 0, 1]) {
      await new Promise((resolve) => setTimeout(resolve, 400));
      await admin.flushall();
      const cache = slot === undefined ? idle : await openIn(slot, url);
      database.loaded = [];
      for (const reader of [cache, cache, idle]) await reader.getOrLoad('k', database.load);
      expect(database.loaded).toEqual(['k']);
    }
  });

  test('gets no request from an idle process', async () => {
    const { url, admin } = await startRedis();
    const cache = await openCache(url, { viewLease: 300 });
    await cache.getOrLoad('k', () => 1);
    await admin.config('RESETSTAT');
    await new Promise((resolve) => setTimeout(resolve, 2000));
    expect((await admin.info('commandstats')).match(/cmdstat_\w+/g)).toEqual(['cmdstat_config']);
  });

  test('that is full takes the record, and each step of a change away from it', async () => {
    const [{ url, admin, node }, other] = [await startRedis(), await startRedis()];
    await admin.config('SET', 'maxmemory', '1');
    const [mover, idle] = [await openCache(url, { ...PACE, switchFor: 0 }), await openIn(0, url, PACE)];
    expect(mover.stats().record).toEqual({ generation: 1, epoch: 0, viewLeaseMs: 1000 });
    await mover.setNodes(other.url);
    await expect.poll(() => mover.stats().phase, { timeout: 30_000 }).toBeUndefined();
    await mover.set('k', 'old');
    expect([await idle.delete('k'), await mover.get('k')]).toEqual([{ confirmed: true }, undefined]);
    expect((await idle.stats()).nodes.map(({ name }) => name)).not.toContain(node.address);
  });
});
