import { parseFleetUrl } from '@ringway/options';
import { createRedisGroup } from '@ringway/redis';
import { startFleet, testStore } from '@ringway/testing';
import { afterAll, beforeAll, describe, test } from 'vitest';
import { settingsOf } from './rig.ts';

function storeOn({ url }) {
  const group = createRedisGroup(parseFleetUrl(url).nodes, settingsOf(), { onMoves() {} });
  return { ...group.shardOf('any key').store, close: () => group.close() };
}

describe.concurrent.each([
  ['a cluster', { backend: 'redis+cluster' }],
  ['a primary under Sentinel', { backend: 'redis+sentinel', sentinels: 1 }],
  ['a cluster whose slots are on the move', { backend: 'redis+cluster', shards: 1, emptyShards: 1 }],
])('%s', (_, options) => {
  let fleet = null;
  beforeAll(async () => {
    fleet = await startFleet({ ...options, replicas: 0 });
    // Every request for a new key then gets an ASK.
    if (options.emptyShards) await fleet.beginMove(fleet.shards[0].slots, fleet.shards[1]);
  });
  afterAll(() => fleet.stop());

  testStore({ test, createStore: () => storeOn(fleet) });
});
