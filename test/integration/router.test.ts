import { randomBytes } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { keysOn, newKey, newKeys, openRouter, ownRecord, record, untilNodeIs, WATCHFUL } from './support/clients.ts';
import { pymemcache, readDirectly, secondsLeft, withRedis } from './support/other-clients.ts';
import { KINDS, kill, memjs, meta, proxiesTo, redis, shareFleets, urlOf } from './support/servers.ts';

const fleets = shareFleets(3);

const asBuffers = (keys, value) => new Map(keys.map((key) => [key, Buffer.from(value(key))]));

describe.each(KINDS)('$name', (kind) => {
  const ownerOf = (router, key) => fleets.nodes(kind).find(({ address }) => address === router.locate(key)[0]);

  test('gets what it set, bytes and empty values included, and deletes it', async () => {
    const router = await openRouter(fleets.url(kind));
    const [[text, binary, empty, missing], bytes] = [newKeys(4), randomBytes(100_000)];
    await Promise.all([router.set(text, 'héllo'), router.set(binary, new Uint8Array(bytes)), router.set(empty, '')]);
    expect([...(await router.getMany([empty, missing, binary, text]))]).toEqual([
      [empty, Buffer.alloc(0)],
      [binary, expect.toSatisfy((value) => bytes.equals(value))],
      [text, Buffer.from('héllo')],
    ]);
    expect([await router.delete(text), await router.delete(text), await router.get(text)]).toEqual([
      true,
      false,
      undefined,
    ]);
  });

  test('text of any kind and length is stored as its UTF-8, whether or not bytes leave with it', async () => {
    const router = await openRouter(fleets.url(kind));
    const units = ['a', 'é', '€', '😀', '\r\n', '\ud83d', '\ude00'];
    const texts = units.flatMap((unit) => [0, 1, 48, 49, 16_384].map((count) => unit.repeat(count)));
    for (const values of [texts, texts.flatMap((text) => [Buffer.of(0xff), text])]) {
      const keys = newKeys(values.length);
      await Promise.all(keys.map((key, index) => router.set(key, values[index])));
      const expected = values.map((value) => Buffer.from(value).toString('hex'));
      const found = await router.getMany(keys);
      expect(keys.map((key) => found.get(key).toString('hex'))).toEqual(expected);
    }
  });

  test.each([1, 2])(
    'with %i replicas, another client finds each value on the nodes that locate names',
    async (replicas) => {
      const router = await openRouter(fleets.url(kind), { replicas });
      const keys = [...newKeys(100), `商品:${newKey()}`];
      await Promise.all(keys.map((key) => router.set(key, `välue ${key}`)));
      expect(new Set(keys.map((key) => router.locate(key).length))).toEqual(new Set([replicas]));
      for (const node of fleets.nodes(kind)) {
        const expected = keys.map((key) => (router.locate(key).includes(node.address) ? `välue ${key}` : null));
        expect(expected.some(Boolean)).toBe(true);
        expect(await readDirectly(kind, node, keys)).toEqual(expected);
      }
    },
  );

  test('one of many adds wins', async () => {
    const routers = [await openRouter(fleets.url(kind)), await openRouter(fleets.url(kind))];
    const key = newKey();
    const added = await Promise.all(Array.from({ length: 20 }, (_, index) => routers[index % 2].add(key, `${index}`)));
    expect(added.filter(Boolean)).toHaveLength(1);
    expect(await readDirectly(kind, ownerOf(routers[0], key), [key])).toEqual([`${added.indexOf(true)}`]);
  });

  test('a value has no expiry unless it is given one, and touch changes it', async () => {
    const router = await openRouter(fleets.url(kind));
    const [key, added, missing] = newKeys(3);
    const left = (name) => secondsLeft(kind, ownerOf(router, name), name);
    await Promise.all([router.set(key, 'v'), router.add(added, 'v', { ttl: '2h' })]);
    expect([await left(key), await left(added)]).toEqual([-1, expect.closeTo(7200, -2)]);
    expect([await router.touch(key, '1h'), await router.touch(missing, '1h')]).toEqual([true, false]);
    expect([await left(key), await left(missing)]).toEqual([expect.closeTo(3600, -2), undefined]);
    await router.touch(key, {});
    expect(await left(key)).toBe(-1);
  });

  test('a counter loses no step, passes 2^31, stops at 0 and keeps its first expiry', async () => {
    const routers = [await openRouter(fleets.url(kind)), await openRouter(fleets.url(kind))];
    const [[router], key] = [routers, newKey()];
    const steps = Array.from({ length: 200 }, (_, index) => index + 1);
    const counts = await Promise.all(steps.map((step) => routers[step % 2].increment(key, 1, { ttl: '1h' })));
    expect(counts.sort((a, b) => a - b)).toEqual(steps);
    expect(await router.increment(key, 2 ** 32, { ttl: '5h' })).toBe(2 ** 32 + 200);
    expect(await readDirectly(kind, ownerOf(router, key), [key])).toEqual([`${2 ** 32 + 200}`]);
    expect([await router.increment(key, -(2 ** 33)), await router.increment(key)]).toEqual([0, 1]);
    expect(await secondsLeft(kind, ownerOf(router, key), key)).toBeCloseTo(3600, -2);
  });

  test('routers that all make one counter at the same moment lose no step', async () => {
    const routers = await Promise.all([1, 2, 3, 4].map(() => openRouter(fleets.url(kind))));
    for (let round = 0; round < 10; round++) {
      const keys = newKeys(1000);
      const counts = await Promise.all(keys.map((key) => Promise.all(routers.map((router) => router.increment(key)))));
      expect(new Set(counts.map((steps) => steps.sort().join()))).toEqual(new Set(['1,2,3,4']));
    }
  });

  test('compareAndSet stores only while the key is at its version', async () => {
    const [router, rival] = [await openRouter(fleets.url(kind)), await openRouter(fleets.url(kind))];
    const key = newKey();
    expect(await router.getWithVersion(key)).toBeUndefined();
    await router.set(key, 'first');
    const first = await router.getWithVersion(key);
    await rival.set(key, 'second');
    expect(await router.compareAndSet(key, 'lost', first.version)).toBe(false);
    const second = await router.getWithVersion(key);
    expect([first.value, second.value].map(String)).toEqual(['first', 'second']);
    expect(await router.compareAndSet(key, 'third', second.version)).toBe(true);
    expect(await readDirectly(kind, ownerOf(router, key), [key])).toEqual(['third']);
    const third = await router.getWithVersion(key);
    await rival.delete(key);
    expect([await router.compareAndSet(key, 'revived', third.version), await router.get(key)]).toEqual([
      false,
      undefined,
    ]);
  });

  test('counts and reports its requests, and takes no call once closed', async () => {
    const router = await openRouter(fleets.url(kind));
    const [key, requests] = [newKey(), record(router, 'request')];
    const [node] = router.locate(key);
    await router.set(key, 'v');
    await router.get(key);
    expect(requests).toMatchObject(['put', 'get'].map((operation) => ({ operation, node, key, error: undefined })));
    expect(router.stats().nodes.filter(({ requests }) => requests > 0)).toMatchObject([{ name: node, requests: 2 }]);
    await router.close();
    await expect(router.get(key)).rejects.toMatchObject({ code: 'CLOSED' });
  });

  test("a dead node's keys fail unsent and are never a miss, while the others work", async () => {
    const router = await openRouter(fleets.url(kind), WATCHFUL);
    const [dead, alive] = fleets.nodes(kind);
    const [[lost], [kept]] = [await keysOn(fleets.url(kind), dead, 1), await keysOn(fleets.url(kind), alive, 1)];
    const restart = await kill(dead);
    await router.set(kept, 'v');
    const failure = { code: 'UNREACHABLE', sent: false, node: dead.address };
    for (const call of ['get', 'delete', 'increment', 'getWithVersion']) {
      await expect(router[call](lost), call).rejects.toMatchObject(failure);
    }
    await expect(router.set(lost, 'v')).rejects.toMatchObject(failure);
    await expect(router.getMany([kept, lost])).rejects.toMatchObject(failure);
    await restart();
    await untilNodeIs('up', router, dead);
    expect(await router.getMany([kept, lost])).toEqual(asBuffers([kept], () => 'v'));
  });

  test('an increment whose reply is lost says that it was sent, and is not repeated', async () => {
    const [proxy] = await proxiesTo(fleets.nodes(kind).slice(0, 1));
    const router = await openRouter(urlOf(kind, [proxy]), WATCHFUL);
    const key = newKey();
    await router.increment(key);
    proxy.holdReplies();
    await expect(router.increment(key)).rejects.toMatchObject({ code: 'TIMEOUT', sent: true });
    proxy.release();
    await untilNodeIs('up', router, proxy);
    expect(await router.increment(key)).toBe(3);
  });

  test('reads fail over to a replica, and counters do not', async () => {
    const router = await openRouter(fleets.url(kind), { ...WATCHFUL, replicas: 2 });
    const [dead] = fleets.nodes(kind);
    const [counter, ...keys] = await keysOn(fleets.url(kind), dead, 20);
    await Promise.all(keys.map((key) => router.set(key, key)));
    await kill(dead);
    expect(await router.getMany(keys)).toEqual(asBuffers(keys, String));
    await expect(router.increment(counter)).rejects.toMatchObject({ node: dead.address, sent: false });
  });

  test('values and counters stay readable while setNodes grows the fleet', async () => {
    const router = await openRouter(urlOf(kind, fleets.nodes(kind).slice(0, 2)), ownRecord());
    const keys = newKeys(100);
    await Promise.all(keys.map((key) => router.set(key, '1')));
    await router.setNodes(fleets.url(kind));
    expect(keys.map((key) => router.locate(key)[0])).toContain(fleets.nodes(kind)[2].address);
    await Promise.all(keys.map((key) => router.increment(key)));
    expect(await router.getMany(keys)).toEqual(asBuffers(keys, () => '2'));
    await Promise.all(keys.map((key) => router.delete(key)));
    expect(await router.getMany(keys)).toEqual(new Map());
  });
});

