import { randomUUID } from 'node:crypto';
import { startPostgres } from '@ringway/test-postgres';
import pg from 'pg';
import { installOutbox, readBacklog, startRelay, watchTable } from 'ringway/postgres';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';

export { pricesOf } from './prices.ts';

/** One server for the whole file. `newDatabase` gives a test its own database there, and a pool on it. */
export function sharePostgres(settings = {}) {
  const shared = { server: undefined, newDatabase };
  beforeAll(async () => {
    shared.server = await startPostgres(settings);
  });
  afterAll(() => shared.server?.stop());

  async function newDatabase() {
    const name = `test_${randomUUID().replaceAll('-', '')}`;
    const admin = new pg.Client(shared.server.url);
    await admin.connect();
    await admin.query(`CREATE DATABASE ${name}`);
    await admin.end();
    const url = shared.server.url.replace(/postgres$/, name);
    return { url, pool: openPool(url) };
  }
  return shared;
}

// What follows lasts until the end of the test that calls it.

export function openPool(url, options = {}) {
  const pool = new pg.Pool({ connectionString: url, ...options });
  pool.on('error', () => {});
  onTestFinished(() => pool.end());
  return pool;
}

/** One connection, for a transaction that the test holds open. */
export async function connect(pool) {
  const client = await pool.connect();
  onTestFinished(() => client.release(true));
  return client;
}

/** The relay has its `errors` too, in an array that grows. */
export async function openRelay(cache, pool, options = {}) {
  const errors = [];
  const relay = await startRelay(cache, pool, { onError: (error) => errors.push(error), ...options });
  onTestFinished(() => relay.stop());
  return { ...relay, errors };
}

/** An outbox, and products 1 to `count` at a price of 1, which are watched from then on. */
export async function createProducts(pool, count, watch = { keys: 'product:{id}' }) {
  await pool.query(
    'CREATE TABLE products (id integer PRIMARY KEY, brand_id integer, price integer NOT NULL DEFAULT 1)',
  );
  await pool.query('INSERT INTO products (id, brand_id) SELECT id, id % 2 FROM generate_series(1, $1) AS id', [count]);
  await installOutbox(pool);
  await watchTable(pool, 'products', watch);
  return Array.from({ length: count }, (_, index) => `product:${index + 1}`);
}

export function untilDrained(pool, options = undefined) {
  return expect.poll(() => readBacklog(pool, options), { timeout: 25_000 }).toMatchObject({ rows: 0 });
}

/** Empties the outbox, and gives the keys and tags that it held. */
export async function takeOutbox(pool, table = 'ringway.invalidations') {
  const { rows } = await pool.query(`DELETE FROM ${table} RETURNING keys, tags`);
  return { keys: rows.flatMap(({ keys }) => keys).sort(), tags: rows.flatMap(({ tags }) => tags).sort() };
}
