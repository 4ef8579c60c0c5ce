import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createRouter } from 'ringway';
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
  expect((await json(['plan', 'a,b', 'a,b?replicas=2'])).steps).toMatchObject([{ name: 'deploy' }]);
});

test('one URL is the new fleet, and CACHE_URL the old', async () => {
  const { nodes } = await json(['plan', 'a,b'], { env: { CACHE_URL: 'a' } });
  expect(nodes.map(({ status }) => status)).toEqual(['kept', 'added']);
});

test.each([
  ['a,b', 'a,b,c', 'start deploy'],
  ['a,b', 'a:11211:3,b', 'deploy'],
  ['a,b,c', 'a,b', 'reshard deploy stop'],
  ['a,b', 'a,c', 'start reshard deploy stop'],
  ['a,b?replicas=2', 'a,b?replicas=1', 'reshard deploy'],
  ['memcached://a', 'redis://a', 'start reshard deploy stop'],
])('from %s to %s, the steps are: %s', async (from, to, names) => {
  expect((await json(['plan', from, to])).steps.map(({ name }) => name).join(' ')).toBe(names);
});

test('a fixed fleet is told to coordinate first', async () => {
  expect((await json(['plan', 'a?coordinate=false', 'a,b'])).notes.join()).toContain('the fleet is fixed');
});

test('the steps hold no login', async () => {
  const bus = encodeURIComponent('redis://:hunter2@bus');
  const plan = await json(['plan', 'redis://:hunter2@a/1, rediss://:hunter2@b/2', `redis://:hunter2@c?bus=${bus}`]);
  expect(JSON.stringify(plan)).not.toContain('hunter2');
  expect(plan.notes).toEqual([expect.stringContaining('leave logins out')]);
  expect(plan.steps[1].command).toBe(
    "ringway reshard 'redis://a:6379/1,rediss://b:6379/2' 'redis://c:6379?bus=redis://bus:6379'",
  );
});

test.each([
  [['a'], /set CACHE_URL/],
  [['a,', 'b', 'c'], /in quotes/],
  [['a:11211,', 'b:11211'], /in quotes/],
  [['a', 'redis://'], /^TO_URL: .*no host/],
  [['a?discover=srv', 'b'], /^FROM_URL: .*does not list the nodes/],
  [['a?previous=b&phase=drain', 'c'], /^FROM_URL: previous is no longer an option/],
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

test('a change by deployment alone says what a router needs for it', async () => {
  const { steps } = await json(['plan', 'a,b', 'a,b,c']);
  expect(steps.at(-1)).toMatchObject({ name: 'deploy', description: expect.stringMatching(/router.*coordinate/) });
});
