import { AsyncLocalStorage } from 'node:async_hooks';
import { randomUUID } from 'node:crypto';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { createCache } from 'ringway';
import { describe, expect, onTestFinished, test } from 'vitest';
import { cluster, shareGroups } from './support/groups.ts';
import { memjs, meta, redis, shareFleets, startNode } from './support/servers.ts';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

const fleets = shareFleets(1);
const groups = shareGroups([cluster]);
const requests = new AsyncLocalStorage();

/** Runs `work` as a server runs a request, and expects the request's store to be freed afterwards. */
async function expectFreedAfter(work) {
  const store = new WeakRef({});
  await new Promise((resolve, reject) => requests.run(store.deref(), () => void work().then(resolve, reject)));
  await expect
    .poll(
      () => {
        collectGarbage();
        // A failed try keeps what it was given, so that must not be the store itself.
        return store.deref() === undefined;
      },
      { timeout: 4000, interval: 100 },
    )
    .toBe(true);
}

async function use(cache) {
  const key = randomUUID();
  const own = requests.getStore();
  expect(await cache.getOrLoad(key, () => requests.getStore() === own, { tags: [key] })).toBe(true);
  await cache.set(key, 'value');
  await cache.delete(key);
  expect(requests.getStore()).toBe(own);
}

describe.each([
  ['memjs', () => [fleets.url(memjs)]],
  ['meta', () => [fleets.url(meta)]],
  ['Redis with a local tier and a bus', () => [fleets.url(redis), { local: { ttl: '1m' }, bus: fleets.url(redis) }]],
  ['a coordinated fleet', () => [fleets.url(redis), { coordinate: true }]],
  ['a Redis Cluster', () => [groups(cluster).url]],
])('%s', (_, target) => {
  let cache = null;
  async function open() {
    const [url, options] = target();
    cache = await createCache(url, { timeout: '1m', ...options });
  }

  test('keeps nothing of the request that makes the first call', async () => {
    await open();
    onTestFinished(() => cache.close());
    await expectFreedAfter(() => use(cache));
  });

  test('keeps nothing of the request that creates the cache', async () => {
    onTestFinished(() => cache.close());
    await expectFreedAfter(() => open().then(() => use(cache)));
  });
});

test('the probes of a dead node keep nothing of the request that found it dead', async () => {
  const node = await startNode('redis');
  const cache = await createCache(node.url);
  onTestFinished(() => cache.close());
  cache.on('error', () => {});
  await node.kill();
  await expectFreedAfter(() => cache.delete('k'));
});
