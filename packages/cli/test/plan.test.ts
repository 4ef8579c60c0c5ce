import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createCache, createMemoryStore, createRouter } from 'ringway';
import { describe, expect, onTestFinished, test } from 'vitest';
import { temporaryDirectory } from '../../../test/stores/rig.ts';
import { json, keysOf, ringway } from './rig.ts';

async function ownersUnder(url, keys) {
  const router = await createRouter(url);
  onTestFinished(() => router.close());
  return keys.map((key) => router.locate(key)[0]);
}

test.each([
  ['a,b,c', 'a,b,c,d', true],
  ['a,b,c', 'a:11211:3,b', true],
  ['a,b,c?placement=libmemcached', 'a,b,c', false],
  ['a,b,c?placement=memjs', 'a,b,c,d?placement=memjs', false],
])('the figures for %s to %s match where a router puts keys', async (from, to, exact) => {
  const keys = keysOf(10_000);
  const [before, after] = [await ownersUnder(from, keys), await ownersUnder(to, keys)];
  const near = (holds) =>
    expect.closeTo(keys.filter((_, at) => holds(before[at], after[at])).length / keys.length, 1.4);
  const plan = await json(['plan', from, to]);
  expect(plan).toMatchObject({ code: 0, exact, moved: near((old, next) => old !== next) });
  expect(plan.nodes.map(({ node }) => node).sort()).toEqual([...new Set([...before, ...after])].sort());
  for (const { node, ...shares } of plan.nodes) {
    expect(shares).toMatchObject({
      before: near((old) => old === node),
      after: near((_, next) => next === node),
      gains: near((old, next) => old !== node && next === node),
      loses: near((old, next) => old === node && next !== node),
    });
  }
});

test('another backend or database moves every key, even at the same addresses', async () => {
  const plan = await json(['plan', 'memcached://a:1,b:1', 'redis://a:1,b:1']);
  expect(plan).toMatchObject({ moved: 1, notes: [expect.stringContaining('memcached to redis moves every key')] });
  expect(new Set(plan.nodes.map(({ node }) => node)).size).toBe(4);
  expect((await json(['plan', 'redis://a/1', 'redis://a/2'])).moved).toBe(1);
});

test('a name that goes to another server takes its share with it', async () => {
  const { moved, nodes } = await json(['plan', 'x=a,y=b', 'x=a,y=c']);
  expect(nodes.map(({ status }) => status)).toEqual(['kept', 'removed', 'added']);
  expect(moved).toBeCloseTo(nodes[1].before, 9);
});

test('the same fleet needs no steps, and more replicas do', async () => {
  expect(await json(['plan', 'a,b', 'b,a?ttl=1m'])).toMatchObject({ moved: 0, steps: [] });
  expect((await json(['plan', 'a,b', 'a,b?replicas=2'])).steps).toHaveLength(5);
});

test('one URL is the new fleet, and CACHE_URL the old', async () => {
  const { nodes } = await json(['plan', 'a,b'], { env: { CACHE_URL: 'a' } });
  expect(nodes.map(({ status }) => status)).toEqual(['kept', 'added']);
});

test('caches one printed step apart keep their hits and see each other’s writes', async () => {
  const servers = new Map();
  const shared = (address, settings) => {
    const id = `${address.backend} ${address.host}`;
    if (!servers.has(id))
      servers.set(id, Object.assign(createMemoryStore(address, settings), { close: async () => {} }));
    return servers.get(id);
  };
  const open = async (url) => {
    const cache = await createCache(url, { stores: { memcached: shared, redis: shared } });
    onTestFinished(async () => void (await cache.close()));
    return cache;
  };
  const from = 'memcached://a,b%26=b,c?placement=libmemcached&protocol=meta&ttl=1h';
  const { steps } = await json(['plan', from, 'redis://a,b,c,d?TTL=1h&replicas=2']);
  expect(steps.map(({ name }) => name)).toEqual(['announce', 'switch', 'drain', 'done', 'tidy']);
  const keys = keysOf(40);
  let behind = await open(from);
  for (const { name, url } of steps) {
    const ahead = await open(url);
    for (const key of keys) await behind.set(key, name);
    expect([...(await ahead.getMany(keys)).values()]).toEqual(keys.map(() => name));
    await ahead.delete(keys.slice(20));
    expect([...(await behind.getMany(keys)).keys()]).toEqual(keys.slice(0, 20));
    behind = ahead;
  }
});

