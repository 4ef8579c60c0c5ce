// A store of your own: first the conformance suite checks it, then a cache runs on it.
import assert from 'node:assert/strict';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { createCache, type StoreFactory } from 'ringway';
import { ManualClock, testStore } from 'ringway/testing';
import { SqliteStore } from './sqlite-store.ts';

describe('SqliteStore keeps the store contract', () => {
  // The store reads the time from its clock, so the tests of expiry need not wait.
  const clock = new ManualClock();
  testStore({
    test,
    createStore: () => new SqliteStore(':memory:', { name: 'test', timeoutMs: 1000, clock }),
    advance: (ms) => clock.advance(ms),
  });
});

test('two caches on the same SQLite files get the guards that they would get on memcached', async (t) => {
  const directory = await mkdtemp(join(tmpdir(), 'ringway-example-'));
  t.after(() => rm(directory, { recursive: true }));

  // The key in `stores` is the URL's scheme, and the factory is called once for each node that the URL lists.
  const sqlite: StoreFactory = ({ host }, settings) => new SqliteStore(join(directory, `${host}.db`), settings);
  await using one = await createCache('sqlite://north,south', { stores: { sqlite } });
  await using two = await createCache('sqlite://north,south', { stores: { sqlite } });

  const load = t.mock.fn(() => sleep(50, 'Teapot'));
  const answers = await Promise.all([one, two, one, two].map((cache) => cache.getOrLoad('product:1', load)));
  assert.deepEqual(answers, ['Teapot', 'Teapot', 'Teapot', 'Teapot']);
  assert.equal(load.mock.callCount(), 1);

  await one.set('product:2', 'Kettle', { tags: 'kitchen' });
  assert.equal(await two.get('product:2'), 'Kettle');
  await two.invalidateTags('kitchen');
  assert.equal(await one.get('product:2'), undefined);
});