test('a router reads and counts on from what ioredis wrote', async () => {
  const [node] = fleets.nodes(redis);
  const [text, counter] = newKeys(2);
  await withRedis(node, (client) => Promise.all([client.set(text, 'héllo'), client.incrby(counter, 41)]));
  const router = await openRouter(node.url);
  expect([`${await router.get(text)}`, await router.increment(counter)]).toEqual(['héllo', 42]);
});

test.each([memjs, meta])("$name shares a fleet with pymemcache's HashClient, in both directions", async (kind) => {
  const router = await openRouter(fleets.url(kind), { placement: 'pymemcache' });
  const [theirs, ours] = [newKeys(300), newKeys(300)];
  await Promise.all(ours.map((key) => router.set(key, `node ${key}`)));
  const script = `
client = HashClient([tuple(server) for server in given['servers']], default_noreply=False)
for key in given['theirs']: client.set(key, 'python ' + key)
result = [client.get(key) for key in given['ours']]`;
  const servers = fleets.nodes(kind).map(({ host, port }) => [host, port]);
  expect(await pymemcache(script, { servers, theirs, ours })).toEqual(ours.map((key) => `node ${key}`));
  expect(await router.getMany(theirs)).toEqual(asBuffers(theirs, (key) => `python ${key}`));
  const placedOtherwise = await openRouter(fleets.url(kind));
  expect((await placedOtherwise.getMany(theirs)).size).toBeLessThan(200);
});
