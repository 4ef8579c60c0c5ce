import { inspect } from 'node:util';
import pg from 'pg';
import { createCache } from 'ringway';
import { installOutbox, readBacklog, startRelay, watchTable } from 'ringway/postgres';
import { describe, expect, test } from 'vitest';
import { openCache } from '../integration/support/clients.ts';
import { KINDS, shareFleets } from '../integration/support/servers.ts';
import {
  connect,
  createProducts,
  openPool,
  openRelay,
  pricesOf,
  sharePostgres,
  untilDrained,
} from './support/database.ts';
import { gate } from './support/gate.ts';
import { intercept } from './support/intercept.ts';

const { newDatabase } = sharePostgres();
const fleets = shareFleets(2);

/** Only a notification can wake such a relay within a test. */
const NO_POLLS = { pollInterval: '1h' };

async function shop(count, watch = undefined) {
  const { pool, url } = await newDatabase();
  const keys = await createProducts(pool, count, watch);
  return { pool, url, keys, cache: await openCache('memory://') };
}

test.each(KINDS)('a change by plain SQL reaches keys and tags on $name', async (kind) => {
  const { pool, keys } = await shop(3, { keys: 'product:{id}', tags: 'brand:{brand_id}' });
  const options = { prefix: kind.name };
  const [cache, other] = [await openCache(fleets.url(kind), options), await openCache(fleets.url(kind), options)];
  const relay = await openRelay(other, pool, NO_POLLS);
  await pricesOf(cache, pool, keys);
  await cache.set('page:0', 'old', { tags: 'brand:0' });
  await cache.set('page:1', 'old', { tags: 'brand:1' });

  await pool.query('UPDATE products SET price = 2 WHERE id = 2');
  await untilDrained(pool);

  expect([...(await cache.getMany([...keys, 'page:0', 'page:1'])).keys()]).toEqual([
    'product:1',
    'product:3',
    'page:1',
  ]);
  await expect.poll(() => relay.stats()).toEqual({ keys: 1, tags: 1, retries: 0, errors: 0, connected: true });
});

test('a row whose id was taken first and committed last is not passed over', async () => {
  const { pool, cache, keys } = await shop(2);
  await openRelay(cache, pool, NO_POLLS);
  await pricesOf(cache, pool, keys);
  const slow = await connect(pool);
  await slow.query('BEGIN; UPDATE products SET price = 2 WHERE id = 1');
  await pool.query('UPDATE products SET price = 2 WHERE id = 2');
  await untilDrained(pool);
  expect(await pricesOf(cache, pool, keys)).toEqual([1, 2]);

  await slow.query('COMMIT');
  await untilDrained(pool);
  expect(await pricesOf(cache, pool, keys)).toEqual([2, 2]);
});

test('relays share a backlog of many batches, and send each key once', async () => {
  const { pool, cache, keys } = await shop(12_000);
  await pricesOf(cache, pool, keys);
  await pool.query('UPDATE products SET price = 2 WHERE id > 1200');
  await pool.query('DO $$ BEGIN FOR n IN 1..1200 LOOP UPDATE products SET price = 2 WHERE id = n; END LOOP; END $$');
  const relays = await Promise.all([1, 2].map(() => openRelay(cache, pool, { ...NO_POLLS, claimFor: '1h' })));
  await untilDrained(pool);
  await Promise.all(relays.map((relay) => relay.stop()));

  expect((await cache.getMany(keys)).size).toBe(0);
  expect(relays[0].stats().keys + relays[1].stats().keys).toBe(12_000);
  expect(relays.flatMap((relay) => relay.errors)).toEqual([]);
});

test('without notifications it polls', async () => {
  const { pool, cache, keys } = await shop(1);
  await installOutbox(pool, { notify: false });
  await (await openRelay(cache, pool, { pollInterval: 20 })).backlog();
  await pricesOf(cache, pool, keys);
  await pool.query('UPDATE products SET price = 2');
  await expect.poll(() => pricesOf(cache, pool, keys)).toEqual([2]);
});

test("a tag is sent again after its transaction's keys, which another relay held", async () => {
  const { pool, cache, keys } = await shop(1, { keys: 'product:{id}', namespace: 'products' });
  const products = cache.namespace('products');
  const page = () => cache.getOrLoad('page', () => pricesOf(products, pool, keys), { tags: 'pages' });
  await page();
  const first = await openRelay(cache, pool);
  await pool.query("UPDATE products SET price = 2; SELECT ringway.invalidate(tags => '{pages}')");
  await expect.poll(() => cache.get('page')).toBeUndefined();
  await expect.poll(() => first.stats().retries).toBeGreaterThan(0);
  expect(await page()).toEqual([1]);

  await openRelay(cache, pool, { namespaces: [products] });
  await untilDrained(pool);
  expect(await page()).toEqual([2]);
});

