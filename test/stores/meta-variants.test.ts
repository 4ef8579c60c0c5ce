import net from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startMemcachedProxy, startNewerMemcached, startOlderMemcached } from './meta-relay.ts';
import { MINUTE, meta, openStore, put, read, relayTo, startMock, startNode } from './rig.ts';

test('meta works on a memcached from before 1.6.18', async () => {
  const store = openStore(meta, await startOlderMemcached(await startNode(meta)));
  expect(await read(store, 'k')).toBeUndefined();
  const lease = await put(store, 'k', 'lease', 'absent');
  expect(await put(store, 'k', 'value', lease)).toBeDefined();
  const results = await Promise.all([
    put(store, 'k', 'stale', lease),
    store.touch('missing', MINUTE),
    store.touch('k', MINUTE),
    read(store, 'k'),
    store.increment('n', 2, MINUTE),
    store.delete('k', 'always'),
  ]);
  expect(results).toEqual([undefined, false, true, 'value', 2, true]);
});

test('where a server lets it, meta gives each write a CAS value that no restart hands out again', async () => {
  const server = await startNewerMemcached(await startNode(meta));
  for (const store of [openStore(meta, server), openStore(meta, server)]) {
    await store.delete('k', 'always');
    await put(store, 'k', 'value', await put(store, 'k', 'lease', 'absent'));
    await store.increment('n', 1, MINUTE);
  }
  const values = server.chosen.flatMap((flag) => (flag ? Number(flag.slice(1)) : []));
  expect(new Set(values.filter((value) => value > 2 ** 40 && Number.isSafeInteger(value))).size).toBe(6);
});

test('a proxy that calls the refusal of that flag a failure of its server is used without it', async () => {
  const proxy = await startMemcachedProxy([await startNode(meta)], { version: '1.6.18', hidesComplaints: true });
  const store = openStore(meta, proxy);
  await put(store, 'k', 'value');
  expect(await read(store, 'k')).toBe('value');
});

test('a newer proxy is given the flag although its server was lost when the connection opened', async () => {
  const lost = await startMock((client) => client.resume().end('SERVER_ERROR backend failure\r\n'));
  const [backends, server] = [[lost], await startNewerMemcached(await startNode(meta))];
  const store = openStore(meta, await startMemcachedProxy(backends, { version: '1.6.38' }));
  await expect(read(store, 'k')).rejects.toMatchObject({ code: 'UNAVAILABLE' });
  backends[0] = server;
  await put(store, 'k', 'value');
  expect(server.chosen).toContainEqual(expect.stringMatching(/^E\d+$/));
});

test('a server that hangs up on that flag is used without it', async () => {
  const relay = relayTo(await startNode(meta));
  const server = await startMock((client) => {
    client.on('data', (chunk) => / E\d/.test(chunk.toString()) && client.destroy());
    relay(client);
  });
  const store = openStore(meta, server);
  await expect.poll(() => put(store, 'k', 'value').then(() => read(store, 'k'))).toBe('value');
});

test('meta reads the buffer that the socket passes it, which on Bun is not the one that it supplied', async () => {
  const node = await startNode(meta);
  const { connect } = net;
  const asOnBun = vi
    .spyOn(net, 'connect')
    .mockImplementation(({ onread, ...endpoint }) =>
      connect(endpoint).on('data', (chunk) => onread.callback(chunk.length, chunk)),
    );
  onTestFinished(() => asOnBun.mockRestore());
  const store = openStore(meta, node);
  const value = 'abcdefg'.repeat(100_000);
  await put(store, 'k', value);
  expect(await read(store, 'k')).toBe(value);
  expect(asOnBun).toHaveBeenCalledOnce();
});
