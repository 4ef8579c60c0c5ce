import { startFleet } from 'ringway/testing';
import { expect, onTestFinished, test } from 'vitest';
import { newKeys, openCache } from '../../../test/integration/support/clients.ts';
import { withRedis } from '../../../test/integration/support/other-clients.ts';
import { temporaryDirectory } from '../../../test/stores/rig.ts';
import { json, ringway } from './rig.ts';

const LONG = { timeout: 40_000 };

/** Servers of the test's own, and the bare URL of the first `count`. */
async function servers(backend, count, options = {}) {
  const fleet = await startFleet({ backend, nodes: count, ...options });
  onTestFinished(() => fleet.stop());
  const nodes = fleet.nodes.toSorted((one, other) => (one.address < other.address ? -1 : 1));
  return {
    nodes,
    urlOf: (first, login = '') => `${backend}://${login}${nodes.slice(0, first).map(({ address }) => address)}`,
  };
}

/** A process with no option but the pace, which goes on taking calls. */
async function running(url, pace = {}) {
  const cache = await openCache(url, { viewLease: 1000, timeout: '2s', switchFor: 0, ...pace });
  const timer = setInterval(() => cache.get('k').catch(() => {}), 100);
  onTestFinished(() => clearInterval(timer));
  return cache;
}

const recordOf = async (url) => (await json(['stats', url])).record;

test('each command shows what a canary wants, and none adds a wish of its own', { timeout: 90_000 }, async () => {
  const { urlOf } = await servers('memcached', 4);
  await running(urlOf(2), { coordinate: true });
  expect((await recordOf(urlOf(2))).wishes).toEqual([]);
  await running(urlOf(3), { coordinate: true });
  const wanted = async (args) => (await json(args)).record.wishes.map(({ url }) => url).sort();
  await expect.poll(() => wanted(['stats', urlOf(2)]), LONG).toEqual([urlOf(2), urlOf(3)]);

  for (const args of [
    ['delete', urlOf(4), 'k'],
    ['inspect', urlOf(1), 'k'],
  ])
    expect(await json(args)).not.toHaveProperty('error');
  for (const args of [
    ['doctor', urlOf(4)],
    ['stats', urlOf(1)],
    ['plan', urlOf(2), urlOf(4), '--record'],
    ['reshard', urlOf(1), urlOf(2)],
  ]) {
    expect(await wanted(args)).toEqual([urlOf(2), urlOf(3)]);
    const { stdout, stderr } = await ringway(args);
    expect(stdout + stderr).toMatch(new RegExp(`Wanted:? +${urlOf(3)} since`));
  }
});

test('shows a node that is down, then ejected, and then the floor of its return', { timeout: 120_000 }, async () => {
  const { nodes, urlOf } = await servers('memcached', 3);
  const [url, { address }] = [urlOf(3), nodes[2]];
  await running(url, { ejectAfter: '4s' });
  await nodes[2].kill();
  await expect.poll(() => recordOf(url), LONG).toMatchObject({ down: [{ node: address }] });
  await expect.poll(() => recordOf(url), LONG).toMatchObject({ down: [], ejected: [address] });
  expect((await ringway(['doctor', url])).stdout).toContain(`Ejected  ${address}`);
  await nodes[2].restart();
  await expect.poll(() => recordOf(url), LONG).toMatchObject({ ejected: [], floors: [{ of: 'node', name: address }] });
});

test('says that a Redis has no note yet, and shows the floor after it has restarted from a snapshot', async () => {
  const { nodes, urlOf } = await servers('redis', 1, { runtime: 'processes', args: ['--dir', temporaryDirectory()] });
  expect((await json(['doctor', urlOf(1)])).record).toMatchObject({ unwatched: [{ node: nodes[0].address }] });
  await running(urlOf(1));
  await expect.poll(() => recordOf(urlOf(1))).toMatchObject({ unwatched: [], floors: [] });
  await withRedis(nodes[0], (client) => client.save());
  await nodes[0].restart();
  await expect.poll(async () => (await ringway(['stats', urlOf(1)])).stdout).toMatch(/Floor .*went back in time/);
});

test('reshard leads a fleet out of the loss of most of its nodes', { timeout: 90_000 }, async () => {
  const { nodes, urlOf } = await servers('memcached', 3);
  const cache = await running(urlOf(3), { ejectAfter: '1s' });
  await Promise.all(nodes.slice(1).map((node) => node.kill()));
  await expect.poll(() => cache.stats().record.problem, LONG).toContain('ringway reshard');
  expect(await json(['reshard', urlOf(3), urlOf(1), '--switch-for', '0'])).toMatchObject({
    code: 0,
    record: { fleet: urlOf(1) },
  });
  await expect.poll(() => cache.delete(newKeys(20)), LONG).toEqual({ confirmed: true });
});

test('reshard adds a node that shares the password, with no fleetSecret', { timeout: 90_000 }, async () => {
  const { urlOf } = await servers('redis', 2, { args: ['--requirepass', 'hunter2'] });
  const cache = await running(urlOf(1, ':hunter2@'));
  const result = await json(['reshard', urlOf(1, ':hunter2@'), urlOf(2), '--switch-for', '0']);
  expect([result.code, JSON.stringify(result).includes('hunter2')]).toEqual([0, false]);
  await expect.poll(() => cache.stats().nodes).toMatchObject([{ state: 'up' }, { state: 'up' }]);
  expect(await cache.delete(newKeys(20))).toEqual({ confirmed: true });
});
