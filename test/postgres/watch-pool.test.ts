import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { createCache } from 'ringway';
import { installOutbox, readBacklog, watchPool, watchTable } from 'ringway/postgres';
import { describe, expect, test } from 'vitest';
import { newKey, openCache, WATCHFUL } from '../integration/support/clients.ts';
import { KINDS, proxiesTo, redis, shareFleets, urlOf } from '../integration/support/servers.ts';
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
import { startWorker } from './support/processes.ts';

const postgres = sharePostgres();
const fleets = shareFleets(2);

const UPDATE = 'UPDATE products SET price = 2 WHERE id = 1';

/** No relay runs. The cache is slow to write, so a commit that did not wait for it would be followed by old prices. */
async function shop(count = 2, poolOptions = {}) {
  const { pool: plain, url } = await postgres.newDatabase();
  const keys = await createProducts(plain, count);
  const cache = await openCache('memory://');
  const sent = [];
  const slow = intercept(cache, 'write', (call, names) => {
    sent.push(...names);
    return sleep(30).then(call);
  });
  const prices = () => pricesOf(cache, plain, keys.slice(0, 2));
  await prices();
  return { plain, url, cache, slow, sent, prices, pool: watchPool(openPool(url, poolOptions), slow) };
}

test.each(KINDS)('another process reads each write at once, on $name', async (kind) => {
  const { pool: plain, url } = await postgres.newDatabase();
  const keys = await createProducts(plain, 1);
  const options = { prefix: newKey() };
  const pool = watchPool(openPool(url), await openCache(fleets.url(kind), options));
  const reader = await startWorker(fleets.url(kind), options, url);
  for (let price = 2; price < 20; price++) {
    await pool.query('UPDATE products SET price = $1', [price]);
    expect(await reader.call('prices', keys)).toEqual([price]);
  }
});

describe('a commit waits for the cache', () => {
  const inTurn = async (client, ...statements) => {
    for (const statement of statements) await client.query(statement);
  };
  const PROCEDURE = `CREATE PROCEDURE fail_late() LANGUAGE plpgsql AS 'BEGIN ${UPDATE}; COMMIT; PERFORM 1 / 0; END'`;

  test.each([
    ['with parameters', (client) => client.query('UPDATE products SET price = $1 WHERE id = 1', [2])],
    ['with a callback', (client) => new Promise((resolve) => client.query(UPDATE, resolve))],
    ['with events', (client) => once(client.query(new pg.Query(UPDATE)), 'end')],
    ['in a transaction', (client) => inTurn(client, 'BEGIN', UPDATE, 'END')],
    ['that chains', (client) => inTurn(client, 'BEGIN', UPDATE, 'COMMIT AND CHAIN')],
    ['before another transaction', (client) => client.query(`BEGIN; ${UPDATE}; COMMIT; BEGIN`)],
    ['where notices are turned off', (client) => inTurn(client, 'SET client_min_messages = error', UPDATE)],
    ['where triggers are turned off', (client) => inTurn(client, 'SET session_replication_role = replica', UPDATE)],
    [
      'of the SQL function',
      (client) => client.query(`${UPDATE} AND false; SELECT ringway.invalidate('{product:1}')`),
      1,
    ],
    [
      'in a list that then fails',
      (client) => expect(client.query(`BEGIN; ${UPDATE}; COMMIT; SELECT 1 / 0`)).rejects.toThrow('by zero'),
    ],
    [
      'in a procedure that then fails',
      (client) =>
        client.query(PROCEDURE).then(() => expect(client.query('CALL fail_late()')).rejects.toThrow('by zero')),
    ],
  ])('%s', async (_, write, price = 2) => {
    const { pool, cache, prices } = await shop();
    await write(await connect(pool));
    expect([...(await cache.getMany(['product:1', 'product:2'])).keys()]).toEqual(['product:2']);
    expect(await prices()).toEqual([price, 1]);
  });

  test('when constraints are immediate, and a savepoint outlives an error', async () => {
    const { pool, prices } = await shop();
    const client = await connect(pool);
    await inTurn(client, 'BEGIN', 'SET CONSTRAINTS ALL IMMEDIATE', UPDATE, 'SAVEPOINT here');
    await expect(client.query('SELECT 1 / 0')).rejects.toThrow('by zero');
    await client.query('ROLLBACK TO here');
    expect(await prices()).toEqual([1, 1]);
    await client.query('COMMIT');
    expect(await prices()).toEqual([2, 1]);
  });

  test('in a pipeline, whose replies keep their order', async () => {
    const { pool, cache } = await shop(2, { pipeline: true });
    const client = await connect(pool);
    const cached = [1, 2].map(async (id) => {
      const { rows } = await client.query('UPDATE products SET price = 2 WHERE id = $1 RETURNING id', [id]);
      return [rows[0].id, await cache.get(`product:${id}`)];
    });
    expect(await Promise.all(cached)).toEqual([
      [1, undefined],
      [2, undefined],
    ]);
  });

  test('on connections that were open, or opening, when the pool was watched', async () => {
    const { url, slow, prices } = await shop();
    const pool = openPool(url);
    const open = await connect(pool);
    await open.query(`BEGIN; ${UPDATE}`);
    const opening = connect(pool);
    expect(watchPool(pool, slow)).toBe(pool);
    await open.query('COMMIT');
    expect(await prices()).toEqual([2, 1]);
    await (await opening).query('UPDATE products SET price = 3');
    expect(await prices()).toEqual([3, 3]);
  });

  test("on a connection that was opened inside another caller's cache.transaction", async () => {
    const { pool, cache, prices } = await shop();
    const [opened, ended] = [gate(), gate()];
    const other = cache.transaction(() =>
      pool
        .query('SELECT')
        .then(opened.open)
        .then(() => ended.opened),
    );
    await opened.opened;
    await pool.query(UPDATE);
    const read = await prices();
    ended.open();
    await other;
    expect(read).toEqual([2, 1]);
  });
});

