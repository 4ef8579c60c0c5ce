import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { readBacklog, watchTableSql } from 'ringway/postgres';
import { expect, onTestFinished, test } from 'vitest';
import { newKey, openCache } from '../../../test/integration/support/clients.ts';
import { shareProcesses, TSX } from '../../../test/integration/support/processes.ts';
import { meta, redis, shareFleets, startNode, urlOf } from '../../../test/integration/support/servers.ts';
import { createProducts, sharePostgres, untilDrained } from '../../../test/postgres/support/database.ts';
import { json, ringway } from './rig.ts';

const { newDatabase } = sharePostgres();
const servers = shareFleets(2);
const processes = shareProcesses();
const BIN = [...TSX.execArgv, 'packages/cli/src/main.ts'];
const SLOW = { timeout: 25_000 };

/** A relay in a process of its own. `lines` grows with its output. */
async function startCommand(args, env = {}) {
  const child = spawn(process.execPath, [...BIN, 'relay', ...args], { ...TSX, env: { ...process.env, ...env } });
  const closed = once(child, 'close');
  onTestFinished(() => child.kill('SIGKILL'));
  const lines = [];
  for (const input of [child.stdout, child.stderr]) createInterface({ input }).on('line', (line) => lines.push(line));
  await expect.poll(() => lines.join('\n'), SLOW).toMatch(/Relaying|"started"/);
  const stop = (signal) => child.kill(signal) && closed;
  return { lines, stop, events: () => lines.map((line) => JSON.parse(line)) };
}

test("with the printed SQL, a change reaches a nested namespace, a tag and another process's tier", async () => {
  const { url: database, pool } = await newDatabase();
  await pool.query("CREATE TABLE products AS SELECT 7 AS id, 'acme' AS brand, 1 AS price");
  for (const args of [[], ['products', '-k', '{id}', '-t', 'brand:{brand}', '-n', 'shop', '-n', 'rows']]) {
    await pool.query((await ringway(['outbox-sql', ...args])).stdout);
  }
  const bus = `redis://${servers.nodes(redis)[0].address}`;
  const url = urlOf(meta, servers.nodes(meta), { prefix: newKey() });
  const rows = (await openCache(url)).namespace('shop').namespace('rows');
  const [app] = await processes(1, url, { bus, local: { ttl: '1h' } });
  await rows.set('7', 'old');
  await app.set('page', 'old', { tags: ['brand:acme'] });
  await app.get('page');
  expect((await app.stats()).local.entries).toBe(1);
  const relay = await startCommand(['--bus', bus], { CACHE_URL: url, DATABASE_URL: database });

  await pool.query('UPDATE products SET price = 2');
  await untilDrained(pool);
  expect(await rows.get('7')).toBeUndefined();
  await expect.poll(() => app.get('page')).toBeUndefined();
  expect(await relay.stop('SIGTERM')).toEqual([0, null]);
  expect(relay.lines.at(-1)).toMatch(/Z Stopped. Invalidated 1 key and 1 tag since the start.$/);
});

test("a row that SQL inserts gets past the root's filter", async () => {
  const { url: database, pool } = await newDatabase();
  const keys = await createProducts(pool, 3);
  const url = urlOf(redis, servers.nodes(redis), { prefix: newKey() });
  const cache = await openCache(url, { filter: { capacity: 1000 } });
  await cache.filter.rebuild(() => keys);
  expect(await cache.getOrLoad('product:4', () => 'row')).toBeUndefined();
  const relay = await startCommand([database, url]);
  await pool.query('INSERT INTO products (id) VALUES (4)');
  await untilDrained(pool);
  await expect.poll(() => cache.getOrLoad('product:4', () => 'row')).toBe('row');
  expect(await relay.stop('SIGINT')).toEqual([0, null]);
});

