import { describe, expect, test } from 'vitest';
import {
  keysOn,
  newKey,
  newKeys,
  openCache,
  openRouter,
  ownRecord,
  record,
  untilNodeIs,
  WATCHFUL,
} from './support/clients.ts';
import { Database, heldLoader } from './support/database.ts';
import { secondsLeft } from './support/other-clients.ts';
import { shareProcesses } from './support/processes.ts';
import { KINDS, kill, memjs, meta, proxiesTo, redis, shareFleets, urlOf } from './support/servers.ts';

const fleets = shareFleets(4);
const inProcesses = shareProcesses();

const firstOf = (kind, count, parameters = {}) => urlOf(kind, fleets.nodes(kind).slice(0, count), parameters);

function weighted(kind) {
  const [first, second, third] = fleets.nodes(kind);
  return urlOf(kind, [{ address: `${first.address}:4` }, second, third]);
}

/** Each gives the URLs before and after. */
const CHANGES = {
  'adding a node': (kind) => [firstOf(kind, 3), firstOf(kind, 4)],
  'removing a node': (kind) => [firstOf(kind, 4), firstOf(kind, 3)],
  'reweighting a node': (kind) => [firstOf(kind, 3), weighted(kind)],
  'changing placement': (kind) => [
    firstOf(kind, 3, { placement: 'libmemcached' }),
    firstOf(kind, 3, { placement: 'ringway' }),
  ],
  'adding a node under replicas': (kind) => [firstOf(kind, 3, { replicas: 2 }), firstOf(kind, 4, { replicas: 2 })],
  'changing backend': (kind) => [firstOf(kind, 3), firstOf(kind === redis ? memjs : redis, 3)],
};

const FIXED = { coordinate: false };

/** The URL and options of a process that is held before, in each phase of, and after a change. */
function stepsOf(previous, next) {
  const during = ['announce', 'switch', 'drain', undefined].map((phase) => [next, { previous, phase }]);
  return [[previous, FIXED], ...during];
}

async function movedKeys(before, after, keys) {
  const [from, to] = [await openRouter(before), await openRouter(after)];
  return keys.filter((key) => from.locate(key)[0] !== to.locate(key)[0]);
}

async function copiesOnAnyNode(kind, keys) {
  const routers = await Promise.all(fleets.nodes(kind).map((node) => openRouter(urlOf(kind, [node]))));
  const found = await Promise.all(routers.map((router) => router.getMany(keys)));
  return found.reduce((sum, { size }) => sum + size, 0);
}