test('a name that the cache refuses does not keep the rest of its row', async () => {
  const { pool, cache } = await shop(1);
  await cache.set('a', 1);
  const relay = await openRelay(cache, pool);
  await pool.query('SELECT ringway.invalidate($1)', [['a', '😀'.repeat(5000)]]);
  await untilDrained(pool);
  expect(await cache.get('a')).toBeUndefined();
  expect(relay.errors).toEqual([]);
});

test('each outbox reaches only its own cache', async () => {
  const { pool, cache } = await shop(1);
  await installOutbox(pool, { outbox: 'Other App' });
  await watchTable(pool, 'products', { outbox: 'Other App', keys: 'product:{id}' });
  await cache.set('product:1', 1);
  await openRelay(cache, pool, { ...NO_POLLS, outbox: 'Other App' });
  await pool.query('UPDATE products SET price = 2');
  await untilDrained(pool, { outbox: 'Other App' });
  expect(await cache.get('product:1')).toBeUndefined();
  expect(await readBacklog(pool)).toMatchObject({ rows: 1 });
});

describe('namespaces', () => {
  const FILTER = { filter: { capacity: 100_000 } };

  async function filtered(cache) {
    const products = cache.namespace('shop').namespace('products', FILTER);
    await products.filter.rebuild(() => []);
    return products;
  }

  test('a row that SQL inserts gets past the filter of a handle', async () => {
    const { pool, cache } = await shop(0, { keys: 'product:{id}', namespace: 'shop/products' });
    const products = await filtered(cache);
    await pool.query('INSERT INTO products VALUES (1)');
    expect(await pricesOf(products, pool, ['product:1'])).toEqual([]);

    await openRelay(cache, pool, { namespaces: [products] });
    await untilDrained(pool);
    expect(await pricesOf(products, pool, ['product:1'])).toEqual([1]);
  });

  test('a relay that opens them by name reaches a filter that it knows nothing of', async () => {
    const { pool } = await shop(0, { keys: 'product:{id}', namespace: 'shop/products' });
    const open = () => openCache(fleets.url(KINDS[2]), { prefix: 'by name' });
    const products = await filtered(await open());
    await openRelay(await open(), pool, { openByName: true });

    await pool.query('INSERT INTO products VALUES (1)');
    await untilDrained(pool);
    expect(await pricesOf(products, pool, ['product:1'])).toEqual([1]);
    expect(await products.getOrLoad('junk', () => 'loaded')).toBeUndefined();
    await pool.query('UPDATE products SET price = 2');
    await untilDrained(pool);
    expect(await pricesOf(products, pool, ['product:1'])).toEqual([2]);
  });

  test("opening by name leaves the size of the application's own filter alone", async () => {
    const { pool, cache } = await shop(0, { keys: 'product:{id}', namespace: 'shop/products' });
    const products = await filtered(cache);
    await openRelay(cache, pool, { openByName: true });
    await pool.query('INSERT INTO products VALUES (1)');
    await untilDrained(pool);
    await products.filter.rebuild(() => ['product:1']);
    expect(cache.stats().filters).toMatchObject([{ capacity: 100_000 }]);
  });

  test.each([
    ['that it was not given', 'orders', {}],
    ['that cannot be opened', 'a//b', { openByName: true }],
  ])('the rows of one %s are kept and reported, and hold up no others', async (_, namespace, options) => {
    const { pool, cache, keys } = await shop(1);
    await pricesOf(cache, pool, keys);
    await pool.query("SELECT ringway.invalidate('{1,2}', namespace => $1) FROM generate_series(1, 600)", [namespace]);
    const relay = await openRelay(cache, pool, { claimFor: 100, ...options });
    await pool.query('UPDATE products SET price = 2');

    await expect.poll(() => pricesOf(cache, pool, keys)).toEqual([2]);
    await expect
      .poll(() => relay.backlog())
      .toMatchObject({ rows: 600, keys: 1200, namespaces: [{ namespace, rows: 600 }] });
    await expect
      .poll(() => relay.errors[0])
      .toMatchObject({ code: 'MISCONFIGURED', message: expect.stringContaining(namespace) });
  });
});

