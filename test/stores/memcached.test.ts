import { once } from 'node:events';
import { connect } from 'node:net';
import { inspectMemcached } from '@ringway/memcached';
import { describe, expect, onTestFinished, test } from 'vitest';
import {
  addressOf,
  converse,
  failureOf,
  MEMCACHED_KINDS,
  MINUTE,
  memjs,
  meta,
  openStore,
  put,
  read,
  settingsOf,
  startNode,
} from './rig.ts';

describe.each(MEMCACHED_KINDS)('$name', (kind) => {
  test('writes plain items, with flags 0, that a text client reads', async () => {
    const node = await startNode(kind);
    await put(openStore(kind, node), 'user:中文', 'value');
    expect(await converse(node, 'get user:中文')).toBe('VALUE user:中文 0 5\r\nvalue\r\nEND\r\n');
  });

  test('keeps an item for six months when asked to', async () => {
    const node = await startNode(kind);
    const store = openStore(kind, node);
    const seconds = 180 * 24 * 60 * 60;
    await store.put('put', Buffer.from('v'), seconds * 1000, 'always');
    await store.increment('counted', 1, seconds * 1000);
    await put(store, 'touched', 'v');
    await store.touch('touched', seconds * 1000);
    for (const key of ['put', 'counted', 'touched']) {
      const left = Number(/ t(\d+)/.exec(await converse(node, `mg ${key} t`))[1]);
      expect(Math.abs(left - seconds)).toBeLessThan(30);
    }
  });

  test('never lets a key or a value run as a command', async () => {
    const store = openStore(kind, await startNode(kind));
    await put(store, 'victim', 'alive');
    for (const key of ['k'.repeat(251), 'é'.repeat(126), 'a 0\r\n\r\nmd victim\r\nmg a', 'a\nflush_all']) {
      await put(store, key, 'md victim');
      expect(await read(store, key)).toBe('md victim');
    }
    expect(await read(store, 'victim')).toBe('alive');
  });

  test('fails a value that is too large, and no request beside it', async () => {
    const store = openStore(kind, await startNode(kind));
    const lease = await put(store, 'k', 'lease');
    const [error, filled] = await Promise.all([
      failureOf(put(store, 'big', 'md k\r\n'.repeat(200_000))),
      put(store, 'k', 'v', lease),
    ]);
    expect(error).toMatchObject({ code: 'VALUE_TOO_LARGE', node: 'the-node', sent: true });
    expect(filled).toBeDefined();
  });

  test('carries a value of 16 MiB when the server allows it', async () => {
    const store = openStore(kind, await startNode(kind, ['-I', '32m', '-m', '128']));
    const bytes = Buffer.alloc(16 * 2 ** 20, 'abcdefg');
    await store.put('k', bytes, MINUTE, 'always');
    expect((await store.get('k')).bytes.equals(bytes)).toBe(true);
  });

  test('is refused by a full server that may not evict, and still reads', async () => {
    const store = openStore(kind, await startNode(kind, ['-M', '-m', '8']));
    const writes = await Promise.allSettled(
      Array.from({ length: 100 }, (_, i) => put(store, `k${i}`, 'x'.repeat(200_000))),
    );
    expect(writes.at(-1).reason).toMatchObject({ code: 'REFUSED', message: expect.stringContaining('memory') });
    expect(await read(store, 'k0')).toHaveLength(200_000);
  });

  test('says so when the server has no CAS, which an inspection shows', async () => {
    const node = await startNode(kind, ['-C']);
    const store = openStore(kind, node);
    for (const request of [() => put(store, 'k', 'v', 'absent'), () => store.get('k')]) {
      expect(await failureOf(request())).toMatchObject({
        code: 'MISCONFIGURED',
        message: expect.stringContaining('-C'),
      });
    }
    const facts = await inspectMemcached(addressOf(kind, node), settingsOf());
    expect(facts).toMatchObject({ stats: { curr_items: '1' }, settings: { cas_enabled: 'no' } });
    expect(facts.settings).not.toHaveProperty('curr_items');
    expect(facts.roundTripMs).toBeGreaterThan(0);
  });

  test('reports a server at its connection limit as unavailable', async () => {
    const node = await startNode(kind, ['-c', '40', '-t', '1']);
    for (let answer = ''; !answer.startsWith('ERROR'); ) {
      const hog = connect(node).on('error', () => {});
      onTestFinished(() => hog.destroy());
      hog.write('mn\r\n');
      answer = String(await once(hog, 'data'));
    }
    expect(await failureOf(openStore(kind, node).get('k'))).toMatchObject({ code: 'UNAVAILABLE', sent: false });
  });
});

test('the two stores share entries and leases, under hashed keys too', async () => {
  const node = await startNode(meta);
  const [binary, text] = [openStore(memjs, node), openStore(meta, node)];
  for (const [key, holder, rival] of [
    ['plain', binary, text],
    ['with a space', text, binary],
  ]) {
    const lease = await put(holder, key, 'lease', 'absent');
    expect(await put(rival, key, 'rival', 'absent')).toBeUndefined();
    expect(await read(rival, key)).toBe('lease');
    await rival.delete(key, 'always');
    expect(await put(holder, key, 'stale', lease)).toBeUndefined();
  }
});

test('meta reads an item that another client has marked stale, as the binary protocol does', async () => {
  const node = await startNode(meta);
  await converse(node, 'ms k 1\r\nv\r\nmd k I');
  expect([await read(openStore(meta, node), 'k'), await read(openStore(memjs, node), 'k')]).toEqual(['v', 'v']);
});
