import { createCache, createMemoryStore, createRouter } from 'ringway';
import { expect, onTestFinished, test } from 'vitest';
import { converse, meta, redis, startNode } from '../../../test/stores/rig.ts';
import { json, keysOf, ringway } from './rig.ts';

const env = { CACHE_URL: 'memcached://fleet?ttl=10m&stale_for=1m' };

test.each([
  'a:11211, b:11211, c:11211:2,',
  'redis://:secret@a,b,c,d/2?replicas=2',
  'memcached://a,b,c?placement=libmemcached&replicas=3',
  'memcached://a,b,c?placement=memjs',
  'memory://?nodes=5&hashTag=y:',
])('it agrees with the router on %s', async (url) => {
  const router = await createRouter(url);
  onTestFinished(() => router.close());
  const keys = keysOf(100);
  const located = await json(['locate', url, ...keys]);
  expect(located.keys.map(({ owner, replicas }) => [owner, ...replicas])).toEqual(
    keys.map((key) => router.locate(key)),
  );
});

test('--namespace finds the node and the key that a cache writes', async () => {
  const written = [];
  const memcached = (address, settings) => {
    const store = createMemoryStore(address, settings);
    const put = store.put.bind(store);
    store.put = (key, ...rest) => {
      written.push({ storedKey: key, owner: settings.name });
      return put(key, ...rest);
    };
    return store;
  };
  const url = 'memcached://a,b,c,d,e';
  const cache = await createCache(url, { stores: { memcached } });
  onTestFinished(async () => void (await cache.close()));
  for (const key of keysOf(10)) {
    await cache.namespace('shop/eu').namespace('users').set(key, 1);
    const { keys } = await json(['locate', url, key, '-n', 'shop/eu', '--namespace', 'users']);
    expect(keys).toMatchObject([written.at(-1)]);
  }
});

test('it names the gutter node that a write also reaches', async () => {
  const { stdout } = await ringway(['locate', 'memcached://a?gutter=spare', 'k']);
  expect(stdout).toBe('Key  Owner    Also invalidated on\nk    a:11211  spare:11211\n');
});

test.each([
  [['user:42'], ['user:42']],
  [
    ['user:42', 'user:43'],
    ['user:42', 'user:43'],
  ],
  [
    ['https://example.com/a', '/b', 'user:jo@example.com'],
    ['https://example.com/a', '/b', 'user:jo@example.com'],
  ],
  [
    ['--keys', 'a:11211', 'redis://b'],
    ['a:11211', 'redis://b'],
  ],
  [
    ['--', '-1', '--json'],
    ['-1', '--json'],
  ],
])('with CACHE_URL, %j are keys', async (args, keys) => {
  expect((await json(['locate', ...args], { env })).keys).toMatchObject(
    keys.map((key) => ({ key, owner: 'fleet:11211' })),
  );
});

test('a URL among the arguments wins over CACHE_URL', async () => {
  expect((await json(['locate', 'REDIS://a', 'user:42'], { env })).keys).toMatchObject([{ owner: 'a:6379' }]);
});

test.each([
  [['user:42', 'user:43'], {}, /Give a URL with its scheme/],
  [['user:42'], { CACHE_URL: ' ' }, /set CACHE_URL/],
  [['a:11211', 'k'], env, /could be nodes or a key/],
  [['127.0.0.1:5000', 'k'], env, /could be nodes or a key/],
  [['reddis://a', 'k'], env, /unknown scheme/],
  [['memcached://a'], env, /one or more keys/],
  [['memcached://a,', 'b', 'k'], env, /in quotes/],
  [['memcached://a:11211', 'b:11211', 'k'], env, /one pair of quotes/],
  [['memcached://a?discover=dns', 'k'], env, /does not list the nodes/],
  [['memcached://a', ''], env, /must not be empty/],
])('%j is refused, with the cause', async (args, env, message) => {
  expect(await json(['locate', ...args], { env })).toMatchObject({
    code: 2,
    error: { message: expect.stringMatching(message) },
  });
});

test.each([meta, redis])('it gives the key that $backend holds, when that has a space or is too long', async (kind) => {
  const node = await startNode(kind);
  await using router = await createRouter(node.url, { timeout: '10s' });
  for (const key of ['two words', 'k'.repeat(251)]) {
    await router.set(key, 'found');
    const [{ storedKey }] = (await json(['locate', node.url, key])).keys;
    expect(await converse(node, kind === redis ? `get "${storedKey}"` : `get ${storedKey}`)).toContain('found');
  }
});
