// An application on Kysely that writes no invalidation, and still never reads an old row.
import assert from 'node:assert/strict';
import { startPostgres } from '@ringway/test-postgres';
import { Kysely, PostgresDialect } from 'kysely';
import pg from 'pg';
import { createCache } from 'ringway';
import { installOutbox, startRelay, watchPool, watchTable } from 'ringway/postgres';

const postgres = await startPostgres();
const pool = new pg.Pool({ connectionString: postgres.url });
pool.on('error', () => {});
await pool.query(`
  CREATE TABLE brands (id integer PRIMARY KEY);
  CREATE TABLE products (id integer PRIMARY KEY, brand_id integer REFERENCES brands ON DELETE CASCADE, price integer);
  INSERT INTO brands VALUES (1);
  INSERT INTO products VALUES (7, 1, 20)`);

// The cache's whole part: what a row stands for, the relay, and the watched pool.
const cache = await createCache(process.env.CACHE_URL ?? 'memory://');
await installOutbox(pool);
await watchTable(pool, 'products', { namespace: 'products', keys: '{id}' });
await startRelay(cache, pool, { openByName: true });
const db = new Kysely({ dialect: new PostgresDialect({ pool: watchPool(pool, cache) }) });

const product = cache.memoize('products', (id) =>
  db.selectFrom('products').selectAll().where('id', '=', id).executeTakeFirst(),
);

async function expectPrice(when, expected) {
  const price = (await product(7))?.price;
  console.log(`${when}: ${price ?? 'no such product'}`);
  assert.equal(price, expected);
}

await expectPrice('At first', 20);

await db.updateTable('products').set({ price: 18 }).where('id', '=', 7).execute();
await expectPrice('After an update', 18);

await db.transaction().execute(async (tx) => {
  await tx.updateTable('products').set({ price: 15 }).where('id', '=', 7).execute();
  await expectPrice('Before a transaction commits', 18);
});
await expectPrice('After it', 15);

await db.deleteFrom('brands').where('id', '=', 1).execute();
await expectPrice('After its brand is deleted', undefined);

await cache.close();
await pool.end();
await postgres.stop();
