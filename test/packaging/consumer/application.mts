import assert from 'node:assert/strict';
import { createCache } from 'ringway';
import { startFleet } from 'ringway/testing';

async function readTwice(url: string): Promise<void> {
  const cache = await createCache(url, { ttl: '10m', timeout: '5s' });
  const first: { id: number } | undefined = await cache.getOrLoad('product:1', async () => ({ id: 1 }));
  const second = await cache.getOrLoad('product:1', async () => ({ id: 2 }));
  await cache.close();
  assert.deepEqual([first, second], [{ id: 1 }, { id: 1 }]);
}

await readTwice('memory://');
// Each adapter is a chunk of its own, which only a real URL loads.
for (const backend of ['memcached', 'redis'] as const) {
  const fleet = await startFleet({ backend, runtime: 'processes' });
  await readTwice(fleet.url);
  await fleet.stop();
}
// @ts-expect-error The declarations are real types, not `any`.
await assert.rejects(createCache(42));
console.log('  An ES module reads through every backend');