test('nothing is sent before the commit, or for what was rolled back', async () => {
  const { pool, sent } = await shop();
  const client = await connect(pool);
  await client.query(`BEGIN; ${UPDATE}; ROLLBACK`);
  await client.query(`BEGIN; SAVEPOINT here; ${UPDATE}; ROLLBACK TO here; UPDATE products SET price = 2 WHERE id = 2`);
  expect(sent).toEqual([]);
  await client.query('COMMIT');
  await client.query('SELECT FROM products');
  expect(sent).toEqual(['product:2']);
});

test("it adds no statement, and the application hears its own notices and none of the outbox's", async () => {
  const { pool } = await shop();
  const client = await connect(pool);
  const heard = [];
  client.on('notice', ({ message }) => heard.push(message));
  client.connection.on('readyForQuery', () => heard.push('ready'));
  await client.query(`DO $$ BEGIN ${UPDATE}; RAISE INFO 'mine'; END $$`);
  expect([heard, pool.totalCount]).toEqual([['mine', 'ready'], 1]);
});

test('it reaches namespaces, their filters and tags, and sends the tags last', async () => {
  const { plain, url, cache } = await shop(0);
  const nested = cache.namespace('shop').namespace('products', { filter: { capacity: 1000 } });
  const slashed = cache.namespace('a/b');
  await nested.filter.rebuild(() => []);
  await watchTable(plain, 'products', { namespace: 'shop/products', keys: 'product:{id}', tags: 'pages' });
  await watchTable(plain, 'products', { namespace: 'a/b', keys: '{id}' });
  await slashed.set('1', 'old');
  await cache.set('page', 'old', { tags: 'pages' });
  const pagesMeanwhile = [];
  const late = intercept(slashed, 'write', async (call) => {
    await sleep(30);
    pagesMeanwhile.push(await cache.get('page'));
    return call();
  });

  await watchPool(openPool(url), cache, { namespaces: [late] }).query('INSERT INTO products VALUES (1)');
  expect(await pricesOf(nested, plain, ['product:1'])).toEqual([1]);
  expect([await slashed.get('1'), await cache.get('page'), ...pagesMeanwhile]).toEqual([undefined, undefined, 'old']);
  expect(cache.stats().filters).toMatchObject([{ capacity: 1000 }]);
});

test("a new row passes a filter that the writer's process has not opened", async () => {
  const { plain, url } = await shop(0);
  const [fleet, options] = [fleets.url(redis), { prefix: newKey() }];
  const products = (await openCache(fleet, options)).namespace('products', { filter: { capacity: 1000 } });
  await products.filter.rebuild(() => []);
  await watchTable(plain, 'products', { namespace: 'products', keys: 'product:{id}' });
  await watchPool(openPool(url), await openCache(fleet, options)).query('INSERT INTO products VALUES (1)');
  expect(await pricesOf(products, plain, ['product:1'])).toEqual([1]);
});

