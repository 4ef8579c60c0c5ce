import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import pg from 'pg';
import { createCache } from 'ringway';
import { readBacklog, watchPool } from 'ringway/postgres';
import { median, pairedRatio, type Spread, turnOrder } from '../statistics.ts';
import { nowMs } from './relay-process.ts';
import { createProducts, type Shop } from './shop.ts';

const ROWS = 1000;
const CONNECTIONS = 8;
const ROUNDS = 20;
const CALLS = 100;

const STATEMENTS = {
  'A read of one row': 'SELECT * FROM products WHERE id = $1',
  'A read of 100 rows': 'SELECT * FROM products WHERE brand_id % 10 = $1 % 10',
  'An update of a table that is not watched': 'UPDATE visits SET count = count + 1 WHERE id = $1',
  'An update of no row in a watched table': 'UPDATE products SET price = 2 WHERE id = $1 AND price < 0',
};

export interface PoolCost {
  readonly statement: string;
  readonly plainMs: number;
  /** The time on a watched pool over that on a plain one, for each pair of connections. */
  readonly ratio: Spread;
}

/**
 * One caller, and commits that do not wait for the disk, so that the client's share of the time is at its largest.
 * The pools take turns. Sessions differ by more than the cost, so the measure is repeated on new ones.
 */
export async function measurePoolCost(shop: Shop): Promise<PoolCost[]> {
  await createProducts(shop, ROWS);
  await shop.pool.query(`
    DROP TABLE IF EXISTS visits; CREATE TABLE visits (id integer PRIMARY KEY, count integer);
    INSERT INTO visits SELECT id, 0 FROM products`);
  await using cache = await createCache(shop.cacheUrl);
  const open = (): pg.Pool => new pg.Pool({ connectionString: shop.databaseUrl, options: '-c synchronous_commit=off' });
  const costs: PoolCost[] = [];
  for (const [statement, text] of Object.entries(STATEMENTS)) {
    const [plain, watched]: [number[], number[]] = [[], []];
    for (let pair = 0; pair < CONNECTIONS; pair++) {
      const sides = [
        { pool: open(), medians: plain, times: [] as number[] },
        { pool: watchPool(open(), cache), medians: watched, times: [] as number[] },
      ];
      for (let round = 0; round < ROUNDS; round++) {
        for (const { pool, times } of turnOrder(sides, pair + round)) {
          const startedAt = nowMs();
          for (let id = 1; id <= CALLS; id++) await pool.query(text, [id]);
          times.push((nowMs() - startedAt) / CALLS);
        }
      }
      for (const { medians, times } of sides) medians.push(median(times));
      await Promise.all(sides.map(({ pool }) => pool.end()));
    }
    costs.push({ statement, plainMs: median(plain), ratio: pairedRatio(watched, plain) });
  }
  return costs;
}

/** This process's largest live heap while a watched pool updates every row, and how many keys the pool sent. */
export async function measurePoolHeap(shop: Shop, rows: number): Promise<{ peakBytes: number; sent: number }> {
  await createProducts(shop, rows);
  setFlagsFromString('--expose-gc');
  const collect: () => void = runInNewContext('gc');
  let [peakBytes, sent] = [0, 0];
  function sample(): void {
    collect();
    const { heapUsed, arrayBuffers } = process.memoryUsage();
    peakBytes = Math.max(peakBytes, heapUsed + arrayBuffers);
  }
  await using cache = await createCache(shop.cacheUrl, { timeout: '10s' });
  const pool = watchPool(new pg.Pool({ connectionString: shop.databaseUrl }), {
    name: undefined,
    namespace: cache.namespace.bind(cache),
    stats: () => cache.stats(),
    invalidateTags: (tags) => cache.invalidateTags(tags),
    write(keys, change) {
      sent += [...keys].length;
      sample();
      return cache.write(keys, change);
    },
  });
  const sampling = setInterval(sample, 250);
  await pool.query('UPDATE products SET price = 2').finally(() => clearInterval(sampling));
  await pool.end();
  if ((await readBacklog(shop.pool)).keys !== rows) throw new Error('The outbox lacks keys that the relay must send');
  return { peakBytes, sent };
}
