import { RECORD_PREFIX } from '@ringway/contract';
import { describe, expect, test } from 'vitest';
import { converse, KINDS, MINUTE, memjs, openStore, startNode } from './rig.ts';

const VALUE = Buffer.from('v');

describe.each(KINDS)("for a router's change of fleet, $name", (kind) => {
  test('tells how long a key has left', async () => {
    const store = openStore(kind, await startNode(kind));
    await Promise.all([
      store.put('é k', VALUE, 10 * MINUTE, 'always'),
      store.put('lasting', VALUE, Infinity, 'always'),
    ]);
    expect((await store.ttlOf('é k')) / MINUTE).toBeCloseTo(10, 0);
    expect([await store.ttlOf('lasting'), await store.ttlOf('missing')]).toEqual([Infinity, 0]);
  });

  test("is empty with only the fleet's record, and again once it is flushed", async () => {
    const node = await startNode(kind);
    const store = openStore(kind, node);
    await store.put(`${RECORD_PREFIX}x`, VALUE, Infinity, 'always');
    await expect.poll(() => store.isEmpty()).toBe(true);
    await Promise.all(Array.from({ length: 2000 }, (_, key) => store.put(`${key}`, VALUE, Infinity, 'always')));
    expect(await store.isEmpty()).toBe(false);
    await converse(node, kind.backend === 'redis' ? 'flushdb' : 'flush_all');
    await expect.poll(() => store.isEmpty()).toBe(true);
  });
});

test('a memcached that speaks only binary tells neither, and goes on serving', async () => {
  const store = openStore(memjs, await startNode(memjs, ['-B', 'binary']));
  expect([await store.ttlOf('k'), await store.isEmpty(), await store.get('k')]).toEqual([undefined, false, undefined]);
});