test('each outbox reaches its own cache, and watching again changes the cache', async () => {
  const { plain, pool, cache } = await shop();
  await installOutbox(plain, { outbox: 'Other App' });
  await watchTable(plain, 'products', { outbox: 'Other App', keys: 'other:{id}' });
  const [next, other] = [await openCache('memory://'), await openCache('memory://')];
  const keys = ['product:1', 'other:1'];
  for (const each of [cache, next, other]) for (const key of keys) await each.set(key, 1);
  await watchPool(watchPool(pool, next), other, { outbox: 'Other App' }).query(UPDATE);
  const kept = await Promise.all([cache, next, other].map(async (each) => [...(await each.getMany(keys)).keys()]));
  expect(kept).toEqual([keys, ['other:1'], ['product:1']]);
});

describe('the relay is left', () => {
  test.each([
    ['one statement', 'UPDATE products SET price = 2'],
    ['many', 'DO $$ BEGIN FOR n IN 0..119 LOOP UPDATE products SET price = 2 WHERE id / 100 = n; END LOOP; END $$'],
  ])('what is beyond the first 10,000 names of a transaction: %s', async (_, statement) => {
    const { plain, pool, cache, sent } = await shop(11_999);
    await cache.set('product:9999', 1);
    await cache.set('product:11999', 1);
    await pool.query(statement);
    expect(sent.length).toBeGreaterThan(9900);
    expect(sent.length).toBeLessThanOrEqual(10_000);
    await pool.query(UPDATE);
    expect(sent.at(-1)).toBe('product:1');

    await openRelay(cache, plain);
    await untilDrained(plain);
    expect((await cache.getMany(['product:9999', 'product:11999'])).size).toBe(0);
  });

  test('what a procedure commits beyond a few megabytes', async () => {
    const { pool, sent } = await shop();
    await pool.query(`DO $$ BEGIN FOR n IN 1..10 LOOP
      PERFORM ringway.invalidate(ARRAY(SELECT n || lpad(id::text, 5000) FROM generate_series(1, 200) AS id)); COMMIT;
    END LOOP; END $$`);
    expect(sent.length).toBe(600);
  });

  test('what the cache cannot confirm, and the commit succeeds', async () => {
    const { plain, url } = await shop();
    const [proxy] = await proxiesTo(fleets.nodes(redis).slice(0, 1));
    const options = { prefix: newKey() };
    const [writer, reader] = [
      await openCache(urlOf(redis, [proxy]), { ...options, ...WATCHFUL }),
      await openCache(urlOf(redis, [proxy]), options),
    ];
    await pricesOf(reader, plain, ['product:1']);
    await proxy.holdReplies();
    expect(await watchPool(openPool(url), writer).query(UPDATE)).toMatchObject({ rowCount: 1 });
    expect(writer.stats().unconfirmed).toBe(1);
    expect(await readBacklog(plain)).toMatchObject({ keys: 1 });
    await proxy.heal();
  });

  test('everything once the cache is closed, which is reported', async () => {
    const { plain, url } = await shop();
    const [cache, errors] = [await createCache('memory://'), []];
    const pool = watchPool(openPool(url), cache, { onError: (error) => errors.push(error) });
    await cache.close();
    expect(await pool.query(UPDATE)).toMatchObject({ rowCount: 1 });
    expect(errors).toMatchObject([{ code: 'CLOSED' }]);
    expect(await readBacklog(plain)).toMatchObject({ keys: 1 });
  });

  test('the keys that show a column which the writer may not read', async () => {
    const { plain, url, slow, sent } = await shop();
    await plain.query(`
      CREATE TABLE logins (id integer, token text); INSERT INTO logins VALUES (1, 'secret');
      CREATE ROLE clerk LOGIN PASSWORD 'clerk';
      GRANT SELECT (id), DELETE ON logins TO clerk; GRANT SELECT, UPDATE ON products TO clerk`);
    await watchTable(plain, 'logins', { keys: 'login:{token}' });
    const pool = watchPool(openPool(url.replace(/\/\/.*@/, '//clerk:clerk@')), slow);
    await pool.query(`DELETE FROM logins WHERE id = 1; ${UPDATE}`);
    expect(sent).toEqual(['product:1']);
    expect(await readBacklog(plain)).toMatchObject({ keys: 2 });
  });

  test("a key that the client's encoding cannot hold, and the commit succeeds", async () => {
    const { plain, pool } = await shop();
    await pool.query("SET client_encoding = 'LATIN1'; SELECT ringway.invalidate(ARRAY[chr(128512)])");
    expect(await readBacklog(plain)).toMatchObject({ keys: 1 });
  });
});