test('the steps hold no login, and an old fleet of several URLs stays one parameter', async () => {
  const bus = encodeURIComponent('redis://:hunter2@bus');
  const from = 'redis://:hunter2@a/1, rediss://:hunter2@b/2';
  const plan = await json(['plan', from, `redis://:hunter2@c?bus=${bus}`, '--since', '2020-01-31 10:00+01:00']);
  expect(JSON.stringify(plan)).not.toContain('hunter2');
  expect(plan.notes).toEqual([expect.stringContaining('leave logins out')]);
  expect(plan.steps[0].options).toEqual({
    previous: 'redis://a:6379/1,rediss://b:6379/2',
    phase: 'announce',
    since: '2020-01-31T09:00:00Z',
  });
  const { keys } = await json(['locate', plan.steps[0].url, ...keysOf(30)]);
  expect(new Set(keys.map(({ owner }) => owner))).toEqual(new Set(['a:6379', 'b:6379']));
});

test.each([
  [['a'], /set CACHE_URL/],
  [['a,', 'b', 'c'], /in quotes/],
  [['a:11211,', 'b:11211'], /in quotes/],
  [['a', 'redis://'], /^TO_URL: .*no host/],
  [['a?discover=srv', 'b'], /^FROM_URL: .*does not list the nodes/],
  [['a?previous=b&phase=drain', 'c'], /part-way through a change/],
  [['a', 'b', '--since', '1/2/2030'], /a time with its zone/],
])('%j is refused, with the cause', async (args, message) => {
  expect(await json(['plan', ...args])).toMatchObject({ code: 2, error: { message: expect.stringMatching(message) } });
});

describe('--svg', () => {
  async function draw(from, to) {
    const file = join(temporaryDirectory(), 'ring.svg');
    expect((await ringway(['plan', from, to, '--svg', file])).code).toBe(0);
    return readFileSync(file, 'utf8');
  }

  /** The share of a full turn that the outer band's sectors cover, from the corners on their rims. */
  function movingShare(svg) {
    const [, x, y] = /<circle cx="(\d+)" cy="(\d+)"/.exec(svg).map(Number);
    const turn = (px, py) => Math.atan2(px - x, y - py) / (2 * Math.PI);
    const [band] = /<g class="moving"(\/>|>.*?<\/g>)/s.exec(svg);
    const rims = [...band.matchAll(/M([\d.]+) ([\d.]+)(?:L|A\d+ \d+ 0 0 1 )([\d.]+) ([\d.]+)/g)];
    return rims.reduce((sum, [, x1, y1, x2, y2]) => sum + ((turn(x2, y2) - turn(x1, y1) + 1.01) % 1) - 0.01, 0);
  }

  test.each([
    ['a,b,c', 'a,b,c,d'],
    ['a,b?pointsPerWeight=8', 'a,b,c?pointsPerWeight=8'],
    ['a,b,c?placement=dalli', 'a,b?placement=dalli'],
    ['a,b,c?placement=spymemcached', 'a,b?placement=spymemcached'],
    ['a,b,c?placement=pymemcache', 'a,b,c,d?placement=pymemcache'],
    ['memory://?nodes=100', 'memory://?nodes=125'],
    ['memcached://a', 'redis://a'],
    ['a', 'a'],
  ])('the moving arcs from %s to %s cover the share that moves', async (from, to) => {
    const svg = await draw(from, to);
    expect(movingShare(svg)).toBeCloseTo((await json(['plan', from, to])).moved, 1);
    expect(svg).not.toMatch(/NaN|undefined|Infinity/);
    expect(svg.length).toBeLessThan(100_000);
  });

  test('a name stays text', async () => {
    expect(await draw('a', `a,${encodeURIComponent('<b>&"\x1b')}=b`)).toContain('>&#60;b&#62;&#38;&#34;\uFFFD</text>');
  });

  test('the picture in the docs is what the command draws', async () => {
    const inDocs = readFileSync(new URL('../../../docs/images/ring.svg', import.meta.url), 'utf8');
    expect(await draw('cache-a,cache-b,cache-c', 'cache-a,cache-b,cache-c,cache-d')).toBe(inDocs);
  });

  test('a file that cannot be written fails the command', async () => {
    const { code, error } = await json(['plan', 'a', 'b', '--svg', temporaryDirectory()]);
    expect([code, error.message]).toEqual([1, expect.stringContaining('Cannot write the picture')]);
  });
});
