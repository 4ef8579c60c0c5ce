import { setImmediate, setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { converse, failureOf, MINUTE, openStore, proxyTo, read, redis, relayTo, startMock, startNode } from './rig.ts';
import { twemproxyTo } from './twemproxy.ts';

/** A cache's store, which has met its server. */
async function connectedStore(target, settings = {}) {
  const store = openStore(redis, target, { client: 'cache', ...settings });
  store.watchServer(() => undefined);
  await store.get('first');
  return store;
}

const putInTime = (store, key, value, ttlMs = MINUTE) => store.putInTime(key, Buffer.from(value), ttlMs);

test('a put that is in time replaces whatever the key holds, with its own lifetime', async () => {
  const node = await startNode(redis);
  const store = await connectedStore(node);
  expect(store.keepsTime()).toBe(true);
  expect([await putInTime(store, 'k', 'old'), await read(store, 'k')]).toEqual([true, 'old']);
  expect(await converse(node, 'ttl k')).toMatch(/^:[1-6]\d\r\n/);
  expect([await putInTime(store, 'k', 'new', Infinity), await read(store, 'k')]).toEqual([true, 'new']);
  expect(await converse(node, 'ttl k')).toMatch(/^:-1\r\n/);
});

test('a put that arrives once it has been outlasted is refused, however long the timeout', async () => {
  const proxy = await proxyTo(await startNode(redis));
  const store = await connectedStore(proxy);
  proxy.holdRequests();
  const bytes = Buffer.from('late');
  const put = store.putInTime('k', bytes, MINUTE);
  await expect.poll(() => proxy.held.requests).toBeGreaterThan(0);
  await store.outlastPut(bytes);
  proxy.release();
  expect([await put, await read(store, 'k')]).toEqual([false, undefined]);
});

test('a put that has timed out does not wait for the deadline of one that left after it', async () => {
  const proxy = await proxyTo(await startNode(redis));
  const store = await connectedStore(proxy, { timeoutMs: 1000 });
  proxy.holdRequests();
  const bytes = Buffer.from('first');
  const first = failureOf(store.putInTime('first', bytes, MINUTE));
  await setTimeout(500);
  const second = failureOf(putInTime(store, 'second', 'second'));
  expect(await first).toMatchObject({ code: 'TIMEOUT', sent: true });
  expect(await Promise.race([store.outlastPut(bytes), setImmediate('still waiting')])).toBeUndefined();
  await second;
});

test("a put is refused if the server's clock has been set back, until the store has read it again", async () => {
  let aheadSeconds = 60;
  const shift = (chunk) =>
    chunk
      .toString('latin1')
      .replace(/\$10\r\n(\d{10})\r\n/, (_, seconds) => `$10\r\n${Number(seconds) + aheadSeconds}\r\n`);
  const relay = await startMock(
    relayTo(await startNode(redis), (chunk, client) => client.write(shift(chunk), 'latin1')),
  );
  const store = await connectedStore(relay);
  expect([await putInTime(store, 'k', 'early'), await read(store, 'k')]).toEqual([false, undefined]);
  aheadSeconds = 0;
  await store.checkServer();
  expect(await putInTime(store, 'k', 'new')).toBe(true);
});

test('a reading of the clock is not relied on for longer than the clocks may drift apart', async () => {
  const store = await connectedStore(await startNode(redis), { timeoutMs: 10_000 });
  const { now } = performance;
  try {
    performance.now = () => now.call(performance) + 251_000;
    expect(store.keepsTime()).toBe(false);
  } finally {
    performance.now = now;
  }
  expect(store.keepsTime()).toBe(true);
});

test('a store keeps no time before it has connected, behind a proxy, or for a user who may not ask for it', async () => {
  const node = await startNode(redis);
  await converse(node, 'acl setuser app on >secret ~* +@all -time');
  const stores = [
    openStore(redis, node, { client: 'cache' }),
    await connectedStore(await twemproxyTo(node)),
    await connectedStore(node, { address: { username: 'app', password: 'secret' } }),
  ];
  expect(stores.map((store) => store.keepsTime())).toEqual([false, false, false]);
  expect([await putInTime(stores[1], 'k', 'v'), await read(stores[1], 'k')]).toEqual([false, undefined]);
});
