// What most applications do with a cache, on the fleet and the bus whose URLs are on the command line.
import assert from 'node:assert/strict';
import { AsyncLocalStorage } from 'node:async_hooks';
import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { createCache, createRouter } from 'ringway';

const [url, bus, ca] = process.argv.slice(2);
const connection = { timeout: '10s', tls: ca ? { ca: Buffer.from(ca, 'base64').toString() } : undefined };
const options = { ...connection, prefix: randomUUID(), bus };
const confirmed = { confirmed: true };
const problems = [];

// One is imported and one required, so they share nothing but the servers.
const cache = await createCache(url, options);
const other = await createRequire(import.meta.url)('ringway').createCache(url, options);
for (const each of [cache, other]) each.on('error', (error) => problems.push(error));

function counted(load) {
  const loader = (...args) => {
    loader.calls++;
    return load(...args);
  };
  return Object.assign(loader, { calls: 0 });
}

const steps = {
  async 'one load serves every caller'() {
    const load = counted(() => sleep(20, { id: 1 }));
    const reads = Array.from({ length: 50 }, (_, index) => (index % 2 ? cache : other).getOrLoad('once', load));
    assert.deepEqual(await Promise.all(reads), Array(50).fill({ id: 1 }));
    assert.equal(load.calls, 1);
  },

  async 'a write beats a load'() {
    const read = cache.getOrLoad('raced', async () => {
      await other.write('raced', () => {});
      return 'old';
    });
    assert.equal(await read, 'old');
    assert.equal(await other.getOrLoad('raced', () => 'new'), 'new');
  },

  async 'a tag invalidates its values'() {
    await cache.getOrLoad('tagged', () => 1, { tags: 'shop' });
    assert.equal(await other.get('tagged'), 1);
    assert.deepEqual(await other.invalidateTags('shop'), confirmed);
    assert.equal(await cache.get('tagged'), undefined);
  },

  async 'each page goes with the row that it read, and with no other'() {
    const prices = [10, 20];
    const render = counted(async (id) => {
      await sleep(1);
      return `$${await cache.getOrLoad(`row:${id}`, () => prices[id])}`;
    });
    const pages = () => Promise.all([0, 1].map((id) => cache.getOrLoad(`page:${id}`, () => render(id))));
    assert.deepEqual(await pages(), ['$10', '$20']);
    await other.write('row:0', () => prices[0]++);
    assert.deepEqual([await pages(), render.calls], [['$11', '$20'], 3]);
  },

  async "a loader runs in its caller's async context"() {
    const request = new AsyncLocalStorage();
    const read = (id) => request.run(id, () => cache.getOrLoad(`context:${id}`, () => request.getStore()));
    assert.deepEqual(await Promise.all([read('a'), read('b')]), ['a', 'b']);
  },

  async 'a transaction invalidates at its end'() {
    await cache.set('held', 1);
    await cache.transaction(async () => {
      await sleep(1);
      await cache.delete('held');
      assert.equal(await other.get('held'), 1);
    });
    assert.equal(await other.get('held'), undefined);
  },

  async 'rival updates both count'() {
    await Promise.all([cache, other].map((each) => each.update('count', (count = 0) => count + 1)));
    assert.equal(await cache.get('count'), 2);
  },

  async 'values come back whole, or are refused'() {
    class Money {
      #cents = 5;
      get cents() {
        return this.#cents;
      }
    }
    const value = {
      types: new Map([[1n, new Set([new Date(5), /x/g, Float32Array.of(1), -0, '\ud83d'])]]),
      rows: Object.assign([1], { total: 9 }),
      compressed: 'é'.repeat(100_000),
      chunked: randomBytes(3_000_000),
    };
    assert.deepEqual(await cache.set('value', value, { chunkBytes: 500_000 }), confirmed);
    assert.deepEqual(await other.get('value'), value);
    const error = await cache.getOrLoad('error', () => Object.assign(new RangeError('far'), { code: 7 }));
    assert.deepEqual([error.name, error.message, error.code], ['RangeError', 'far', 7]);
    for (const lossy of [new Money(), new Response('x'), new WeakMap(), new Blob(['x'])]) {
      await assert.rejects(cache.set('lossy', { lossy }), { code: 'INVALID_VALUE' });
    }
    const classes = { Money: { class: Money, encode: () => null, decode: () => new Money() } };
    assert.equal((await cache.getOrLoad('money', () => new Money(), { classes })).cents, 5);
  },

  async 'the bus drops a local copy'() {
    const near = await createCache(url, { ...options, local: { ttl: '1h' } });
    await other.set('near', 1);
    while (near.stats().local.hits === 0) assert.equal(await near.get('near'), 1);
    await other.set('near', 2);
    while ((await near.get('near')) !== 2) await sleep(5);
    await near.close();
  },

  async 'a router stores plain text'() {
    const router = await createRouter(url, connection);
    await router.set(options.prefix, 'text', { ttl: '1m' });
    assert.deepEqual(await router.get(options.prefix), Buffer.from('text'));
    await router.close();
  },

  async 'a server that is silent, or gone, costs a load and no error'() {
    const sockets = [];
    const silent = createServer((socket) => sockets.push(socket.on('error', () => {}))).listen(0, '127.0.0.1');
    await once(silent, 'listening');
    const lonely = await createCache(
      `${/^redis/.test(url) ? 'redis' : 'memcached'}://127.0.0.1:${silent.address().port}`,
    );
    lonely.on('error', () => {});
    assert.equal(await lonely.getOrLoad('k', () => 1), 1);
    for (const socket of sockets) socket.destroy();
    silent.close();
    assert.equal(await lonely.getOrLoad('k', () => 2), 2);
    await lonely.close();
  },
};

for (const [name, step] of Object.entries(steps)) {
  await step().catch((cause) => {
    console.error(`Failed: ${name}`);
    throw cause;
  });
}
assert.deepEqual(problems, []);
await Promise.all([cache.close(), other.close()]);
await assert.rejects(cache.get('once'), { code: 'CLOSED' });
console.log('done');
