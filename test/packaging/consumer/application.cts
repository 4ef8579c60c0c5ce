import assert from 'node:assert/strict';
import { createCache, createRouter } from 'ringway';
import { startFleet } from 'ringway/testing';

async function main(): Promise<void> {
  const cache = await createCache('memory://');
  const answer: number | undefined = await cache.getOrLoad('answer', async () => 42);
  assert.deepEqual([answer, await cache.get('answer')], [42, 42]);
  await cache.close();

  for (const backend of ['memcached', 'redis'] as const) {
    const fleet = await startFleet({ backend, runtime: 'processes' });
    const router = await createRouter(fleet.url, { timeout: '5s' });
    await router.set('greeting', 'hello');
    assert.equal((await router.get('greeting'))?.toString(), 'hello');
    await router.close();
    await fleet.stop();
  }
  console.log('  A CommonJS module reads from every backend');
}

main();
