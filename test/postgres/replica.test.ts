import { fromReplica } from 'ringway/postgres';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { newKey, openCache } from '../integration/support/clients.ts';
import { proxiesTo, redis, shareFleets } from '../integration/support/servers.ts';
import { connect, createProducts, openPool, openRelay, sharePostgres, untilDrained } from './support/database.ts';

// Nothing is to be logged in the background.
const postgres = sharePostgres({ autovacuum: 'off' });
const fleets = shareFleets(2);
const standbys = {};

beforeAll(async () => {
  standbys.prompt = await postgres.server.startStandby();
  standbys.lagging = await postgres.server.startStandby({ recovery_min_apply_delay: '300ms' });
});

const PATIENT = { maxWait: '20s' };

const at = (url, { port }) => url.replace(`:${postgres.server.port}/`, `:${port}/`);

const priceOf = (id) => async (client) => {
  const { rows } = await client.query('SELECT price, pg_is_in_recovery() AS "onReplica" FROM products WHERE id = $1', [
    id,
  ]);
  return rows[0];
};

/** Products at a price of 1, which the standby has. */
async function shop(standby, count = 1) {
  const { pool: primary, url } = await postgres.newDatabase();
  const keys = await createProducts(primary, count);
  const replica = openPool(at(url, standby));
  await expect.poll(() => replica.query('SELECT FROM pg_trigger').then(({ rowCount }) => rowCount)).toBe(5);
  const reasons = [];
  return {
    url,
    keys,
    primary,
    replica,
    reasons,
    pools: { primary, replica, onFallback: (reason) => reasons.push(reason) },
  };
}

/** Gives the function that resumes the replay sooner. */
async function pause(standby) {
  const pool = openPool(standby.url);
  const resume = () => pool.query('SELECT pg_wal_replay_resume()');
  onTestFinished(resume);
  await pool.query('SELECT pg_wal_replay_pause()');
  await expect
    .poll(async () => (await pool.query('SELECT pg_get_wal_replay_pause_state() AS state')).rows[0].state)
    .toBe('paused');
  return resume;
}

test('with the standby 300 ms behind, a plain read caches old rows and fromReplica caches none', async () => {
  const { primary, replica, pools, reasons } = await shop(standbys.lagging, 10);
  const cache = await openCache(fleets.url(redis), { prefix: newKey() });
  await openRelay(cache, primary);
  const [plain, guarded] = [[], []];
  for (let id = 1; id <= 10; id++) {
    const read = () => cache.getOrLoad(`product:${id}`, () => fromReplica({ ...pools, ...PATIENT }, priceOf(id)));
    await read();
    await primary.query('UPDATE products SET price = 2 WHERE id = $1', [id]);
    await untilDrained(primary);
    await Promise.all([read(), cache.getOrLoad(`plain:${id}`, () => priceOf(id)(replica))]);
    guarded.push(await cache.get(`product:${id}`));
    plain.push(await cache.get(`plain:${id}`));
  }
  expect(plain).toContainEqual({ price: 1, onReplica: true });
  expect(guarded).toEqual(Array(10).fill({ price: 2, onReplica: true }));
  expect(reasons).toEqual([]);
});

test('a commit that is visible but not yet written to the log is not missed', async () => {
  const { primary, pools } = await shop(standbys.prompt);
  for (let price = 2; price < 7; price++) {
    await primary.query(`SET LOCAL synchronous_commit = off; UPDATE products SET price = ${price}`);
    expect(await fromReplica({ ...pools, maxWait: 100 }, priceOf(1))).toMatchObject({ price });
  }
});

test('a primary that is idle at the start of a new segment of its log is not waited for', async () => {
  const { primary, pools } = await shop(standbys.prompt);
  await primary.query('SELECT pg_switch_wal()');
  expect(await fromReplica({ ...pools, maxWait: '3s' }, priceOf(1))).toEqual({ price: 1, onReplica: true });
});

test('an open transaction on a quiet primary is not waited for, and callers share one commit', async () => {
  const { url, primary, pools, reasons } = await shop(standbys.prompt);
  const writer = await connect(openPool(url));
  const nextId = async () =>
    Number((await primary.query('SELECT pg_snapshot_xmax(pg_current_snapshot()) AS id')).rows[0].id);
  const read = () => fromReplica({ ...pools, maxWait: '3s' }, priceOf(1));
  await writer.query('BEGIN');
  // The server flushes its log by itself every 15 s, so one round could pass by luck.
  for (let round = 0; round < 3; round++) {
    const before = await nextId();
    await writer.query('UPDATE products SET price = 2');
    expect(await Promise.all(Array.from({ length: 30 }, read))).toEqual(Array(30).fill({ price: 1, onReplica: true }));
    expect(await nextId()).toBeLessThan(before + 10);
  }
  expect(reasons).toEqual([]);
});

test('in a pool over two standbys, it reads the one that it asked', async () => {
  const { url, primary, replica: behind } = await shop(standbys.lagging);
  const ahead = openPool(at(url, standbys.prompt));
  await pause(standbys.lagging);
  await primary.query('UPDATE products SET price = 2');
  let turn = 0;
  const next = () => (turn++ % 2 === 0 ? ahead : behind);
  const replica = { totalCount: 0, connect: () => next().connect(), query: (...args) => next().query(...args) };

  expect(await fromReplica({ primary, replica, ...PATIENT }, priceOf(1))).toEqual({ price: 2, onReplica: true });
  expect(await fromReplica({ primary, replica, maxWait: 200 }, priceOf(1))).toEqual({ price: 2, onReplica: false });
});