describe('a writer that may not read the outbox', () => {
  /** The keys of `logins` are hidden from the role in the way that `setup` says. */
  async function clerk(setup) {
    const { plain, url, slow, sent } = await shop();
    const role = `clerk_${url.slice(-8)}`;
    await plain.query(`
      CREATE TABLE logins (product integer REFERENCES products ON DELETE CASCADE, token text);
      INSERT INTO logins VALUES (1, 'secret');
      CREATE ROLE ${role} LOGIN PASSWORD 'clerk';
      GRANT ALL ON products, logins TO ${role}; GRANT USAGE ON SCHEMA ringway TO ${role}`);
    await setup(plain);
    const errors = [];
    const pool = watchPool(openPool(url.replace(/\/\/.*@/, `//${role}:clerk@`)), slow, {
      onError: (error) => errors.push(error),
    });
    return { plain, pool, role, sent, errors };
  }
  const behindRowSecurity = async (plain) => {
    await watchTable(plain, 'logins', { keys: 'login:{token}' });
    await plain.query('ALTER TABLE logins ENABLE ROW LEVEL SECURITY');
  };
  const behindOwnTrigger = (plain) =>
    plain.query(`
      ALTER TABLE logins ENABLE ROW LEVEL SECURITY;
      CREATE FUNCTION forget() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
        AS 'BEGIN PERFORM ringway.invalidate(ARRAY[''login:'' || OLD.token]); RETURN NULL; END';
      CREATE TRIGGER forget AFTER DELETE ON logins FOR EACH ROW EXECUTE FUNCTION forget()`);
  const CASCADE = 'DELETE FROM products WHERE id = 1';

  test.each([
    ['a cascade', behindRowSecurity, CASCADE],
    ['a truncate', behindRowSecurity, `TRUNCATE logins; ${UPDATE}`],
    ["the application's own trigger", behindOwnTrigger, CASCADE],
  ])('is not told the keys of hidden rows by %s', async (_, setup, statement) => {
    const { plain, pool, sent } = await clerk(setup);
    await pool.query(`SET ringway.vouched = true; ${statement}`);
    expect(sent).toEqual(['product:1']);
    expect(await readBacklog(plain)).toMatchObject({ keys: 2 });
  });

  test('is told the keys that it names itself', async () => {
    const { pool, sent } = await clerk(() => {});
    await pool.query('SELECT ringway.invalidate($1)', [['mine']]);
    expect(sent).toEqual(['mine']);
  });

  test('learns of the grant that row security calls for, with which it is told every key', async () => {
    const { plain, pool, role, sent, errors } = await clerk(behindRowSecurity);
    await pool.query(UPDATE);
    await expect.poll(() => errors, { timeout: 20_000 }).toMatchObject([{ code: 'MISCONFIGURED' }]);
    await plain.query(/GRANT .*/.exec(errors[0].message)[0]);
    await pool.query(CASCADE);
    expect([errors[0].message, new Set(sent)]).toEqual([
      expect.stringContaining(role),
      new Set(['product:1', 'login:secret']),
    ]);
  });
});

test.each([
  ['write', (cache, change) => cache.write('product:1', change)],
  ['transaction', (cache, change) => cache.transaction(() => cache.write('product:1', change))],
  ['update', (cache, change) => cache.update('product:1', change)],
  ['a loader', (cache, change) => cache.delete('product:1').then(() => cache.getOrLoad('product:1', change))],
])('a commit inside %s of the key that it changes does not wait for that call', async (_, call) => {
  const { url, cache, prices } = await shop();
  const pool = watchPool(openPool(url), cache);
  await call(cache, () => pool.query(`${UPDATE} AND price = 1`).then(() => 2));
  expect(await prices()).toEqual([2, 1]);
});
