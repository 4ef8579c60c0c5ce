import fc from 'fast-check';
import { expect, test } from 'vitest';
import { PUT_IF_EQUAL } from '../../packages/redis/src/scripts.ts';
import { converse, failureOf, MINUTE, openStore, proxyTo, put, read, redis, startNode, until } from './rig.ts';
import { twemproxyTo } from './twemproxy.ts';

const KEYS = Array.from({ length: 20 }, (_, index) => `app:${index}`);

const putAll = (store, value, versions = []) =>
  Promise.all(KEYS.map((key, index) => put(store, key, value, versions[index])));

async function calls(node, command) {
  return Number(
    new RegExp(`cmdstat_${command}:calls=(\\d+)`).exec(await converse(node, 'info commandstats'))?.[1] ?? 0,
  );
}

/** Rewrites every key against its version, and says how many scripts that took. */
async function scriptsForRewrite(store, node) {
  const versions = await putAll(store, 'old');
  const before = await calls(node, 'eval');
  expect(await putAll(store, 'new', versions)).not.toContain(undefined);
  return (await calls(node, 'eval')) - before;
}

async function foldingStore(args = [], settings = {}) {
  const node = await startNode(redis, args);
  const store = openStore(redis, node, settings);
  if (settings.client) store.watchServer(() => undefined);
  await until(async () => (await scriptsForRewrite(store, node)) === 1);
  return { node, store, versions: await putAll(store, 'old') };
}

test('the conditional puts of a busy turn are one script, and each has its own outcome and lifetime', async () => {
  const { node, store, versions } = await foldingStore();
  await Promise.all([put(store, KEYS[1], 'changed'), store.delete(KEYS[2], 'always')]);
  const before = await calls(node, 'eval');
  const ttls = [MINUTE, MINUTE, MINUTE, Infinity];
  const written = await Promise.all(
    ttls.map((ttlMs, at) => store.put(KEYS[at], Buffer.from('new'), ttlMs, versions[at])),
  );
  expect((await calls(node, 'eval')) - before).toBe(1);
  expect(written.map(Boolean)).toEqual([true, false, false, true]);
  expect(await Promise.all(KEYS.slice(0, 4).map((key) => read(store, key)))).toEqual([
    'new',
    'changed',
    undefined,
    'new',
  ]);
  expect(await converse(node, `ttl ${KEYS[0]}\r\nttl ${KEYS[3]}`)).toMatch(/^:[1-6]\d\r\n:-1\r\n/);
  expect(await put(store, KEYS[0], 'next', written[0])).toBeDefined();
  await until(async () => (await converse(node, 'info clients')).includes('connected_clients:2\r'));
});

test('of two puts against one version in a script, only the first is stored', async () => {
  const { store, versions } = await foldingStore();
  const written = await Promise.all(['first', 'second'].map((value) => put(store, KEYS[0], value, versions[0])));
  expect([written.map(Boolean), await read(store, KEYS[0])]).toEqual([[true, false], 'first']);
});

test('a put is not folded across a delete of its key', async () => {
  const { store, versions } = await foldingStore();
  const [, , late] = await Promise.all([
    put(store, KEYS[0], 'new', versions[0]),
    store.delete(KEYS[1], 'always'),
    put(store, KEYS[1], 'new', versions[1]),
  ]);
  expect([late, await read(store, KEYS[1])]).toEqual([undefined, undefined]);
});

test('the timed puts of a busy turn are one script, also between reads, and each has its own lifetime', async () => {
  const { node, store } = await foldingStore([], { client: 'cache' });
  // A check of the server asks the time too, and is the only one to call PERSIST.
  const timedScripts = async () => (await calls(node, 'time')) - (await calls(node, 'persist'));
  await store.checkServer();
  const before = await timedScripts();
  const write = (key, at) => store.putInTime(key, Buffer.from(`new ${at}`), at === 0 ? Infinity : MINUTE);
  const results = await Promise.all(KEYS.flatMap((key, at) => [read(store, key), write(key, at)]));
  expect(results).toEqual(KEYS.flatMap(() => ['old', true]));
  expect((await timedScripts()) - before).toBe(1);
  expect(await Promise.all(KEYS.map((key) => read(store, key)))).toEqual(KEYS.map((_, at) => `new ${at}`));
  expect(await converse(node, `ttl ${KEYS[0]}\r\nttl ${KEYS[1]}`)).toMatch(/^:-1\r\n:[1-6]\d\r\n/);
});