test('it reports the backlog while a node is down, outlasts its connection, and leaves what is unconfirmed', async () => {
  const { url: database, pool } = await newDatabase();
  await createProducts(pool, 3);
  const node = await startNode('memcached');
  const relay = await startCommand([urlOf(meta, [node]), '--database', database, '--json', '--report-every', '50ms']);
  const lastReport = () => relay.events().findLast(({ event }) => event === 'report');
  await node.kill();
  await pool.query('UPDATE products SET price = 2');
  await expect.poll(lastReport, SLOW).toMatchObject({ keys: 0, backlog: { keys: 3, retrying: 1 } });
  expect(relay.events()).toContainEqual(expect.objectContaining({ event: 'warning' }));

  await pool.query("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'ringway'");
  await expect.poll(() => lastReport().errors, SLOW).toBeGreaterThan(0);
  await node.restart();
  await expect.poll(lastReport, SLOW).toMatchObject({ keys: 3, connected: true, backlog: { rows: 0 } });

  await node.kill();
  await pool.query('UPDATE products SET price = 3 WHERE id = 1');
  await expect.poll(lastReport, SLOW).toMatchObject({ backlog: { retrying: 1 } });
  expect(await relay.stop('SIGTERM')).toEqual([0, null]);
  expect(relay.events().filter(({ event }) => event === 'stopped')).toHaveLength(1);
  expect(await readBacklog(pool)).toMatchObject({ keys: 1 });
});

test('backlog counts without a relay, and takes the URL as people paste it', async () => {
  const { url, pool } = await newDatabase();
  await createProducts(pool, 3, { keys: '{id}', tags: 'brand:{brand_id}', namespace: 'rows\x1b' });
  expect((await ringway(['backlog', url])).stdout).toBe('The backlog is empty.\n');
  await pool.query('UPDATE products SET price = 2');
  expect((await ringway(['backlog', url])).stdout).toMatch(/3 keys and 2 tags.*\nrows\\u001b +1 +3 +2 +0 /s);
  for (const DATABASE_URL of [` "${url}"\n`, url.replace(/^\w+/, 'jdbc:postgresql')]) {
    expect(await json(['backlog'], { env: { DATABASE_URL } })).toMatchObject({ code: 0, keys: 3, tags: 2 });
  }
});

test.each(['relay', 'backlog'])('%s names what is wrong with the database, and never its password', async (command) => {
  const { url } = await newDatabase();
  const { host } = new URL(url);
  for (const [database, code, message] of [
    [url, 1, /ringway outbox-sql/],
    [`postgres://nobody:hunter2@${host}/postgres`, 1, /nobody/],
    [`postgres://user:2/hunter2@${host}/postgres`, 2, /%2F/],
    [`postgres://user:hunter2#@${host}/postgres`, 2, /%23/],
    ['host=db password=hunter2', 2, /must start with postgres:/],
  ]) {
    const result = await json([command, '--database', database], { env: { CACHE_URL: servers.url(meta) } });
    expect(result).toMatchObject({ code, error: { message: expect.stringMatching(message) } });
    expect(result.error.message).not.toContain('hunter2');
  }
});

test('without pg, it says what to install, and the SQL can still be printed', async () => {
  const asModule = (code) => `data:text/javascript,${encodeURIComponent(code)}`;
  const hook = asModule("export const resolve = (name, from, next) => next(name === 'pg' ? 'no-pg' : name, from);");
  const withoutPg = ['--import', asModule(`(await import('node:module')).register(${JSON.stringify(hook)});`)];
  const run = (...args) => promisify(execFile)(process.execPath, [...withoutPg, ...BIN, ...args], TSX);
  const { url } = await newDatabase();
  await expect(run('relay', servers.url(meta), url)).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringContaining('npm install pg'),
  });
  expect((await run('outbox-sql', '--outbox', 'other')).stdout).toContain('CREATE SCHEMA "other"');
});

test('outbox-sql --replace prints what watchTable runs with that option', async () => {
  const { stdout } = await ringway(['outbox-sql', 'products', '--key', '{id}', '--replace']);
  expect(stdout).toBe(watchTableSql('products', { keys: '{id}', replace: true }));
});

test.each([
  [['relay', 'memcached://a'], /set DATABASE_URL/],
  [['relay', 'postgres://db/shop'], /set CACHE_URL/],
  [['relay', 'memory://', 'postgres://db/shop'], /inside each process/],
  [['relay', 'memcached://a', 'postgres://db/a', '--database', 'postgres://db/b'], /one database/],
  [['relay', 'memcached://a', 'postgres://db/a', '--report-every', '5'], /must have a unit/],
  [['outbox-sql', 'products'], /--key/],
  [['outbox-sql', '--key', '{id}'], /Name the table/],
  [['outbox-sql', '--replace'], /Name the table/],
])('%j is refused', async (args, message) => {
  expect(await json(args)).toMatchObject({ code: 2, error: { message: expect.stringMatching(message) } });
});
