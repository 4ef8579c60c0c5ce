import { createCache } from 'ringway';
import { type Fleet, ManualClock, startFleet } from 'ringway/testing';
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { Prices } from './prices.ts';

function createTable() {
  const rows = new Map([['teapot', 2000]]);
  return {
    read: vi.fn(async (sku: string) => rows.get(sku)),
    update: async (sku: string, cents: number) => void rows.set(sku, cents),
  };
}

/** One server of the application, with a cache client of its own. */
async function startApp(url: string, table: ReturnType<typeof createTable>, clock?: ManualClock) {
  const cache = await createCache(url, { timeout: '1s', clock });
  cache.on('error', () => {}); // Some tests break nodes on purpose.
  onTestFinished(async () => void (await cache.close()));
  return { cache, prices: new Prices(cache, table) };
}

// A test of expiry needs no servers, and no waiting.
test('a price is read again after an hour', async () => {
  const clock = new ManualClock();
  const table = createTable();
  const { prices } = await startApp('memory://', table, clock);

  await prices.of('teapot');
  await clock.advance('50m');
  await prices.of('teapot');
  expect(table.read).toHaveBeenCalledTimes(1);

  await clock.advance('10m');
  await prices.of('teapot');
  expect(table.read).toHaveBeenCalledTimes(2);
});

describe.each(['memcached', 'redis'] as const)('on %s', (backend) => {
  let fleet: Fleet;
  // Containers where there is an engine, and local processes otherwise.
  beforeEach(async () => {
    fleet = await startFleet({ backend, nodes: 2 });
  });
  afterEach(() => fleet.stop());

  test('two servers share one query, and each sees what the other changes', async () => {
    const table = createTable();
    const [one, two] = await Promise.all([startApp(fleet.url, table), startApp(fleet.url, table)]);

    expect(await Promise.all([one.prices.of('teapot'), two.prices.of('teapot')])).toEqual([2000, 2000]);
    expect(table.read).toHaveBeenCalledTimes(1);

    expect(await one.prices.change('teapot', 2500)).toBe(true);
    expect(await two.prices.of('teapot')).toBe(2500);
  });

  test('prices come from the table while every node is dead', async () => {
    const table = createTable();
    const { prices } = await startApp(fleet.url, table);
    await prices.of('teapot');

    await Promise.all(fleet.nodes.map((node) => node.kill()));

    expect(await prices.of('teapot')).toBe(2000);
    expect(table.read).toHaveBeenCalledTimes(2);
  });

  test('a node that hung through a change does not bring the old price back', async () => {
    const { cache, prices } = await startApp(fleet.url, createTable());
    await prices.of('teapot');

    await Promise.all(fleet.nodes.map((node) => node.freeze()));
    await prices.of('teapot'); // This read times out, so the change below is not even sent to the node.
    expect(await prices.change('teapot', 2500)).toBe(false);
    await Promise.all(fleet.nodes.map((node) => node.thaw()));
    await expect.poll(() => cache.stats().nodes.map((node) => node.state)).toEqual(['up', 'up']);

    expect(await prices.of('teapot')).toBe(2500);
  });
});