describe('it reads the primary, and says why, if the replica', () => {
  const FROM_PRIMARY = { price: 2, onReplica: false };

  test('stays behind', async () => {
    const { primary, replica, pools, reasons } = await shop(standbys.prompt);
    await pause(standbys.prompt);
    await primary.query('UPDATE products SET price = 2');
    expect(await fromReplica({ ...pools, maxWait: 200 }, priceOf(1))).toEqual(FROM_PRIMARY);
    expect(reasons).toMatchObject([{ code: 'TIMEOUT' }]);
    await expect.poll(() => replica.totalCount - replica.idleCount).toBe(0);
  });

  test.each([
    ['refuses connections', 'cut', '20s', 'UNAVAILABLE'],
    ['hangs', 'holdReplies', 200, 'TIMEOUT'],
  ])('%s', async (_, fault, maxWait, code) => {
    const { url, primary, pools, reasons } = await shop(standbys.prompt);
    const [proxy] = await proxiesTo([{ host: standbys.prompt.host, port: standbys.prompt.port }]);
    const replica = openPool(at(url, proxy));
    await primary.query('UPDATE products SET price = 2');
    await proxy[fault]();
    expect(await fromReplica({ ...pools, replica, maxWait }, priceOf(1))).toEqual(FROM_PRIMARY);
    expect(reasons).toMatchObject([{ code }]);

    await proxy.heal();
    await expect.poll(() => replica.totalCount - replica.idleCount).toBe(0);
  });

  test('ends the connection during the read', async () => {
    const { primary, pools, reasons } = await shop(standbys.prompt);
    await primary.query('UPDATE products SET price = 2');
    const read = (client) =>
      client
        .query('SELECT pg_terminate_backend(pg_backend_pid()) WHERE pg_is_in_recovery()')
        .then(() => priceOf(1)(client));
    expect(await fromReplica({ ...pools, ...PATIENT }, read)).toEqual(FROM_PRIMARY);
    expect(reasons).toMatchObject([{ code: 'UNAVAILABLE', replyCode: '57P01' }]);
  });

  test.each(['pg_current_wal_insert_lsn', 'pg_last_wal_replay_lsn', 'pg_logical_emit_message'])(
    'cannot be followed since %s is refused, and it keeps its connections',
    async (name) => {
      const { url, primary: admin, replica: follower, pools, reasons } = await shop(standbys.prompt);
      const role = `reader_${newKey().replaceAll(/\W/g, '')}`;
      await admin.query(`CREATE ROLE ${role}; GRANT SELECT ON products TO ${role}; UPDATE products SET price = 2`);
      const { rows } = await admin.query('SELECT oid::regprocedure FROM pg_proc WHERE proname = $1', [name]);
      await admin.query(`REVOKE EXECUTE ON FUNCTION ${rows.map(({ oid }) => oid)} FROM PUBLIC`);
      await fromReplica({ primary: admin, replica: follower, ...PATIENT }, priceOf(1));
      await pause(standbys.prompt);
      const writer = await connect(admin);
      await writer.query('BEGIN');
      const [primary, replica] = [url, at(url, standbys.prompt)].map((each) =>
        openPool(each, { options: `-c role=${role}` }),
      );
      let closed = 0;
      for (const pool of [primary, replica]) pool.on('release', (closes) => closes && closed++);
      for (let round = 0; round < 3; round++) {
        await writer.query('UPDATE products SET price = 3');
        expect(await fromReplica({ ...pools, primary, replica, maxWait: '3s' }, priceOf(1))).toEqual(FROM_PRIMARY);
      }
      expect(reasons).toContainEqual(expect.objectContaining({ code: 'MISCONFIGURED', replyCode: '42501' }));
      expect(closed).toBe(0);
    },
  );

  test('is no standby', async () => {
    const { primary, pools, reasons } = await shop(standbys.prompt);
    const { pool: unrelated } = await postgres.newDatabase();
    await primary.query('UPDATE products SET price = 2');
    expect(await fromReplica({ ...pools, ...PATIENT, replica: unrelated }, priceOf(1))).toEqual(FROM_PRIMARY);
    expect(reasons).toMatchObject([{ code: 'MISCONFIGURED' }]);
  });
});

test("a read's own error is the caller's, and its open transaction does not serve the next read", async () => {
  const { primary, pools, reasons } = await shop(standbys.prompt);
  const failing = async (client) => {
    await client.query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
    throw new Error('The loader failed');
  };
  await expect(fromReplica({ ...pools, ...PATIENT }, failing)).rejects.toThrow('The loader failed');
  await primary.query('UPDATE products SET price = 2');
  expect(await fromReplica({ ...pools, ...PATIENT }, priceOf(1))).toEqual({ price: 2, onReplica: true });
  expect(reasons).toEqual([]);
});

test('a signal ends the wait', async () => {
  const { primary, replica, pools, reasons } = await shop(standbys.prompt);
  await pause(standbys.prompt);
  await (await connect(primary)).query('UPDATE products SET price = 2');
  const abort = new AbortController();
  replica.once('acquire', () => abort.abort(new Error('Given up')));
  await expect(fromReplica({ ...pools, maxWait: '1h', signal: abort.signal }, priceOf(1))).rejects.toThrow('Given up');
  expect(reasons).toEqual([]);
  await expect.poll(() => replica.totalCount - replica.idleCount).toBe(0);
});
