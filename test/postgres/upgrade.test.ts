import { readFileSync } from 'node:fs';
import { installOutbox, unwatchTable, watchPool, watchTable } from 'ringway/postgres';
import { expect, test } from 'vitest';
import { openCache } from '../integration/support/clients.ts';
import { connect, openPool, openRelay, pricesOf, sharePostgres, takeOutbox, untilDrained } from './support/database.ts';

const { newDatabase } = sharePostgres();

const OLD_START = readFileSync(new URL('released/0.2.0.sql', import.meta.url), 'utf8');
const WATCH = { keys: 'product:{id}', tags: 'brand:{brand_id}' };
const KEYS = ['product:1'];

async function oldShop() {
  const { pool, url } = await newDatabase();
  await pool.query(`
    CREATE TABLE products (id integer, brand_id integer, price integer) PARTITION BY RANGE (id);
    CREATE TABLE early PARTITION OF products FOR VALUES FROM (0) TO (10);
    INSERT INTO products VALUES (1, 2, 1)`);
  await pool.query(OLD_START);
  return {
    pool,
    url,
    cache: await openCache('memory://'),
    start: (watch = WATCH) => installOutbox(pool).then(() => watchTable(pool, 'products', watch)),
    changedKeys: () =>
      pool.query('UPDATE products SET price = price + 1').then(async () => (await takeOutbox(pool)).keys),
  };
}

test('an outbox of 0.2.0 is relayed as it is, and watchPool names the step that it needs', async () => {
  const { pool, cache } = await oldShop();
  const errors = [];
  watchPool(pool, cache, { onError: (error) => errors.push(error) });
  const relay = await openRelay(cache, pool);
  await pricesOf(cache, pool, KEYS);
  await pool.query('UPDATE products SET price = 2');
  await untilDrained(pool);
  expect(await pricesOf(cache, pool, KEYS)).toEqual([2]);
  expect(relay.errors).toEqual([]);
  await expect
    .poll(() => errors)
    .toMatchObject([{ code: 'MISCONFIGURED', message: expect.stringMatching(/installOutbox again/) }]);
});

test('a start of this build keeps the rows that wait, and takes the place of the same watch', async () => {
  const { pool, start, changedKeys } = await oldShop();
  await pool.query('UPDATE products SET price = 2');
  await start();
  expect(await takeOutbox(pool)).toEqual({ keys: KEYS, tags: ['brand:2'] });
  expect(await changedKeys()).toEqual(KEYS);
  expect((await pool.query("SELECT FROM pg_proc WHERE proname LIKE 'watch\\_%'")).rowCount).toBe(1);
});

test('a watch of 0.2.0 with other keys stays, until it is replaced or removed', async () => {
  const { pool, start, changedKeys } = await oldShop();
  await start({ keys: 'product:{id}:price' });
  expect(await changedKeys()).toEqual(['product:1', 'product:1:price']);
  await start({ keys: 'product:{id}:price', replace: true });
  expect(await changedKeys()).toEqual(['product:1:price']);
  await pool.query(OLD_START);
  await unwatchTable(pool, 'products');
  expect(await changedKeys()).toEqual([]);
});

test('the upgrade does not wait for a long read of the table', async () => {
  const { pool, url, start, changedKeys } = await oldShop();
  const reader = await connect(pool);
  await reader.query('BEGIN; SELECT FROM products');
  const impatient = openPool(url, { lock_timeout: 5000 });
  await installOutbox(impatient);
  await watchTable(impatient, 'products', WATCH);
  expect(new Set(await changedKeys())).toEqual(new Set(KEYS));
  await reader.query('COMMIT');
  await start();
  expect(await changedKeys()).toEqual(KEYS);
});

test('processes of 0.2.0 that start beside this build undo nothing', async () => {
  const { pool, url, cache, start } = await oldShop();
  const watched = watchPool(openPool(url), cache);
  await start();
  await Promise.all([1, 2, 3].flatMap(() => [pool.query(OLD_START), start()]));
  await pool.query(OLD_START);
  await pool.query(
    'CREATE TABLE late PARTITION OF products FOR VALUES FROM (10) TO (20); INSERT INTO late VALUES (11, 2, 1)',
  );

  const keys = ['product:1', 'product:11'];
  expect(await pricesOf(cache, pool, keys)).toEqual([1, 1]);
  await watched.query('UPDATE early SET price = 2; UPDATE late SET price = 3');
  expect(await pricesOf(cache, pool, keys)).toEqual([2, 3]);
});
