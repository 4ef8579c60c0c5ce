import { startFleet } from '@ringway/testing';
import { Cluster } from 'ioredis';
import { describe, expect, test } from 'vitest';
import { connect, fleetOf, SIDE_BY_SIDE } from './replicated-rig.ts';

const PASSWORD = 'p@ss, "word"/#?&';
const ENCODED = encodeURIComponent(PASSWORD);

const addressesOf = (nodes) => nodes.map((node) => node.address).join(',');

describe('a replicated fleet', SIDE_BY_SIDE, () => {
  test('slots move step by step, with their keys', async (context) => {
    const { expect } = context;
    const fleet = await fleetOf({ backend: 'redis+cluster', shards: 2, emptyShards: 1, replicas: 0 }, context);
    const [from, other, to] = fleet.shards;
    expect(fleet.url).toBe(`redis+cluster://${addressesOf(fleet.nodes)}`);
    expect(fleet.shards.map(({ slots }) => slots.length)).toEqual([8192, 8192, 0]);
    expect([await fleet.slotOf('b'), await fleet.shardOf('b')]).toEqual([3300, from]);
    await from.primary.command('MSET', '{b}1', 'v', '{b}2', 'v', '{b}3', 'v');

    const move = await fleet.beginMove([3300], to);
    await expect(from.primary.command('GET', '{b}absent')).rejects.toThrow(`ASK 3300 ${to.primary.address}`);
    expect(await move.moveKeys(2)).toBe(2);
    expect([await from.primary.command('DBSIZE'), await to.primary.command('DBSIZE')]).toEqual([1, 2]);
    await move.finish();
    expect(await to.primary.command('MGET', '{b}1', '{b}2', '{b}3')).toEqual(['v', 'v', 'v']);
    expect(to.slots).toEqual([3300]);

    await from.primary.restart();
    await fleet.settle();
    for (const { primary } of [from, other])
      await expect(primary.command('GET', 'b')).rejects.toThrow(`MOVED 3300 ${to.primary.address}`);
    await fleet.moveSlots(to.slots, other);
    expect([to.slots, await other.primary.command('DBSIZE')]).toEqual([[], 3]);
    await expect(fleet.moveSlots([16_384], to)).rejects.toThrow('A slot must be a whole number from 0 to 16383');
    await expect(fleet.moveSlots([1], to.primary)).rejects.toThrow("one of the fleet's shards");
  });

  test('slots move under traffic, with a login and TLS, and no write is lost', async (context) => {
    const { expect } = context;
    const login = { username: 'app', password: PASSWORD };
    const fleet = await fleetOf({ backend: 'redis+cluster', login, tls: true }, context);
    const [from, to] = fleet.shards;
    expect(fleet.url).toBe(`rediss+cluster://app:${ENCODED}@${addressesOf(fleet.nodes)}`);
    await expect(connect(`rediss://${from.primary.address}`, context, fleet.tls).ping()).rejects.toThrow('NOAUTH');

    const client = new Cluster([{ host: to.primary.host, port: to.primary.port }], {
      redisOptions: { ...login, tls: fleet.tls, protocol: 2 },
    });
    context.onTestFinished(() => client.disconnect());
    const keys = Array.from({ length: 60 }, (_, index) => `counter:${index}`);
    const incrementAll = () => Promise.all(keys.map((key) => client.incr(key)));
    await incrementAll();
    const held = await to.primary.command('DBSIZE');
    let moving = true;
    const moved = fleet.moveSlots(from.slots.slice(0, 1500), to).finally(() => {
      moving = false;
    });
    for (let round = 2; moving; round++) expect(await incrementAll()).toEqual(keys.map(() => round));
    await moved;
    expect([from.slots[0], to.slots.length]).toEqual([1500, 5462 + 1500]);

    await to.failover();
    expect(await to.primary.command('DBSIZE')).toBeGreaterThan(held);
  });

  test('sentinels have a login of their own, and TLS, and can be restarted', async (context) => {
    const { expect } = context;
    const logins = { login: { password: 'data' }, sentinelLogin: { username: 'watch', password: PASSWORD } };
    const args = ['--maxmemory', '32mb'];
    const fleet = await fleetOf(
      { backend: 'redis+sentinel', name: 'cache', sentinels: 2, tls: true, args, ...logins },
      context,
    );
    expect(fleet.url).toBe(
      `rediss+sentinel://:data@${addressesOf(fleet.sentinels)}/cache?sentinelUsername=watch&sentinelPassword=${ENCODED}`,
    );
    const [sentinel] = fleet.sentinels;
    await sentinel.kill();
    const primary = await fleet.shards[0].failover();
    await sentinel.restart();
    await fleet.settle();

    const ask = (url, ...command) => connect(url, context, fleet.tls).call(...(command as [string]));
    expect(await ask(sentinel.url, 'SENTINEL', 'GET-MASTER-ADDR-BY-NAME', 'cache')).toEqual([
      primary.host,
      `${primary.port}`,
    ]);
    expect(await ask(primary.url, 'CONFIG', 'GET', 'maxmemory')).toEqual(['maxmemory', `${32 * 2 ** 20}`]);
    for (const { address } of [sentinel, primary])
      await expect(ask(`rediss://${address}`, 'PING')).rejects.toThrow('NOAUTH');
  });

  test.for(['redis+cluster', 'redis+sentinel'])(
    "a bad flag fails the start of %s with the server's own words",
    async (backend, context) => {
      const options = { backend, replicas: 0, args: ['--no-such-flag', '1'] };
      await context.expect(fleetOf(options, context)).rejects.toThrow('no-such-flag');
    },
  );
});

test.each([
  [{ backend: 'redis+cluster', nodes: 3 }, "'nodes' is not an option of startFleet for redis+cluster"],
  [{ backend: 'redis', replicas: 1 }, "'replicas' is not an option"],
  [{ backend: 'redis+cluster', shards: 0 }, 'shards must be'],
  [{ backend: 'redis+cluster', replicas: 6 }, 'replicas must be'],
  [{ backend: 'redis+cluster', shards: 2, autoFailover: true }, 'needs 3 shards'],
  [{ backend: 'redis+cluster', downAfter: 'soon' }, 'downAfter must be'],
  [{ backend: 'redis+cluster', tls: {} }, 'tls must be true or false'],
  [{ backend: 'redis+cluster', login: 'hunter2' }, 'a password that is not empty; got text'],
  [{ backend: 'redis+sentinel', sentinels: 0 }, 'sentinels must be'],
  [{ backend: 'redis+sentinel', name: 'a\nport 1' }, 'name must be one word'],
  [{ backend: 'redis+sentinel', sentinelLogin: { username: 'a b', password: 'c' } }, 'sentinelLogin.username must be'],
])('the options %j are refused', async (options, message) => {
  await expect(startFleet(options as never)).rejects.toMatchObject({
    code: 'INVALID_OPTION',
    message: expect.stringContaining(message),
  });
});
