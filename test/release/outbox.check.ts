import { expect, onTestFinished, test } from 'vitest';
import { sharePostgres } from '../postgres/support/database.ts';
import { current, PAIRS } from './versions.ts';

const { newDatabase } = sharePostgres();

test.each(PAIRS)('the outbox that %s installs and fills, %s relays', async (_first, _second, first, second) => {
  const [installing, relaying] = [first, second].map((side) => side.load('ringway/postgres'));
  const { pool } = await newDatabase();
  await pool.query("CREATE TABLE products (id integer, brand text); INSERT INTO products VALUES (1, 'acme')");
  await installing.installOutbox(pool);
  await installing.watchTable(pool, 'products', { keys: 'product:{id}', tags: 'brand:{brand}' });
  const cache = await second.openCache('memory://');
  await Promise.all([cache.set('product:1', 1), cache.set('list', 1, { tags: 'brand:acme' }), cache.set('other', 1)]);
  await pool.query('UPDATE products SET id = 1, brand = upper(brand)');

  const relay = await relaying.startRelay(cache, pool);
  onTestFinished(() => relay.stop());
  await expect.poll(() => current.load('ringway/postgres').readBacklog(pool)).toMatchObject({ rows: 0 });
  expect([...(await cache.getMany(['product:1', 'list', 'other'])).keys()]).toEqual(['other']);
});
