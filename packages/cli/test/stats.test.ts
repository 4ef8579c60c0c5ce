import { expect, test } from 'vitest';
import { converse, KINDS, memjs, meta, openStore, put, redis, startNode } from '../../../test/stores/rig.ts';
import { summarize } from '../src/stats/round.ts';
import { json, keysOf, ringway } from './rig.ts';

/** Stores `items` keys and reads each once, and reads `misses` others, with no greeting to add to the counts. */
function exercise(kind, node, items, misses) {
  const sets = keysOf(items).map((key) => (kind === redis ? `set ${key} v` : `set ${key} 0 0 1\r\nv`));
  return converse(node, [...sets, ...keysOf(items + misses).map((key) => `get ${key}`)].join('\r\n'));
}

test.each(KINDS)('it gives hit ratio, memory and skew by weight over $name', async (kind) => {
  const [light, heavy] = await Promise.all([startNode(kind), startNode(kind)]);
  await exercise(kind, light, 6, 2);
  await exercise(kind, heavy, 2, 6);
  const query = kind.protocol ? `?protocol=${kind.protocol}` : '';
  const result = await json(['stats', `${light.url},${heavy.address}:3${query}`]);
  expect(result).toMatchObject({
    code: 0,
    nodes: [
      { node: light.address, hitRatio: 0.75, items: 6, evictions: 0, readSkew: 2, itemSkew: 3 },
      {
        node: heavy.address,
        hitRatio: 0.25,
        items: 2,
        readSkew: expect.closeTo(2 / 3),
        itemSkew: expect.closeTo(1 / 3),
      },
    ],
    total: { hitRatio: 0.5, hits: 8, misses: 8, items: 8 },
  });
  expect(result.nodes[0].memoryBytes).toBeGreaterThan(0);
});

test.each([
  { kind: memjs, args: ['-m', '2'], memoryLimitBytes: 2 * 2 ** 20 },
  { kind: redis, args: ['--maxmemory', '3mb', '--maxmemory-policy', 'allkeys-lru'], memoryLimitBytes: 3 * 2 ** 20 },
])('it counts the evictions of a full $kind.backend', async ({ kind, args, memoryLimitBytes }) => {
  const node = await startNode(kind, args);
  const store = openStore(kind, node);
  for (const key of keysOf(100)) await put(store, key, 'x'.repeat(50_000));
  const [figures] = (await json(['stats', node.url])).nodes;
  expect(figures.memoryLimitBytes).toBe(memoryLimitBytes);
  expect(figures.evictions).toBeGreaterThan(0);
});

test('dead and frozen nodes are named and fail the command, and the rest are shown', async () => {
  const [alive, dead, frozen] = await Promise.all([1, 2, 3].map(() => startNode(memjs)));
  await Promise.all([exercise(memjs, alive, 1, 1), dead.kill(), frozen.freeze()]);
  const { code, stdout } = await ringway(['stats', `${alive.url},${dead.url},${frozen.url}`, '--timeout', '1s']);
  expect(code).toBe(1);
  expect(stdout).toMatch(new RegExp(`^${alive.address} +50.0% +2 +1.00 +1 +1.00 `, 'm'));
  expect(stdout).toContain(`${dead.address}: cannot connect`);
  expect(stdout).toContain(`${frozen.address}: a new connection got no answer`);
});

test('--watch prints a line of JSON a round, which counts only what is new', async () => {
  const node = await startNode(meta);
  await exercise(meta, node, 3, 1);
  const args = ['stats', `${node.url}?protocol=meta`, '--watch', '--json', '--interval', '100ms', '--rounds', '3'];
  const { stdout } = await ringway(args, { tty: true });
  expect(
    stdout
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toMatchObject([
    { periodMs: null, total: { hits: 3, misses: 1, items: 3 } },
    { periodMs: expect.any(Number), total: { hits: 0, misses: 0, hitRatio: null, items: 3 } },
    { total: { hits: 0, misses: 0 } },
  ]);
});

test('a round counts from a restart, and not across a gap', () => {
  const server = { name: 'a', role: 'fleet', address: { weight: 1 } };
  const at = (uptimeSeconds, hits) => [{ server, counters: { uptimeSeconds, hits, misses: 0, evictions: 0 } }];
  expect(summarize(at(12, 70), at(10, 50)).total.hits).toBe(20);
  expect(summarize(at(1, 70), at(10, 50)).total.hits).toBe(70);
  expect(summarize(at(12, 70), [{ server, error: {} }]).total.hits).toBeUndefined();
});

test.each([
  [['memory://'], /cache\.stats\(\)/],
  [['memory://', '--interval', '5'], /must have a unit/],
  [['memory://', '--rounds', '0'], /--rounds must be/],
])('%j is refused, with the cause', async (args, message) => {
  expect(await json(['stats', ...args])).toMatchObject({ code: 2, error: { message: expect.stringMatching(message) } });
});
