import { describe, expect, test } from 'vitest';
import { converse } from '../stores/rig.ts';
import { keysOn, newKeys, openRouter, ownRecord, untilNodeIs, WATCHFUL } from './support/clients.ts';
import { secondsLeft } from './support/other-clients.ts';
import { shareProcesses } from './support/processes.ts';
import { KINDS, kill, proxiesTo, redis, shareFleets, urlOf } from './support/servers.ts';

const fleets = shareFleets(3);
const inProcesses = shareProcesses();

describe.each(KINDS)('$name', (kind) => {
  const firstOf = (count) => urlOf(kind, fleets.nodes(kind).slice(0, count));

  test('counters count on and locks stay held while the fleet grows under three processes', async () => {
    const options = { ...ownRecord(), isRouter: true, viewLease: 1500, switchFor: '4s' };
    const routers = await inProcesses(3, firstOf(2), options);
    const added = fleets.nodes(kind)[2];
    const [counters, locks] = [await keysOn(firstOf(3), added, 5), await keysOn(firstOf(3), added, 5)];
    const counts = counters.map(() => []);
    let grants = 0;
    async function use(router, ttl) {
      const counted = await Promise.all(counters.map((key) => router.increment(key, 1, { ttl })));
      for (const [index, count] of counted.entries()) counts[index].push(count);
      const granted = await Promise.all(locks.map((key) => router.add(key, 'mine', { ttl })));
      grants += granted.filter(Boolean).length;
    }
    await use(routers[0], '2h');

    const changed = routers[0].setNodes(firstOf(3));
    const keepUsing = async (router) => {
      for (let stats = await router.stats(); stats.phase || stats.nodes.length < 3; stats = await router.stats())
        await use(router, '1m');
      await use(router, '1m');
    };
    await Promise.all([changed, ...routers.map(keepUsing)]);

    expect(grants).toBe(locks.length);
    for (const each of counts) expect(each.toSorted((one, other) => one - other)).toEqual(each.map((_, at) => at + 1));
    for (const key of [counters[0], locks[0]]) expect(await secondsLeft(kind, added, key)).toBeCloseTo(7180, -2);
  });

  test('a change back is refused until the nodes that regain keys are empty, so that no deleted key returns', async () => {
    const options = { ...ownRecord(), isRouter: true, viewLease: 600, switchFor: 0 };
    const [first, second] = await inProcesses(2, firstOf(2), options);
    const keys = await keysOn(firstOf(3), fleets.nodes(kind)[2], 20);
    await Promise.all(keys.map((key) => first.set(key, 'old')));
    await first.setNodes(firstOf(3));
    await expect.poll(async () => (await first.stats()).phase).toBeUndefined();
    await Promise.all(keys.map((key) => second.delete(key)));

    await expect(second.setNodes(firstOf(2))).rejects.toThrow(/would regain keys.*empty those nodes/);
    for (const node of fleets.nodes(kind).slice(0, 2)) await converse(node, kind === redis ? 'flushdb' : 'flush_all');
    // memcached turns a listing of its keys down while its crawler is busy.
    await expect.poll(() => second.setNodes(firstOf(2)), { timeout: 20_000 }).toBeUndefined();
    expect(await first.getMany(keys)).toEqual(new Map());
  });

  test('a replica that missed deletes does not serve the keys to another process once their owner is dead', async () => {
    const [owner, replica] = fleets.nodes(kind);
    const [proxy] = await proxiesTo([replica]);
    const urlBy = ({ address }) => urlOf(kind, [{ address: `x=${owner.address}` }, { address: `y=${address}` }]);
    const writer = await openRouter(urlBy(proxy), { ...WATCHFUL, replicas: 2 });
    const [reader] = await inProcesses(1, urlBy(replica), { isRouter: true, replicas: 2 });
    const [kept, ...deleted] = newKeys(100).filter((key) => writer.locate(key)[0] === 'x');
    await Promise.all([kept, ...deleted].map((key) => writer.set(key, 'old')));

    await proxy.cut();
    await Promise.all(deleted.map((key) => writer.delete(key)));
    await proxy.heal();
    await untilNodeIs('up', writer, { address: 'y' });
    await kill(owner);
    expect([...(await reader.getMany([kept, ...deleted])).keys()]).toEqual([kept]);
  });
});
