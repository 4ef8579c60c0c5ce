import { setTimeout as sleep } from 'node:timers/promises';
import type pg from 'pg';
import { installOutbox, readBacklog, watchTable } from 'ringway/postgres';
import { nowMs } from './relay-process.ts';

const PATIENCE_MS = 120_000;

export interface Shop {
  readonly pool: pg.Pool;
  readonly databaseUrl: string;
  readonly cacheUrl: string;
}

export type Triggers = 'none' | 'with notify' | 'without notify';

/** Makes the table and the outbox anew. Each row has its own key, and one of 100 tags. */
export async function createProducts({ pool }: Shop, rows: number, triggers: Triggers = 'with notify'): Promise<void> {
  await pool.query(`
    DROP TABLE IF EXISTS products; DROP SCHEMA IF EXISTS ringway CASCADE;
    CREATE TABLE products (id integer PRIMARY KEY, brand_id integer NOT NULL, price integer NOT NULL)`);
  await pool.query('INSERT INTO products SELECT id, id % 100, 1 FROM generate_series(1, $1) AS id', [rows]);
  await pool.query('VACUUM ANALYZE products');
  await pool.query('CHECKPOINT');
  if (triggers === 'none') return;
  await installOutbox(pool, { notify: triggers === 'with notify' });
  await watchTable(pool, 'products', { keys: 'product:{id}', tags: 'brand:{brand_id}' });
}

/** The change becomes visible between these moments. */
export interface Commit {
  readonly sentAt: number;
  readonly answeredAt: number;
}

/** Raises the price of a range of rows. */
export async function reprice({ pool }: Shop, first: number, last: number): Promise<Commit> {
  const client = await pool.connect();
  try {
    await client.query('BEGIN');
    await client.query('UPDATE products SET price = price + 1 WHERE id BETWEEN $1 AND $2', [first, last]);
    const sentAt = nowMs();
    await client.query('COMMIT');
    return { sentAt, answeredAt: nowMs() };
  } finally {
    client.release();
  }
}

export async function untilDrained({ pool }: Shop): Promise<void> {
  const deadline = nowMs() + PATIENCE_MS;
  while ((await readBacklog(pool)).rows > 0) {
    if (nowMs() > deadline) throw new Error(`The outbox was not empty after ${PATIENCE_MS} ms`);
    await sleep(20);
  }
}
