import { connect } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { forgetfulRelayTo } from '../stores/forgetful-relay.ts';
import { startMock } from '../stores/rig.ts';
import { newKey, openCache, record, recordOf } from './support/clients.ts';
import { shareProcesses } from './support/processes.ts';
import { KINDS, shareFleets, startNode, urlOf } from './support/servers.ts';

const fleets = shareFleets(1);
const inProcesses = shareProcesses();

/** A frozen server whose queue of connections is full, so that the kernel drops each further SYN. */
async function startDeafNode({ backend }) {
  const args = [backend === 'redis' ? '--tcp-backlog' : '-b', '1'];
  const node = await startNode(backend, { args, runtime: 'processes' });
  await node.freeze();
  const sockets = Array.from({ length: 8 }, () => connect(node.port, node.host).on('error', () => {}));
  onTestFinished(() => void sockets.map((socket) => socket.destroy()));
  await expect.poll(() => sockets.some((socket) => !socket.connecting)).toBe(true);
  return node;
}

/** The connect timeout outlasts the test. */
const HASTY = { timeout: 300, connectTimeout: '10m' };
const NOT_CONNECTED = { code: 'TIMEOUT', sent: false, message: expect.stringContaining('not connected within 300 ms') };

describe.each(KINDS)('$name', (kind) => {
  test('a host that drops SYNs costs creation one timeout, and a call nothing', async () => {
    const cache = await openCache(urlOf(kind, [await startDeafNode(kind)]), HASTY);
    const [errors, requests] = [recordOf(cache, 'error'), record(cache, 'request')];
    expect(await cache.getOrLoad('k', () => 'row')).toBe('row');
    expect([requests, errors[0]]).toMatchObject([[], NOT_CONNECTED]);
  });

  test('a host that drops SYNs costs a call one timeout in a fixed fleet', async () => {
    const cache = await openCache(urlOf(kind, [await startDeafNode(kind)]), { ...HASTY, coordinate: false });
    const [errors, requests] = [record(cache, 'error'), record(cache, 'request')];
    expect(await cache.getOrLoad('k', () => 'row')).toBe('row');
    expect(requests).toHaveLength(1);
    expect(errors[0]).toMatchObject(NOT_CONNECTED);
  });

  test('after a NAT has forgotten the connection, a read hits and a delete is confirmed', async () => {
    const nat = await forgetfulRelayTo(fleets.nodes(kind)[0]);
    const [cache, [other]] = [await openCache(urlOf(kind, [nat])), await inProcesses(1, fleets.url(kind))];
    const [key, states] = [newKey(), record(cache, 'node')];
    await cache.set(key, 'old');
    nat.forget();
    expect([await cache.get(key), await other.get(key)]).toEqual(['old', 'old']);
    nat.forget();
    expect(await cache.delete(key)).toEqual({ confirmed: true });
    expect([await other.get(key), states]).toEqual([undefined, []]);
  });
});

test('a host that never answers the TLS handshake costs a call one timeout', async () => {
  const { host, port } = await startMock(() => {});
  const cache = await openCache(`rediss://${host}:${port}`, HASTY);
  const errors = recordOf(cache, 'error');
  expect(await cache.getOrLoad('k', () => 'row')).toBe('row');
  expect(errors[0]).toMatchObject(NOT_CONNECTED);
});

test('a delete gets through a queue that is full of reads, and the node stays up', async () => {
  const node = await startNode('redis');
  const cache = await openCache(node.url, { timeout: '25s' });
  await cache.set('k', 'old');
  const [states, errors] = [record(cache, 'node'), record(cache, 'error')];
  await node.freeze();
  const reads = Array.from({ length: 131_073 }, (_, index) => cache.get(`other:${index}`));
  await expect.poll(() => errors).toMatchObject([{ code: 'OVERLOADED' }]);
  const deletion = cache.delete('k');
  await nextTurn();
  await node.thaw();
  expect(await deletion).toEqual({ confirmed: true });
  await Promise.all(reads);
  expect([await cache.get('k'), states]).toEqual([undefined, []]);
});
