import { describe, expect, test } from 'vitest';
import { keysOn, newKey, newKeys } from '../integration/support/clients.ts';
import { Database } from '../integration/support/database.ts';
import { KINDS, shareFleets, urlOf } from '../integration/support/servers.ts';
import { current, PAIRS, release } from './versions.ts';

const servers = shareFleets(3);

const namesOf = (cache) => cache.stats().nodes.map(({ name }) => name);

describe.each(KINDS)('on $name', (kind) => {
  const firstOf = (count) => urlOf(kind, servers.nodes(kind).slice(0, count));

  describe.each(PAIRS)('the record that %s keeps, %s', (_first, _second, first, second) => {
    test.each([undefined, 'a secret'])('follows through a change, warm, with fleetSecret %s', async (fleetSecret) => {
      const shared = { prefix: newKey(), viewLease: 1500, fleetSecret };
      const optionsOf = (side) => (side === release ? { ...shared, coordinate: true } : shared);
      const keys = newKeys(100);
      const [database, changed] = [new Database(keys), keys.slice(0, 50)];
      const mover = await first.openCache(firstOf(2), optionsOf(first));
      await database.readThrough(mover);
      await mover.setNodes(firstOf(3));

      const follower = await second.openCache(firstOf(2), optionsOf(second));
      expect(follower.stats()).toMatchObject({ phase: 'switch', record: { generation: 1, epoch: 1 } });
      expect(await database.readThrough(follower)).toEqual([]);
      await follower.write(changed, () => database.change(changed, 'new'));
      expect(await database.readThrough(mover)).toHaveLength(changed.length);
      expect(await database.readThrough(follower)).toEqual([]);
    });
  });

  test('the history in the record of 0.2.0 keeps out what a node held before it regained a key', async () => {
    const options = { coordinate: newKey(), viewLease: 500, switchFor: 0 };
    const [moved] = await keysOn(firstOf(3), servers.nodes(kind)[2], 1);
    const [stayed] = await keysOn(firstOf(3), servers.nodes(kind)[0], 1);
    const old = await release.openCache(firstOf(2), options);
    async function changeTo(url) {
      await old.setNodes(url);
      await expect.poll(() => old.stats().phase).toBeUndefined();
    }
    await Promise.all([moved, stayed].map((key) => old.set(key, 'old')));
    await changeTo(firstOf(3));
    await old.delete(moved);
    await changeTo(firstOf(2));
    await old.close();

    const cache = await current.openCache(firstOf(2), options);
    expect(await (await current.openRouter(firstOf(2))).get(moved), 'the leftover').toBeDefined();
    expect([await cache.get(moved), await cache.get(stayed), namesOf(cache).length]).toEqual([undefined, 'old', 2]);
  });
});
