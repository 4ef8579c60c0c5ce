import { once } from 'node:events';
import { createServer } from 'node:net';
import { systemClock } from '@ringway/contract';
import { createMemjsStore, createMetaStore } from '@ringway/memcached';
import { createRedisStore } from '@ringway/redis';
import { startFleet, startProxy } from '@ringway/testing';
import { onTestFinished } from 'vitest';

export const memjs = { name: 'memjs', backend: 'memcached', protocol: 'binary', create: createMemjsStore };
export const meta = { name: 'meta', backend: 'memcached', protocol: 'meta', create: createMetaStore };
export const redis = { name: 'redis', backend: 'redis', create: createRedisStore };
export const MEMCACHED_KINDS = [memjs, meta];
export const KINDS = [memjs, meta, redis];

export const MINUTE = 60_000;

export function addressOf(kind, { host, port }, overrides = {}) {
  return {
    backend: kind.backend,
    protocol: kind.protocol,
    host,
    port,
    weight: 1,
    tls: false,
    database: 0,
    ...overrides,
  };
}

/** The deadlines are long, so that only a test that sets its own can meet one. */
export function settingsOf(overrides = {}) {
  return { name: 'the-node', timeoutMs: 10_000, connectTimeoutMs: 20_000, clock: systemClock, ...overrides };
}

// What follows lasts until the end of the test that calls it.

export function openStore(kind, target, { address = {}, ...settings } = {}) {
  const store = kind.create(addressOf(kind, target, address), settingsOf(settings));
  onTestFinished(() => store.close());
  return store;
}

export async function startNode(kind, args = [], runtime = undefined) {
  const fleet = await startFleet({ backend: kind.backend, args, runtime });
  onTestFinished(() => fleet.stop());
  return fleet.nodes[0];
}

export async function proxyTo(node) {
  const proxy = await startProxy(node);
  onTestFinished(() => proxy.stop());
  return proxy;
}

/** A TCP server on loopback that does with each connection what `serve` says. */
export async function startMock(serve) {
  const sockets = new Set();
  const server = createServer({ noDelay: true }, (socket) => {
    sockets.add(socket.on('error', () => {}));
    serve(socket);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return { host: '127.0.0.1', port: server.address().port, sockets };
}

export const put = (store, key, text, when = 'always') => store.put(key, Buffer.from(text), MINUTE, when);
export const read = async (store, key) => (await store.get(key))?.bytes.toString();

/** The error that `request` rejects with. */
export const failureOf = (request) =>
  request.then(
    (result) => Promise.reject(new Error(`Expected a failure, got ${JSON.stringify(result)}`)),
    (error) => error,
  );

/** Blocks the event loop. */
export function stall(durationMs) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, durationMs);
}
