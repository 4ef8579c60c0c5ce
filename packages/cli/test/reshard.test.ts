import { createCache } from 'ringway';
import { type Fleet, startFleet } from 'ringway/testing';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { json, ringway } from './rig.ts';

let fleet: Fleet;
let names = 0;
beforeAll(async () => {
  fleet = await startFleet({ backend: 'memcached', nodes: 3 });
});
afterAll(() => fleet.stop());

const listOf = (count) => `memcached://${fleet.nodes.slice(0, count).map(({ address }) => address)}`;
const sorted = (count) =>
  `memcached://${fleet.nodes
    .slice(0, count)
    .map(({ address }) => address)
    .sort()}`;

/** A process on two nodes, and the URL of its record on the first `count`. */
async function running(options = {}) {
  const name = `app${++names}`;
  const urlOf = (count) => `${listOf(count)}?coordinate=${name}`;
  const cache = await createCache(urlOf(2), { viewLease: 600, timeout: '10s', ...options });
  cache.on('error', () => {});
  onTestFinished(() => cache.close());
  return { cache, urlOf };
}

test('runs a change to its end, after which stats and doctor show the record, and a second run does nothing', async () => {
  const { cache, urlOf } = await running();
  const args = ['reshard', urlOf(2), urlOf(3), '--switch-for', '0'];
  expect(await json(args)).toMatchObject({
    code: 0,
    ok: true,
    fleet: sorted(3),
    phases: ['announce', 'switch', 'drain'],
  });
  await expect.poll(() => cache.get('k').then(() => cache.stats().nodes.length)).toBe(3);
  const { record } = await json(['stats', urlOf(2)]);
  expect(record).toMatchObject({
    epoch: 1,
    phase: null,
    fleet: sorted(3),
    copies: Array(3).fill({ standing: 'agrees' }),
  });
  expect((await ringway(['doctor', urlOf(2)])).stdout).toContain('generation 1, epoch 1, at rest');
  expect(await json(args)).toMatchObject({ code: 0, phases: [] });
});

test('doctor names a node that has lost its copy, and writes none', async () => {
  const { cache, urlOf } = await running();
  await cache.close();
  const [node] = fleet.nodes;
  await node.restart();
  for (const command of ['doctor', 'stats']) {
    expect((await ringway([command, urlOf(2)])).stdout).toContain(`${node.address} has no copy`);
  }
});

test('needs the secret of a signed record, and prints it nowhere', async () => {
  const { urlOf } = await running({ fleetSecret: 'hunter2' });
  const args = ['reshard', urlOf(2), urlOf(2)];
  expect(await ringway(args)).toMatchObject({ code: 1, stderr: expect.stringContaining('RINGWAY_FLEET_SECRET') });
  expect(await ringway(args, { env: { RINGWAY_FLEET_SECRET: 'hunter2' } })).toMatchObject({ code: 0 });
  const { stdout } = await ringway(['plan', `${urlOf(2)}&fleetSecret=hunter2`, `${urlOf(3)}&fleet_secret=hunter2`]);
  expect(stdout).toMatch(/2\. deploy.*coordinate=app/s);
  expect(stdout).not.toContain('hunter2');
});

test.each([
  ['a fleet without a record', () => [`${listOf(2)}?coordinate=unused`, listOf(3)], 1, /No record.*coordinate/],
  ['a new node that does not answer', (url) => [url, `${listOf(2)},127.0.0.1:1`], 1, /do not answer: 127.0.0.1:1\./],
  ['a new host with a login', (url) => [url, 'redis://:pw@127.0.0.1:1'], 2, /fleetSecret/],
  ['a ring setting that is left out', (url) => [`${url}&replicas=2`, listOf(3)], 2, /sets replicas/],
  ['another record', (url) => [url, `${listOf(3)}?coordinate=other`], 2, /coordinate cannot change/],
  ['a duration without a unit', (url) => [url, listOf(3), '--switch-for', '30'], 2, /must have a unit/],
])('refuses %s, and changes nothing', async (_, argsOf, code, message) => {
  const { urlOf } = await running();
  expect(await ringway(['reshard', ...argsOf(urlOf(2))])).toMatchObject({
    code,
    stderr: expect.stringMatching(message),
  });
  expect((await json(['stats', urlOf(2)])).record).toMatchObject({ epoch: 0 });
});

test('refuses a move between sentinels and their own primary, either way', async () => {
  const group = await startFleet({ backend: 'redis+sentinel', sentinels: 1 });
  onTestFinished(() => group.stop());
  const urls = [group.url, group.shards[0].primary.url];
  for (const [from, to] of [urls, urls.toReversed()]) {
    const url = `${from}?coordinate=app${++names}`;
    await using cache = await createCache(url, { viewLease: 300, timeout: '10s' });
    expect(await ringway(['reshard', url, to, '--switch-for', '0'])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/leads to the same\s+servers/),
    });
    expect((await json(['stats', url])).record).toMatchObject({ epoch: 0 });
    expect(cache.stats().phase).toBeUndefined();
  }
});
