import { execFile } from 'node:child_process';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import {
  addressOf,
  failureOf,
  KINDS,
  MINUTE,
  openStore,
  proxyTo,
  put,
  read,
  relayTo,
  startMock,
  startNode,
  until,
} from './rig.ts';

describe.each(KINDS)('$name', (kind) => {
  test('connects on its first request, and only once', async () => {
    const node = await startNode(kind);
    const relay = await startMock(relayTo(node));
    const store = openStore(kind, relay);
    await read(openStore(kind, node), 'meanwhile');
    expect(relay.sockets.size).toBe(0);
    await Promise.all([read(store, 'a'), read(store, 'b')]);
    await read(store, 'c');
    expect(relay.sockets.size).toBe(1);
  });

  test('reports a dead node as unreachable and unsent, and recovers with it', async () => {
    const node = await startNode(kind);
    await node.kill();
    const store = openStore(kind, node);
    expect(await failureOf(put(store, 'k', 'v'))).toMatchObject({ code: 'UNREACHABLE', sent: false, node: 'the-node' });
    await node.restart();
    expect(await read(store, 'k')).toBeUndefined();
  });

  test('fails the requests in flight as soon as their node is killed', async () => {
    const node = await startNode(kind);
    const store = openStore(kind, node);
    await read(store, 'k');
    await node.freeze();
    const failures = Array.from({ length: 30 }, () => failureOf(store.get('k')));
    await nextTurn();
    await node.kill();
    for (const error of await Promise.all(failures)) {
      expect(error).toMatchObject({ code: 'CONNECTION_LOST', sent: true, node: 'the-node' });
    }
  });

  test('keeps nothing of a reply that was cut short', async () => {
    let cutting = false;
    const cutOff = (chunk, client) =>
      cutting ? client.writable && client.end(chunk.subarray(0, 1000)) : client.write(chunk);
    const store = openStore(kind, await startMock(relayTo(await startNode(kind), cutOff)));
    await put(store, 'large', 'x'.repeat(500_000));
    await put(store, 'small', 'whole');
    cutting = true;
    expect(await failureOf(store.get('large'))).toMatchObject({ code: 'CONNECTION_LOST', sent: true });
    cutting = false;
    expect(await read(store, 'small')).toBe('whole');
  });

  test('never gives a late reply to another request', async () => {
    const proxy = await proxyTo(await startNode(kind));
    const store = openStore(kind, proxy, { timeoutMs: 500 });
    await Promise.all([put(store, 'first', '1'), put(store, 'second', '2')]);
    proxy.holdReplies();
    expect(await failureOf(store.get('first'))).toMatchObject({ code: 'TIMEOUT', sent: true });
    const second = read(store, 'second');
    proxy.release();
    expect(await second).toBe('2');
  });

  test('does not send a timed-out write again', async () => {
    const node = await startNode(kind);
    const proxy = await proxyTo(node);
    const store = openStore(kind, proxy, { timeoutMs: 500 });
    await read(store, 'count');
    proxy.holdReplies();
    expect(await failureOf(store.increment('count', 1, MINUTE))).toMatchObject({ code: 'TIMEOUT', sent: true });
    proxy.release();
    expect(await read(store, 'count')).toBe('1');
  });

  test('never sends a write that timed out while it waited for a connection', async () => {
    const proxy = await proxyTo(await startNode(kind));
    const store = openStore(kind, proxy, { timeoutMs: 500 });
    proxy.holdReplies();
    for (const key of ['at-start', 'on-reconnect']) {
      expect(await failureOf(put(store, key, 'v'))).toMatchObject({ code: 'TIMEOUT', sent: false });
    }
    proxy.release();
    expect([await read(store, 'at-start'), await read(store, 'on-reconnect')]).toEqual([undefined, undefined]);
  });

  test('replaces an idle connection that the server closed, without a failure', async () => {
    const relay = await startMock(relayTo(await startNode(kind)));
    const store = openStore(kind, relay);
    await put(store, 'k', 'v');
    const [first] = relay.sockets;
    first.end();
    await until(() => first.closed);
    expect(await read(store, 'k')).toBe('v');
    expect(relay.sockets.size).toBe(2);
  });

  test('does not honour a lease from before a restart, though the server numbers its items afresh', async () => {
    const node = await startNode(kind);
    const store = openStore(kind, node);
    const oldLease = await put(store, 'k', 'first holder', 'absent');
    await node.restart();
    await until(() => put(store, 'k', 'second holder', 'absent').catch(() => false));
    expect(await put(store, 'k', 'stale', oldLease)).toBeUndefined();
    expect(await store.delete('k', oldLease)).toBe(false);
    expect(await read(store, 'k')).toBe('second holder');
  });

  test("treats another store's version as a conflict, without connecting", async () => {
    const node = await startNode(kind);
    const version = await put(openStore(kind, node), 'k', 'v');
    const relay = await startMock(relayTo(node));
    const store = openStore(kind, relay);
    for (const foreign of [version, {}, undefined]) {
      expect(await store.put('k', Buffer.from('w'), MINUTE, foreign)).toBeUndefined();
      expect(await store.delete('k', foreign)).toBe(false);
    }
    expect(relay.sockets.size).toBe(0);
  });

  test('answers each of a long run of requests, past the point where its counter wraps', async () => {
    const store = openStore(kind, await startNode(kind));
    const counts = await Promise.all(
      Array.from({ length: 20_000 }, (_, i) => (i % 7 ? read(store, 'n') : store.increment('n', 1, MINUTE))),
    );
    expect(counts.map(Number)).toEqual(counts.map((_, i) => Math.floor(i / 7) + 1));
  });

  test('counts past 2^31, and refuses to pass the largest safe integer', async () => {
    const store = openStore(kind, await startNode(kind));
    await put(store, 'n', `${2 ** 31 - 1}`);
    expect(await store.increment('n', 2, MINUTE)).toBe(2 ** 31 + 1);
    await put(store, 'n', `${Number.MAX_SAFE_INTEGER - 1}`);
    expect(await failureOf(store.increment('n', 2, MINUTE))).toMatchObject({ code: 'REFUSED', node: 'the-node' });
    expect(await store.increment('n', 1, MINUTE)).toBe(Number.MAX_SAFE_INTEGER);
    expect(await failureOf(store.increment('n', 0.5, MINUTE))).toMatchObject({ code: 'INVALID_VALUE', sent: false });
  });

  test('does not let a small value keep a receive buffer alive', async () => {
    const store = openStore(kind, await startNode(kind));
    await Promise.all([put(store, 'small', 'v'), put(store, 'large', 'x'.repeat(40_000))]);
    const [small] = await Promise.all([store.get('small'), store.get('large')]);
    expect(small.bytes.buffer.byteLength).toBeLessThanOrEqual(Buffer.poolSize);
  });

  test('bounds the requests and the bytes that wait on a frozen node', async () => {
    const node = await startNode(kind);
    const [reader, writer] = [openStore(kind, node), openStore(kind, node)];
    await Promise.all([read(reader, 'k'), read(writer, 'k')]);
    await node.freeze();
    const mebibyte = Buffer.alloc(2 ** 20);
    const waiting = [
      ...Array.from({ length: 131_072 }, () => reader.get('k')),
      ...Array.from({ length: 256 }, () => writer.put('k', mebibyte, MINUTE, 'always')),
    ].map((request) => request.catch((error) => error));
    await nextTurn();
    expect(await failureOf(reader.get('k'))).toMatchObject({ code: 'OVERLOADED', sent: false, node: 'the-node' });
    expect(await failureOf(put(writer, 'k', 'v'))).toMatchObject({ code: 'OVERLOADED', sent: false });
    await Promise.all([reader.close(), writer.close()]);
    const errors = await Promise.all(waiting);
    expect(new Set(errors.map((error) => error.code))).toEqual(new Set(['CLOSED']));
    expect([errors[0].sent, errors.at(-1).sent]).toEqual([true, false]);
  });

  test('lets the process exit after close, with a request waiting on a frozen node', async () => {
    const node = await startNode(kind);
    await node.freeze();
    const program = `
      import * as memcached from '@ringway/memcached';
      import * as redis from '@ringway/redis';
      const create = { ...memcached, ...redis }.${kind.create.name};
      const store = create(${JSON.stringify(addressOf(kind, node))}, { name: 'n', timeoutMs: 1e6, connectTimeoutMs: 1e6 });
      store.get('k').catch((error) => console.log(error.code));
      setTimeout(() => store.close(), 100);`;
    const flags = ['--import', 'tsx', '--input-type=module', '--eval', program];
    const output = await promisify(execFile)(process.execPath, flags, { timeout: 25_000 });
    expect(output).toEqual({ stdout: 'CLOSED\n', stderr: '' });
  });
});
