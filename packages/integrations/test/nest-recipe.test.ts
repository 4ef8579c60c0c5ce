import { describe, expect, test } from 'vitest';
import { BACKENDS, useFleet } from './backends.ts';
import { useProcesses } from './processes.ts';

describe.each(BACKENDS)("the guide's NestJS recipe in two processes on %s", (backend) => {
  const { request, queries, untilQueries } = useProcesses('nest-recipe-app.ts', useFleet(backend));
  const priceOf = async (index, id) => (await (await request(index, `products/${id}`)).json()).price;
  const answer = (index, id, price) => queries[index].end(JSON.stringify([{ id, price }]));

  test('20 cold requests make one query', async () => {
    const prices = Promise.all(Array.from({ length: 20 }, (_, index) => priceOf(index, 'a')));
    await untilQueries(1);
    answer(0, 'a', 10);
    expect([await prices, queries.length]).toEqual([Array(20).fill(10), 1]);
  });

  test("a write in one process beats the other's load", async () => {
    const slow = priceOf(0, 'b');
    await untilQueries(1);
    expect((await request(1, 'products/b/price/12', { method: 'PUT' })).ok).toBe(true);
    answer(0, 'b', 10);
    expect(await slow).toBe(10);
    const next = priceOf(1, 'b');
    await untilQueries(2);
    answer(1, 'b', 12);
    expect([await next, await priceOf(0, 'b'), queries.length]).toEqual([12, 12, 2]);
  });

  test('the shutdown hook closes the cache', async () => {
    expect(await (await request(0, 'shut-down')).text()).toBe('CLOSED');
  });
});