describe.each(KINDS)('$name', (kind) => {
  describe.each(Object.keys(CHANGES))('%s', (change) => {
    async function warm(count, options = FIXED) {
      const [before, after] = CHANGES[change](kind);
      const cache = await openCache(before, options);
      const keys = newKeys(count);
      const database = new Database(keys);
      await database.readThrough(cache);
      expect((await movedKeys(before, after, keys)).length).toBeGreaterThan(count / 10);
      return { before, after, cache, keys, database };
    }

    test('by setNodes reloads at most 1% of the keys, and leaves them on the new ring', async () => {
      const { after, cache, database } = await warm(1000, { ...ownRecord(), viewLease: 1500 });
      const phases = record(cache, 'phase');
      const changed = cache.setNodes(after);
      const reloaded = await database.readThrough(cache);
      await changed;
      expect(phases.map(({ phase }) => phase)).toEqual(['announce', 'switch']);
      reloaded.push(
        ...(await database.readThrough(cache)),
        ...(await database.readThrough(await openCache(after, FIXED))),
      );
      expect(reloaded.length).toBeLessThanOrEqual(10);
    });

    test("processes in adjacent phases never read each other's old values", async () => {
      const { before, after, keys, database } = await warm(100);
      const steps = stepsOf(before, after);
      let behind = await openCache(...steps[0]);
      for (const [index, step] of steps.slice(1).entries()) {
        const ahead = index % 2 ? await openCache(...step) : (await inProcesses(1, ...step))[0];
        for (const writer of [ahead, behind]) {
          for (const reader of [ahead, behind]) await database.readThrough(reader);
          const [value, written, set] = [newKey(), keys.slice(0, 50), keys.slice(50)];
          database.change(keys, value);
          const results = await Promise.all([writer.delete(written), ...set.map((key) => writer.set(key, value))]);
          expect(results).toEqual(Array(51).fill({ confirmed: true }));
          for (const reader of [ahead, behind]) await database.readThrough(reader);
        }
        behind = ahead;
      }
    });

    test('a rollback revives nothing', async () => {
      const { before, after, cache, keys, database } = await warm(100, ownRecord());
      await cache.setNodes(after, { switchFor: 0 });
      await expect.poll(() => cache.stats().phase).toBeUndefined();
      await cache.write(keys, () => database.change(keys, 'new'));
      expect(await copiesOnAnyNode(kind, keys), 'old values on their former nodes').toBeGreaterThan(0);
      await cache.setNodes(before);
      // What a former replica holds is read only when the owner is out.
      if (change.includes('replicas')) await kill(fleets.nodes(kind)[0]);
      await database.readThrough(cache);
    });
  });

  test('a fixed fleet that is redeployed from 3 nodes to 4 reloads about a quarter of the keys', async () => {
    const database = new Database(newKeys(2000));
    await database.readThrough(await openCache(firstOf(kind, 3), FIXED));
    expect((await database.readThrough(await openCache(firstOf(kind, 4), FIXED))).length / 2000).toBeCloseTo(0.25, 1);
  });

  test('setNodes in one of two processes leaves nothing stale under steady writes', async () => {
    const caches = await inProcesses(2, firstOf(kind, 3), { ...ownRecord(), viewLease: 1000 });
    const keys = newKeys(40);
    const database = new Database(keys);
    const phases = async () => Promise.all(caches.map(async (cache) => (await cache.stats()).phase));
    const changed = caches[0].setNodes(firstOf(kind, 4), { switchFor: 0 });
    const seen = new Set();
    for (let round = 0; seen.size < 2 || (await phases()).some(Boolean); round++) {
      const [writer, reader] = round % 2 ? caches : caches.toReversed();
      // These reads race with the write, and may fill or copy the old value.
      const racing = reader.getOrLoadMany(keys, database.loadMany);
      await writer.write(keys, () => database.change(keys, round));
      await Promise.all([racing, ...caches.map((cache) => database.readThrough(cache))]);
      for (const phase of await phases()) seen.add(phase);
    }
    await changed;
    seen.add((await phases())[1]);
    expect(seen).toEqual(new Set(['announce', 'switch', 'drain', undefined]));
  });

  async function growing(options = {}) {
    const [previous, next] = [firstOf(kind, 3), firstOf(kind, 4)];
    const [key] = await keysOn(next, fleets.nodes(kind)[3], 1);
    const open = (phase) => openCache(next, { previous, phase, ...options });
    return { key, announcing: await open('announce'), switching: await open('switch') };
  }

  test('a delete beats a load that a process in the next or last phase has under way', async () => {
    const { key, announcing, switching } = await growing();
    for (const [reader, writer] of [
      [announcing, switching],
      [switching, announcing],
    ]) {
      const loader = heldLoader();
      const read = reader.getOrLoad(key, loader.load);
      await loader.started();
      await writer.delete(key);
      loader.finish('old');
      await read;
      expect([await reader.get(key), await writer.get(key)]).toEqual([undefined, undefined]);
    }
  });

  test('a copied entry keeps its expiry and its tags', async () => {
    const { key, announcing, switching } = await growing({ jitter: 0 });
    const tag = newKey();
    await announcing.set(key, 'v', { ttl: '2h', tags: tag });
    expect(await switching.get(key)).toBe('v');
    expect(await secondsLeft(kind, fleets.nodes(kind)[3], key)).toBeCloseTo(7200, -2);
    await announcing.invalidateTags(tag);
    expect(await switching.get(key)).toBeUndefined();
  });

  test('a delete that the old owner missed also removes the copy that was made from it meanwhile', async () => {
    const [oldNode, newNode] = fleets.nodes(kind);
    const [proxy] = await proxiesTo([oldNode]);
    const switching = (old) =>
      openCache(urlOf(kind, [newNode]), { ...WATCHFUL, previous: urlOf(kind, [old]), phase: 'switch' });
    const [writer, reader, key] = [await switching(proxy), await switching(oldNode), newKey()];
    await (await openCache(urlOf(kind, [oldNode]), FIXED)).set(key, 'old');
    await proxy.cut();
    expect(await writer.delete(key)).toEqual({ confirmed: false });
    expect(await reader.get(key)).toBe('old');
    await proxy.heal();
    await untilNodeIs('up', writer, proxy);
    expect(await reader.get(key)).toBeUndefined();
  });
});

test('moving from memjs to meta by setNodes needs no phases and loses nothing', async () => {
  const cache = await openCache(firstOf(memjs, 3), FIXED);
  const [database, phases] = [new Database(newKeys(100)), record(cache, 'phase')];
  await database.readThrough(cache);
  await cache.setNodes(firstOf(meta, 3));
  expect([await database.readThrough(cache), phases]).toEqual([[], []]);
});
