import { setTimeout as sleep } from 'node:timers/promises';
import { watchPool } from 'ringway/postgres';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { newKey, openCache } from '../integration/support/clients.ts';
import { meta, redis, shareFleets } from '../integration/support/servers.ts';
import { connect, createProducts, sharePostgres } from '../postgres/support/database.ts';
import { intercept } from '../postgres/support/intercept.ts';
import { startWorker } from '../postgres/support/processes.ts';
import { openDrizzle } from './orms/drizzle.ts';
import { openKysely } from './orms/kysely.ts';
import { openPrisma } from './orms/prisma.ts';
import { openTypeorm } from './orms/typeorm.ts';
import { startPgBouncer } from './pgbouncer.ts';

const postgres = sharePostgres();
const fleets = shareFleets(2);
const servers = {};

beforeAll(async () => {
  servers.direct = postgres.server;
  servers.pooler = await startPgBouncer(postgres.server);
});
afterAll(() => servers.pooler?.stop());

const ORMS = Object.entries({ Drizzle: openDrizzle, Prisma: openPrisma, Kysely: openKysely, TypeORM: openTypeorm });
const PRODUCTS = 8;
const ROUNDS = 5;

/**
 * This process writes through the ORM, and another reads through the cache. No relay runs, and the writer's cache is
 * slow, so a write that did not wait for it would be followed by an old price.
 */
async function shop(open, kind, server, isWatched = true) {
  const { pool, url } = await postgres.newDatabase();
  await createProducts(pool, PRODUCTS);
  await pool.query(`
    CREATE TABLE brands (id integer PRIMARY KEY); INSERT INTO brands VALUES (0), (1);
    ALTER TABLE products ADD FOREIGN KEY (brand_id) REFERENCES brands ON DELETE CASCADE`);
  const options = { prefix: newKey() };
  const reader = await startWorker(fleets.url(kind), options, url);
  const cache = intercept(await openCache(fleets.url(kind), options), 'write', (call) => sleep(25).then(call));
  const watch = (own) => (isWatched ? watchPool(own, cache) : own);
  const db = await open(url.replace(`:${postgres.server.port}/`, `:${server.port}/`), watch);
  return {
    pool,
    db,
    prices: (...ids) =>
      reader.call(
        'prices',
        ids.map((id) => `product:${id}`),
      ),
  };
}

describe.each([
  ['directly, with memcached', 'direct', meta],
  ['behind PgBouncer, with Redis', 'pooler', redis],
])('%s', (_, way, kind) => {
  test.each(ORMS)('another process never reads what %s has overwritten', async (_, open) => {
    const { pool, db, prices } = await shop(open, kind, servers[way]);
    const locker = await connect(pool);
    const waiting = async () => (await pool.query('SELECT FROM pg_locks WHERE NOT granted')).rowCount;
    let price = 1;
    expect(await prices(1, 2)).toEqual([1, 1]);

    for (let round = 0; round < ROUNDS; round++) {
      await db.update(1, ++price);
      expect(await prices(1), 'a plain update').toEqual([price]);

      await db.raw(1, ++price);
      expect(await prices(1), 'raw SQL').toEqual([price]);

      await locker.query('BEGIN; SELECT FROM products WHERE id = 1 FOR UPDATE');
      const blocked = Promise.resolve(db.update(1, ++price));
      await expect.poll(waiting).toBe(1);
      expect(await prices(1), 'during the wait for a lock').toEqual([price - 1]);
      await locker.query('COMMIT');
      await blocked;
      expect(await prices(1), 'after the wait for a lock').toEqual([price]);

      await db.transaction(async (inner) => {
        await inner.update(1, ++price);
        await inner.raw(2, price);
        expect(await prices(1), 'before the commit').toEqual([price - 1]);
      });
      expect(await prices(1, 2), 'a transaction').toEqual([price, price]);

      const failing = db.transaction(async (inner) => {
        await inner.update(1, 0);
        throw new Error('Given up');
      });
      await expect(failing).rejects.toThrow('Given up');
      expect(await prices(1), 'a rollback').toEqual([price]);
    }

    // More writers than the pooler has sessions.
    await Promise.all(
      Array.from({ length: PRODUCTS }, async (_, index) => {
        for (let own = 100; own < 100 + ROUNDS; own++) {
          await (own % 2 ? db.update(index + 1, own) : db.transaction((inner) => inner.update(index + 1, own)));
          expect(await prices(index + 1), 'writers side by side').toEqual([own]);
        }
      }),
    );

    await db.deleteBrand(1);
    expect(await prices(1, 3, 5, 7), 'a cascade').toEqual([]);
  });
});

test('without watchPool the same read is stale', async () => {
  const { db, prices } = await shop(openDrizzle, redis, servers.pooler, false);
  await prices(1);
  await db.update(1, 2);
  expect(await prices(1)).toEqual([1]);
});