test('the backlog gives the age of the oldest row', async () => {
  const { pool } = await shop(1);
  await pool.query("SELECT ringway.invalidate('{a}'), ringway.invalidate('{b,c}', '{t}', 'orders')");
  await pool.query(
    "UPDATE ringway.invalidations SET created_at = now() - interval '1 hour' WHERE namespace = 'orders'",
  );
  const backlog = await readBacklog(pool);
  expect(backlog).toMatchObject({
    rows: 2,
    keys: 3,
    tags: 1,
    namespaces: [{ namespace: 'orders' }, { namespace: undefined }],
  });
  expect(Math.floor(backlog.oldestAgeMs / 60_000)).toBe(60);
});

describe('starting and stopping', () => {
  test('stop finishes the batch that is under way, and frees the connection', async () => {
    const { pool, url, cache } = await shop(1);
    const own = openPool(url);
    const reached = gate();
    const released = gate();
    const held = intercept(cache, 'write', (call) => {
      reached.open();
      return released.opened.then(call);
    });
    const relay = await openRelay(held, own);
    await pool.query('UPDATE products SET price = 2');
    await reached.opened;

    const stopped = relay.stop();
    released.open();
    await stopped;
    expect(await readBacklog(pool)).toMatchObject({ rows: 0 });
    expect(own.totalCount).toBe(0);
  });

  test('a relay whose cache was closed stops, and its rows are left for another', async () => {
    const { pool } = await shop(1);
    const cache = await createCache('memory://');
    const relay = await openRelay(cache, pool);
    await cache.close();
    await pool.query('UPDATE products SET price = 2');
    await expect.poll(() => relay.stats().connected).toBe(false);
    expect(relay.errors).toMatchObject([{ code: 'CLOSED' }]);
    expect(await readBacklog(pool)).toMatchObject({ rows: 1 });
  });

  test.each([
    ['its cache is closed', ({ cache }) => cache.close(), [{ code: 'CLOSED' }]],
    ['its pool is ended', ({ own }) => own.end(), []],
  ])('an idle relay gives up its connection when %s', async (_, end, errors) => {
    const { url, cache } = await shop(1);
    const own = new pg.Pool({ connectionString: url });
    const relay = await openRelay(cache, own, NO_POLLS);
    await end({ cache, own });
    await expect.poll(() => own.totalCount).toBe(0);
    expect(relay.errors).toMatchObject(errors);
  });

  test('a relay knows the errors of a cache from another copy of the package', async () => {
    const { pool, cache } = await shop(1);
    const foreign = Object.assign(new Error('The cache is closed'), { name: 'RingwayError', code: 'CLOSED' });
    const relay = await openRelay(
      intercept(cache, 'write', () => Promise.reject(foreign)),
      pool,
    );
    await pool.query('UPDATE products SET price = 2');
    await expect.poll(() => relay.stats().connected).toBe(false);
    expect(relay.errors).toEqual([foreign]);
  });

  test("a relay is refused if it would take its pool's last connection", async () => {
    const { url, cache } = await shop(1);
    await expect(startRelay(cache, openPool(url, { max: 1 }))).rejects.toThrow(/max of 2 or more/);
    const own = openPool(url, { max: 2 });
    const relay = await openRelay(cache, own);
    await expect(startRelay(cache, own)).rejects.toThrow(/max of 3 or more/);
    await relay.stop();
    await openRelay(cache, own);
  });

  test('it needs no more than to use the schema, and to select, update and delete', async () => {
    const { pool, url, cache } = await shop(1);
    await pool.query('CREATE ROLE relay; GRANT USAGE ON SCHEMA ringway TO relay');
    const own = openPool(url, { options: '-c role=relay -c default_transaction_isolation=serializable' });
    await expect(startRelay(cache, own)).rejects.toMatchObject({ code: 'MISCONFIGURED', replyCode: '42501' });

    await pool.query('GRANT SELECT, UPDATE, DELETE ON ringway.invalidations TO relay');
    await openRelay(cache, own);
    await pool.query('UPDATE products SET price = 2');
    await untilDrained(pool);
  });

  test('it does not start without an outbox, and leaves no connection out', async () => {
    const { pool } = await newDatabase();
    await expect(startRelay(await openCache('memory://'), pool)).rejects.toThrow(/no outbox.*installOutbox/);
    expect(pool.totalCount).toBe(0);
  });

  test('a wrong password is named as the cause, and not shown', async () => {
    const { url, cache } = await shop(1);
    const error = await startRelay(cache, openPool(url.replace(/:[\w-]+@/, ':hunter2@'))).catch((thrown) => thrown);
    expect(error.code).toBe('AUTH_FAILED');
    expect(inspect(error, { depth: null, showHidden: true })).not.toContain('hunter2');
  });
});
