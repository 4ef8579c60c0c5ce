import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { startMock } from '../stores/rig.ts';
import { newKey, openCache, record, WATCHFUL } from './support/clients.ts';
import { shareProcesses } from './support/processes.ts';
import { proxiesTo, redis, shareFleets, urlOf } from './support/servers.ts';

const fleets = shareFleets(1);
const inProcesses = shareProcesses();

/** Passes all on to the node until a request holds `text`. It keeps that one back, and drops its client. */
async function breakingAt(text, node, { isForGood = true } = {}) {
  let deliver = null;
  const { host, port } = await startMock((client) => {
    if (deliver && isForGood) return client.destroy();
    const upstream = connect({ host: node.host, port: node.port, noDelay: true }).on('error', () => {});
    onTestFinished(() => upstream.destroy());
    upstream.on('data', (chunk) => client.write(chunk));
    client.on('data', (chunk) => {
      if (!chunk.includes(text)) return upstream.write(chunk);
      deliver = () => once(upstream.end(chunk), 'close');
      client.destroy();
    });
  });
  return { address: `${host}:${port}`, deliver: () => deliver() };
}

test('a set on Redis is one request, whether or not the process has met the key', async () => {
  const [cache, other] = [await openCache(fleets.url(redis)), await openCache(fleets.url(redis))];
  const [stored, empty] = [newKey(), newKey()];
  await Promise.all([other.set(stored, 'old'), cache.get(newKey())]);
  const requests = record(cache, 'request');
  for (const key of [stored, empty]) {
    expect(await cache.set(key, 'new')).toEqual({ confirmed: true });
    expect(requests.filter((request) => request.key === key).map(({ operation }) => operation)).toEqual(['put']);
    expect(await other.get(key)).toBe('new');
  }
});

test('a set whose connection breaks does not end while it could still land, after a delete', async () => {
  const [node] = fleets.nodes(redis);
  const relay = await breakingAt('late value', node);
  const [writer] = await inProcesses(1, urlOf(redis, [relay]), { ...WATCHFUL, coordinate: false });
  const other = await openCache(fleets.url(redis), { coordinate: false });
  const key = newKey();
  await Promise.all([writer.set(key, 'first'), other.get(key)]);
  expect(await writer.set(key, 'late value')).toEqual({ confirmed: false });
  expect(await other.delete(key)).toEqual({ confirmed: true });
  await relay.deliver();
  expect(await other.get(key)).toBeUndefined();
});

test('while a set whose connection broke waits for its deadline, its process does not read the old value', async () => {
  const relay = await breakingAt('lost value', fleets.nodes(redis)[0], { isForGood: false });
  const cache = await openCache(urlOf(redis, [relay]), { ...WATCHFUL, coordinate: false });
  const key = newKey();
  await cache.set(key, 'old');
  const [set, read] = [cache.set(key, 'lost value'), cache.get(key)];
  // The set leaves late, so the read stops waiting for it well before its deadline.
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
  expect(await read).toBeUndefined();
  expect(await set).toEqual({ confirmed: false });
});

test('a set that misses its deadline is made again against a version, and is confirmed', async () => {
  const [proxy] = await proxiesTo(fleets.nodes(redis));
  const cache = await openCache(urlOf(redis, [proxy]), { coordinate: false });
  const key = newKey();
  await cache.set(key, 'old');
  const requests = record(cache, 'request');
  proxy.holdRequests();
  const set = cache.set(key, 'new');
  await expect.poll(() => proxy.held.requests).toBeGreaterThan(0);
  await new Promise((resolve) => setTimeout(resolve, 1000));
  proxy.release();
  expect([await set, requests.length > 1, await cache.get(key)]).toEqual([{ confirmed: true }, true, 'new']);
});
