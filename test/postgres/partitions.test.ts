import { installOutbox, readBacklog, unwatchTable, watchTable } from 'ringway/postgres';
import { expect, test } from 'vitest';
import { connect, sharePostgres, takeOutbox } from './support/database.ts';

const { newDatabase } = sharePostgres();

const WATCH = { keys: '{id}' };
const ADD_PARTITIONS = `
  CREATE TABLE later PARTITION OF orders FOR VALUES FROM (2000) TO (3000) PARTITION BY RANGE (id);
  CREATE TABLE latest PARTITION OF later DEFAULT;
  CREATE TABLE attached (total integer, id integer);
  ALTER TABLE orders ATTACH PARTITION attached FOR VALUES FROM (3000) TO (4000)`;

/** Orders 1 and 1001, in a partition each. */
async function orders() {
  const { pool } = await newDatabase();
  await pool.query(`
    CREATE TABLE orders (id integer, total integer) PARTITION BY RANGE (id);
    CREATE TABLE early PARTITION OF orders FOR VALUES FROM (0) TO (1000);
    CREATE TABLE late PARTITION OF orders FOR VALUES FROM (1000) TO (2000) PARTITION BY RANGE (id);
    CREATE TABLE nested PARTITION OF late DEFAULT;
    INSERT INTO orders VALUES (1), (1001)`);
  await installOutbox(pool);
  await watchTable(pool, 'orders', WATCH);
  return { pool, keysFrom: (sql) => pool.query(sql).then(async () => [...new Set((await takeOutbox(pool)).keys)]) };
}

const MOVE =
  'MERGE INTO orders USING (VALUES (1)) AS given (id) ON orders.id = given.id WHEN MATCHED THEN UPDATE SET id = 1002';

test.each([
  ['as it is', '', MOVE],
  ['in a function', `CREATE FUNCTION move() RETURNS void LANGUAGE sql AS '${MOVE}'`, 'SELECT move()'],
  ['in a procedure', `CREATE PROCEDURE move() LANGUAGE plpgsql AS 'BEGIN ${MOVE}; END'`, 'CALL move()'],
  ['prepared', `PREPARE move AS ${MOVE}`, 'EXECUTE move'],
])('a row that MERGE moves to another partition is seen: %s', async (_, preparation, statement) => {
  const { pool } = await orders();
  const client = await connect(pool);
  await client.query(preparation);
  await client.query(statement);
  expect(new Set((await takeOutbox(pool)).keys)).toEqual(new Set(['1', '1002']));
});

test('partitions that are added later are covered, by their own names and by their parent', async () => {
  const { pool, keysFrom } = await orders();
  await pool.query(ADD_PARTITIONS);
  for (const [table, id] of Object.entries({ later: 2001, latest: 2003, attached: 3001 })) {
    expect(await keysFrom(`INSERT INTO ${table} (id) VALUES (${id})`)).toEqual([`${id}`]);
    expect(await keysFrom(`UPDATE ${table} SET id = ${id + 1} WHERE id = ${id}`)).toEqual([`${id}`, `${id + 1}`]);
  }
  expect(await keysFrom('DELETE FROM latest WHERE id = 2004')).toEqual(['2004']);
  expect(await keysFrom('TRUNCATE orders')).toEqual(['1', '1001', '2002', '3002']);
});

test('a truncate covers a table that inherits from the watched one since later', async () => {
  const { pool, keysFrom } = await orders();
  await pool.query('CREATE TABLE notes (id integer)');
  await watchTable(pool, 'notes', WATCH);
  await pool.query('CREATE TABLE drafts () INHERITS (notes); INSERT INTO drafts VALUES (5)');
  expect(await keysFrom('TRUNCATE notes')).toEqual(['5']);
});

test('a large statement takes one row of the outbox, in a new partition too once it is watched again', async () => {
  const { pool } = await orders();
  await pool.query(ADD_PARTITIONS);
  await watchTable(pool, 'orders', WATCH);
  await pool.query('INSERT INTO orders SELECT generate_series(5, 3999, 10)');
  await pool.query('UPDATE orders SET total = 1');
  await pool.query('DELETE FROM latest');
  expect(await readBacklog(pool)).toMatchObject({ rows: 3, keys: 400 + 402 + 100 });
});

test('watching again waits for no writer, and unwatching leaves no trigger', async () => {
  const { pool } = await orders();
  const [writer, starter] = [await connect(pool), await connect(pool)];
  await writer.query('BEGIN; UPDATE orders SET total = 2');
  await starter.query("SET lock_timeout = '1s'");
  await watchTable(starter, 'orders', { ...WATCH, replace: true });
  await writer.query(`COMMIT; ${ADD_PARTITIONS}`);
  await unwatchTable(pool, 'orders');
  expect((await pool.query('SELECT tgname FROM pg_trigger')).rows).toEqual([{ tgname: 'announce' }]);
});
