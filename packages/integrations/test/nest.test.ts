import { beforeEach, describe, expect, test } from 'vitest';
import { BACKENDS, useFleet } from './backends.ts';
import { useProcesses } from './processes.ts';

describe.each(BACKENDS)('two NestJS processes on %s', (backend) => {
  const { request, queries, untilQueries } = useProcesses('nest-app.ts', useFleet(backend));
  const visit = async (index, path) => (await request(index, path)).text();
  const misses = () => Promise.all([0, 1].map(async (index) => Number(await visit(index, 'misses'))));
  beforeEach(async () => void (await visit(0, 'drop')));

  test.each([
    ['CacheInterceptor', 'intercepted', 10],
    ["cache-manager's wrap", 'wrapped', 1],
  ])('with leases, 20 cold requests through %s make one load', async (_, path, readsInEach) => {
    const before = await misses();
    const requests = Promise.all(Array.from({ length: 20 }, (_, index) => visit(index, path)));
    await untilQueries(1);
    await expect
      .poll(async () => (await misses()).every((count, index) => count >= before[index] + readsInEach))
      .toBe(true);
    queries[0].end('the row');
    expect(await requests).toEqual(Array(20).fill('the row'));
    expect(queries).toHaveLength(1);
  });

  test("by default, no get waits for another process's load, and both loads store", async () => {
    const requests = [visit(0, 'default')];
    await untilQueries(1);
    requests.push(visit(1, 'default'));
    await untilQueries(2);
    for (const [index, row] of ['first', 'second'].entries()) {
      queries[index].end(row);
      expect([await requests[index], await visit(0, 'default')]).toEqual([row, row]);
    }
  });

  test.each([
    ['CacheInterceptor with leases', 'intercepted'],
    ["cache-manager's wrap with leases", 'wrapped'],
    ["cache-manager's wrap by default", 'default'],
  ])('through %s, a delete beats a load', async (_, path) => {
    const slow = visit(0, path);
    await untilQueries(1);
    await visit(1, 'drop');
    queries[0].end('old');
    expect(await slow).toBe('old');
    const next = visit(1, path);
    await untilQueries(2);
    queries[1].end('new');
    expect([await next, await visit(0, path), await visit(1, path)]).toEqual(['new', 'new', 'new']);
  });
});
