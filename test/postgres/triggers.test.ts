import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { findProgram } from '@ringway/test-postgres';
import {
  installOutbox,
  installOutboxSql,
  readBacklog,
  unwatchTable,
  watchTable,
  watchTableSql,
} from 'ringway/postgres';
import { describe, expect, test } from 'vitest';
import { connect, createProducts, openPool, sharePostgres, takeOutbox } from './support/database.ts';

const { newDatabase } = sharePostgres({ max_prepared_transactions: 1 });

const WATCH = { keys: ['product:{id}'], tags: ['brand:{brand_id}'] };
const NOTHING = { keys: [], tags: [] };

async function shop(count = 3, watch = WATCH) {
  const { pool, url } = await newDatabase();
  await createProducts(pool, count, watch);
  return { pool, url, namesFrom: (sql, database = pool) => database.query(sql).then(() => takeOutbox(pool)) };
}

const countFunctions = async (pool) =>
  (await pool.query("SELECT FROM pg_proc WHERE proname LIKE 'watch\\_%'")).rowCount;

describe('a watched table', () => {
  test('writes the keys and tags of the old and the new rows, for each kind of statement', async () => {
    const { namesFrom } = await shop();
    expect(await namesFrom('INSERT INTO products VALUES (4, 9)')).toEqual({ keys: ['product:4'], tags: ['brand:9'] });
    expect(await namesFrom('UPDATE products SET id = 5, brand_id = 8 WHERE id = 4')).toEqual({
      keys: ['product:4', 'product:5'],
      tags: ['brand:8', 'brand:9'],
    });
    expect(
      await namesFrom('INSERT INTO products VALUES (5, 8), (6, 7) ON CONFLICT (id) DO UPDATE SET price = 2'),
    ).toEqual({
      keys: ['product:5', 'product:6'],
      tags: ['brand:7', 'brand:8'],
    });
    expect(await namesFrom('DELETE FROM products WHERE id > 4')).toEqual({
      keys: ['product:5', 'product:6'],
      tags: ['brand:7', 'brand:8'],
    });
    expect(await namesFrom('TRUNCATE products')).toEqual({
      keys: ['product:1', 'product:2', 'product:3'],
      tags: ['brand:0', 'brand:1'],
    });
  });

  test('writes nothing for a statement that changes no row, or that is rolled back', async () => {
    const { pool } = await shop();
    await pool.query('UPDATE products SET price = 2 WHERE false');
    await pool.query('BEGIN; DELETE FROM products; ROLLBACK');
    expect(await readBacklog(pool)).toEqual({ rows: 0, keys: 0, tags: 0, retrying: 0, oldestAgeMs: 0, namespaces: [] });
  });

  test('covers cascades of deletes, updates and truncates', async () => {
    const { pool, namesFrom } = await shop();
    await pool.query(`
      CREATE TABLE brands AS SELECT generate_series(0, 1) AS id;
      ALTER TABLE brands ADD PRIMARY KEY (id);
      ALTER TABLE products ADD FOREIGN KEY (brand_id) REFERENCES brands ON DELETE CASCADE ON UPDATE CASCADE`);
    expect(await namesFrom('UPDATE brands SET id = 5 WHERE id = 0')).toEqual({
      keys: ['product:2'],
      tags: ['brand:0', 'brand:5'],
    });
    expect(await namesFrom('DELETE FROM brands WHERE id = 5')).toEqual({ keys: ['product:2'], tags: ['brand:5'] });
    expect(await namesFrom('TRUNCATE brands CASCADE')).toEqual({ keys: ['product:1', 'product:3'], tags: ['brand:1'] });
  });

  test('refuses a truncate whose snapshot could miss rows', async () => {
    const { pool } = await shop();
    const client = await connect(pool);
    await client.query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
    await pool.query('INSERT INTO products VALUES (4, 9)');
    await expect(client.query('TRUNCATE products')).rejects.toThrow(/cannot see/);
  });

  test('splits a large statement into rows of 1,000 names, the tags last', async () => {
    const { pool } = await shop(2500);
    await pool.query('UPDATE products SET price = 2');
    const { rows } = await pool.query('SELECT key_count, tag_count FROM ringway.invalidations ORDER BY id');
    expect(rows.map(Object.values)).toEqual([
      [1000, 0],
      [1000, 0],
      [500, 2],
    ]);
  });

  test('leaves out a name with a NULL in it, and one that no key can have', async () => {
    const { pool, namesFrom } = await shop();
    await pool.query('CREATE TABLE pages (path text, part integer)');
    await watchTable(pool, 'pages', { keys: ['{path}', '{{{path}}}:{part}'], tags: 'pages' });
    expect(
      await namesFrom("INSERT INTO pages VALUES ('a', 1), ('b', NULL), ('', NULL), (repeat('x', 9000), 1)"),
    ).toEqual({
      keys: ['a', 'b', '{a}:1'],
      tags: ['pages'],
    });
  });

  test('may have nothing but a fixed tag', async () => {
    const { namesFrom } = await shop(3, { tags: 'products' });
    for (const statement of ['UPDATE products SET price = 2', 'TRUNCATE products']) {
      expect(await namesFrom(statement)).toEqual({ keys: [], tags: ['products'] });
    }
  });

  test("makes the same key whatever the writer's settings and rights", async () => {
    const { pool, namesFrom } = await shop();
    await pool.query(`
      CREATE TABLE slots (day date, starts timestamptz);
      CREATE ROLE clerk; GRANT INSERT ON slots TO clerk`);
    await watchTable(pool, 'slots', { keys: '{day} {starts}' });
    const client = await connect(pool);
    await client.query(
      "SET session_replication_role = replica; SET ROLE clerk; SET DateStyle = 'German'; SET TimeZone = 'Asia/Tokyo'",
    );
    const { keys } = await namesFrom("INSERT INTO slots VALUES ('2030-01-02', '2030-01-02 09:00+09')", client);
    expect(keys).toEqual(['2030-01-02 2030-01-02 00:00:00+00']);
  });

  test.each([
    ['inet', '10.0.0.1', ['10.0.0.1/32']],
    ['inet', '2001:db8::1', ['2001:db8::1/128']],
    ['char(4)', 'ab', ['ab']],
    ['char(4)', '', ['']],
    ['code', 'ab', ['ab']],
    ['cidr', '10.0.0.0/8', []],
    ['boolean', 't', []],
    ['text', 't', []],
    ['text', '', []],
    ['numeric(5, 2)', '1.5', []],
    ['bigint', '9007199254740993', []],
    ['uuid', 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11', []],
  ])('makes the key that an application builds from a row, and that of a cast: %s %j', async (type, text, cast) => {
    const { pool } = await shop(0);
    await pool.query(`CREATE DOMAIN code AS char(4); CREATE TABLE things (id ${type})`);
    await watchTable(pool, 'things', { keys: '<{id}>' });
    const { rows } = await pool.query('INSERT INTO things VALUES ($1), (NULL) RETURNING id', [text]);
    expect((await takeOutbox(pool)).keys).toEqual([rows[0].id, ...cast].map((id) => `<${id}>`).sort());
  });

  test('covers its partitions, whichever table a statement names', async () => {
    const { pool, namesFrom } = await shop();
    await pool.query(`
      CREATE TABLE orders (id integer) PARTITION BY RANGE (id);
      CREATE TABLE early PARTITION OF orders FOR VALUES FROM (0) TO (10);
      CREATE TABLE late PARTITION OF orders FOR VALUES FROM (10) TO (20)`);
    await watchTable(pool, 'orders', { keys: '{id}' });
    expect((await namesFrom('INSERT INTO orders VALUES (1), (11)')).keys).toEqual(['1', '11']);
    expect((await namesFrom('INSERT INTO early VALUES (2)')).keys).toEqual(['2']);
    expect((await namesFrom('UPDATE orders SET id = 12 WHERE id = 2')).keys).toEqual(['12', '2']);
    expect((await namesFrom('TRUNCATE orders')).keys).toEqual(['1', '11', '12']);
    await expect(watchTable(pool, 'early', { keys: '{id}' })).rejects.toThrow(/part of another table/);
  });

  test.each(['on', 'off'])(
    'keeps odd names and text as they are, with standard_conforming_strings %s',
    async (mode) => {
      const { pool } = await newDatabase();
      const odd = `a"b'c\\d $sql$ $sql1$ %s;é`;
      const quoted = `"${odd.replace('"', '""')}"`;
      const client = await connect(pool);
      await client.query(`SET standard_conforming_strings = ${mode}`);
      await client.query(
        `CREATE SCHEMA ${quoted}; CREATE TABLE ${quoted}.${quoted} (${quoted} text, name text, stored text)`,
      );
      await installOutbox(client, { outbox: odd });
      await watchTable(client, odd, { outbox: odd, schema: odd, namespace: odd, keys: `${odd}{${odd}}{name}{stored}` });
      await client.query(`INSERT INTO ${quoted}.${quoted} VALUES ($1, '1', '2')`, [odd]);
      await client.query(`TRUNCATE ${quoted}.${quoted}`);
      const { rows } = await pool.query(`SELECT namespace, keys FROM ${quoted}.invalidations`);
      expect(rows).toEqual(Array(2).fill({ namespace: odd, keys: [`${odd}${odd}12`] }));
    },
  );
});

describe('installing', () => {
  test('can be repeated by several processes at once, and keeps what waits', async () => {
    const { pool } = await newDatabase();
    await pool.query('CREATE TABLE products (id integer, brand_id integer)');
    const start = () => installOutbox(pool).then(() => watchTable(pool, 'products', WATCH));
    await Promise.all(Array.from({ length: 6 }, start));
    await pool.query('INSERT INTO products VALUES (1, 2)');
    await start();
    expect(await takeOutbox(pool)).toEqual({ keys: ['product:1'], tags: ['brand:2'] });
  });

  test('again does not wait for a writer', async () => {
    const { pool } = await shop();
    const [writer, starter] = [await connect(pool), await connect(pool)];
    await writer.query('BEGIN; UPDATE products SET price = 2');
    await starter.query("SET lock_timeout = '1s'");
    await installOutbox(starter);
    await watchTable(starter, 'products', WATCH);
    await expect(watchTable(starter, 'products', { keys: 'other:{id}' })).rejects.toThrow(/lock timeout/);
  });

  test.each(['repeatable\\ read', 'serializable'])('succeeds for all who waited their turn under %s', async (level) => {
    const { pool, url } = await newDatabase();
    await pool.query('CREATE TABLE products (id integer, brand_id integer) PARTITION BY HASH (id)');
    await pool.query('CREATE TABLE part PARTITION OF products FOR VALUES WITH (MODULUS 1, REMAINDER 0)');
    const strict = openPool(url, { options: `-c default_transaction_isolation=${level}` });
    const first = await connect(pool);
    const waiting = async () => (await pool.query('SELECT FROM pg_locks WHERE NOT granted')).rowCount;
    // The others take their snapshots before the first has committed.
    async function together(call) {
      await first.query('BEGIN');
      await call(first);
      const others = Promise.all([1, 2, 3].map(() => call(strict)));
      await expect.poll(waiting).toBe(3);
      await first.query('COMMIT');
      await others;
    }
    await together((db) => installOutbox(db));
    await together((db) => watchTable(db, 'products', { keys: 'old:{id}' }));
    await together((db) => watchTable(db, 'products', { ...WATCH, replace: true }));
    await pool.query('INSERT INTO products VALUES (1, 2)');
    expect(await takeOutbox(pool)).toEqual({ keys: ['product:1'], tags: ['brand:2'] });
    await together((db) => unwatchTable(db, 'products'));
    expect(await countFunctions(pool)).toBe(0);
  });

  test('a second watch of a table and namespace adds to the first, and a repeat adds nothing', async () => {
    const { pool, namesFrom } = await shop(1);
    for (const watch of [{ keys: 'price:{id}' }, WATCH, { keys: ['price:{id}'] }])
      await watchTable(pool, 'products', watch);
    expect(await namesFrom('UPDATE products SET price = 2')).toEqual({
      keys: ['price:1', 'product:1'],
      tags: ['brand:1'],
    });
    await unwatchTable(pool, 'products');
    expect(await namesFrom('UPDATE products SET price = 3')).toEqual(NOTHING);
  });

  test('works under forced row security, and names the cause where a truncate cannot', async () => {
    const { pool } = await newDatabase();
    const owner = await connect(pool);
    await owner.query(`
      CREATE ROLE landlord; GRANT CREATE ON SCHEMA public TO landlord;
      GRANT CREATE ON DATABASE ${owner.database} TO landlord; SET ROLE landlord;
      CREATE TABLE notes (id integer, tenant integer);
      ALTER TABLE notes ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
      CREATE POLICY own ON notes USING (tenant = current_setting('app.tenant')::integer)`);
    await installOutbox(owner);
    await watchTable(owner, 'notes', { keys: 'note:{id}' });
    await owner.query('SET LOCAL app.tenant = 1; INSERT INTO notes VALUES (7, 1)');
    expect((await takeOutbox(pool)).keys).toEqual(['note:7']);
    await expect(owner.query('TRUNCATE notes')).rejects.toMatchObject({
      message: expect.stringContaining('row security hides from landlord'),
      hint: expect.stringContaining('BYPASSRLS'),
    });

    await pool.query('ALTER ROLE landlord BYPASSRLS');
    await owner.query('TRUNCATE notes');
    expect((await takeOutbox(pool)).keys).toEqual(['note:7']);

    await pool.query('ALTER ROLE landlord NOBYPASSRLS');
    await watchTable(owner, 'notes', { tags: 'notes', replace: true });
    await owner.query('TRUNCATE notes');
    expect(await takeOutbox(pool)).toEqual({ keys: [], tags: ['notes'] });
  });

  test('replace removes the watches of its own namespace only, and unwatching leaves nothing behind', async () => {
    const { pool, namesFrom } = await shop(1);
    await watchTable(pool, 'products', { keys: 'price:{id}', namespace: 'prices' });
    await watchTable(pool, 'products', { keys: 'item:{id}', schema: 'public', replace: true });
    expect((await namesFrom('UPDATE products SET price = 2')).keys).toEqual(['item:1', 'price:1']);
    expect(await countFunctions(pool)).toBe(2);

    await unwatchTable(pool, 'products');
    expect((await namesFrom('UPDATE products SET price = 3')).keys).toEqual(['price:1']);
    await unwatchTable(pool, 'products', { namespace: 'prices' });
    await unwatchTable(pool, 'products', { namespace: 'prices' });
    expect(await namesFrom('UPDATE products SET price = 4')).toEqual(NOTHING);
    expect(await countFunctions(pool)).toBe(0);
  });

  test('refuses a missing column, table or outbox at once, and not at the next write', async () => {
    const { pool, namesFrom } = await shop(1);
    await expect(watchTable(pool, 'products', { keys: '{sku}' })).rejects.toThrow(/column "sku" does not exist/);
    await expect(watchTable(pool, 'Products', WATCH)).rejects.toThrow(/"Products" does not exist/);
    await expect(watchTable(pool, 'products', { ...WATCH, outbox: 'other' })).rejects.toThrow(/other.* does not exist/);
    expect((await namesFrom('UPDATE products SET price = 2')).keys).toEqual(['product:1']);
  });

  test('prints SQL that psql can run', async () => {
    const { pool, url } = await newDatabase();
    const psql = promisify(execFile)(findProgram('psql'), ['--no-psqlrc', '--set=ON_ERROR_STOP=1', url]);
    psql.child.stdin.end(`CREATE TABLE products (id integer, brand_id integer);
      ${installOutboxSql()}${watchTableSql('products', WATCH)}
      COPY products FROM STDIN;\n1\t2\n\\.\n`);
    await psql;
    expect(await takeOutbox(pool)).toEqual({ keys: ['product:1'], tags: ['brand:2'] });
  });

  test('without notify lets a transaction be prepared', async () => {
    const { pool, namesFrom } = await shop(1);
    const client = await connect(pool);
    const prepare = "BEGIN; UPDATE products SET price = 2; PREPARE TRANSACTION 'sale'";
    await expect(client.query(prepare)).rejects.toThrow(/NOTIFY/);
    await installOutbox(pool, { notify: false });
    await client.query(prepare);
    expect((await namesFrom("COMMIT PREPARED 'sale'")).keys).toEqual(['product:1']);
  });
});

test('the SQL function takes keys, tags and a namespace, from a role that may use the schema', async () => {
  const { pool } = await shop();
  await pool.query('CREATE ROLE application');
  const client = await connect(pool);
  await client.query('SET ROLE application');
  await expect(client.query("SELECT ringway.invalidate('{a}')")).rejects.toThrow(/permission denied/);
  await pool.query('GRANT USAGE ON SCHEMA ringway TO application');

  await client.query('SELECT ringway.invalidate($1, $2)', [['a', 'a', null, '', "it's"], ['t']]);
  await client.query("SELECT ringway.invalidate(keys => '{b}', namespace => 'shop/products')");
  await client.query('SELECT ringway.invalidate(), ringway.invalidate(NULL, NULL)');

  const { rows } = await pool.query('SELECT namespace, keys, tags FROM ringway.invalidations ORDER BY id');
  expect(rows).toEqual([
    { namespace: '', keys: ['a', "it's"], tags: ['t'] },
    { namespace: 'shop/products', keys: ['b'], tags: [] },
  ]);
});