test("sorting a turn's commands into runs keeps the order of each key's", async () => {
  const { store } = await foldingStore([], { client: 'cache' });
  const keys = KEYS.slice(0, 3);
  const step = fc.tuple(fc.constantFrom('get', 'delete', 'add', 'timed', 'swap'), fc.constantFrom(...keys));
  const property = fc.asyncProperty(fc.array(step, { minLength: 5, maxLength: 30 }), async (steps) => {
    const versions = await Promise.all(keys.map((key) => put(store, key, 'old')));
    const model = new Map(keys.map((key) => [key, 'old']));
    const results = [];
    const expected = steps.map(([call, key], at) => {
      const held = model.get(key);
      const condition = call === 'add' ? 'absent' : versions[keys.indexOf(key)];
      if (call === 'get') results.push(read(store, key));
      else if (call === 'delete') results.push(store.delete(key, 'always'));
      else if (call === 'timed') results.push(store.putInTime(key, Buffer.from(`${at}`), MINUTE));
      else results.push(put(store, key, `${at}`, condition).then(Boolean));
      if (call === 'get') return held;
      if (call === 'delete') return model.delete(key);
      const isStored = call === 'timed' || held === (call === 'add' ? undefined : 'old');
      if (isStored) model.set(key, `${at}`);
      return isStored;
    });
    expect(await Promise.all(results)).toEqual(expected);
  });
  await fc.assert(property, { seed: 3, numRuns: 200 });
});

test('a full server refuses each put of a script, and stores none', async () => {
  const { node, store, versions } = await foldingStore();
  await converse(node, 'config set maxmemory 1');
  const errors = await Promise.all(KEYS.map((key, index) => failureOf(put(store, key, 'new', versions[index]))));
  expect(errors.map(({ code }) => code)).toEqual(KEYS.map(() => 'REFUSED'));
  expect(await Promise.all(KEYS.map((key) => read(store, key)))).toEqual(KEYS.map(() => 'old'));
});

test('through twemproxy, every put reaches the server of its own key, and no request is lost to the question', async () => {
  const nodes = await Promise.all([startNode(redis), startNode(redis)]);
  const store = openStore(redis, await twemproxyTo(...nodes));
  const keys = Array.from({ length: 30 }, (_, index) => `${index * 7919}:spread:${index}`);
  let versions = await Promise.all(keys.map((key) => put(store, key, 'start')));
  for (const node of nodes) expect(await converse(node, 'dbsize')).not.toMatch(/^:0/);
  for (let round = 0; round < 50; round++) {
    versions = await Promise.all(keys.map((key, index) => put(store, key, `round ${round}`, versions[index])));
    expect(versions).not.toContain(undefined);
  }
});

test('nothing is folded through a relay that passes the question on, since it may be a proxy', async () => {
  const node = await startNode(redis);
  const proxy = await proxyTo(node);
  const store = openStore(redis, proxy);
  await scriptsForRewrite(store, node);
  await until(async () => (await calls(node, 'client\\|info')) === 1 && proxy.connections === 1);
  expect(await scriptsForRewrite(store, node)).toBe(KEYS.length);
});

test('a key that reads like the script is only a key', async () => {
  const { store } = await foldingStore();
  await Promise.all([put(store, PUT_IF_EQUAL, 'first'), put(store, PUT_IF_EQUAL, 'second')]);
  expect(await read(store, PUT_IF_EQUAL)).toBe('second');
});
