import { setTimeout as sleep } from 'node:timers/promises';
import { type FaultProxy, type Fleet, startFleet, startProxy } from '@ringway/testing';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { dial, refuses } from './line-client.ts';

let fleet: Fleet;
let proxy: FaultProxy;

beforeAll(async () => {
  fleet = await startFleet({ backend: 'redis' });
});
afterAll(() => fleet.stop());
beforeEach(async () => {
  proxy = await startProxy(fleet.nodes[0]);
  return () => proxy.stop();
});

async function expectStored(key: string, reply: string) {
  const direct = await dial(fleet.nodes[0]);
  await expect
    .poll(() => {
      direct.send(`GET ${key}`);
      return direct.received;
    })
    .toContain(reply);
}

test('a healthy proxy passes large messages both ways, and counts its connections', async () => {
  expect(proxy.url).toBe(`redis://${proxy.address}`);
  const client = await dial(proxy);
  const text = `${'x'.repeat(3_000_000)}!`;
  await client.ask(`*2\r\n$4\r\nECHO\r\n$${text.length}\r\n${text}`, '!\r\n');
  expect(client.received.length).toBe(`$${text.length}\r\n${text}\r\n`.length);
  expect(proxy.connections).toBe(1);
  client.socket.destroy();
  await expect.poll(() => proxy.connections).toBe(0);
});

test('a cut drops connections and refuses new ones, and the data is there after healing', async () => {
  const client = await dial(proxy);
  await client.ask('SET cut kept', '+OK');
  await proxy.cut();
  expect(await refuses(proxy)).toBe(true);
  await client.ends();
  await proxy.heal();
  await (await dial(proxy)).ask('GET cut', 'kept');
});

test('a black hole swallows requests, and healing drops only the connections that lost some', async () => {
  const idle = await dial(proxy);
  await idle.ask('PING', 'PONG');
  proxy.blackhole();
  const client = await dial(proxy);
  client.send('SET hole lost');
  await sleep(200);
  expect([client.received, client.socket.closed]).toEqual(['', false]);
  await proxy.heal();
  await client.ends();
  await idle.ask('GET hole', '$-1');
});

test('held replies arrive in order on release, though their requests took effect at once', async () => {
  const client = await dial(proxy);
  proxy.holdReplies();
  client.send('SET reply done\r\nECHO second');
  await expectStored('reply', 'done');
  await expect.poll(() => proxy.held).toEqual({ requests: 0, replies: 17 });
  expect(client.received).toBe('');
  proxy.release();
  await client.receives('+OK\r\n$6\r\nsecond');
});

test('a held request lands on release, even after its client has gone', async () => {
  const client = await dial(proxy);
  proxy.holdRequests();
  client.send('SET late landed');
  await expect.poll(() => proxy.held.requests).toBe(17);
  client.socket.resetAndDestroy();
  await expect.poll(() => proxy.connections).toBe(0);
  await expectStored('late', '$-1');
  proxy.release();
  await expectStored('late', 'landed');
});

test("a node's death reaches the client as a hang-up", async () => {
  const client = await dial(proxy);
  await client.ask('PING', 'PONG');
  await fleet.nodes[0].restart();
  await client.ends();
  await (await dial(proxy)).ask('PING', 'PONG');
});
