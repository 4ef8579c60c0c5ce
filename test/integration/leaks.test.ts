import { inspect, promisify } from 'node:util';
import Keyv from 'keyv';
import { createCache, createRouter } from 'ringway';
import { KeyvRingway } from 'ringway/keyv';
import { LocalCache } from 'ringway/local';
import { SessionStore } from 'ringway/session';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { newKey, openCache, openRouter, PATIENT, record, setExpired, WATCHFUL } from './support/clients.ts';
import { KINDS, proxiesTo, shareFleets, urlOf } from './support/servers.ts';

/** It is part of every key, tag, value and misplaced argument here. */
const SECRET = 's3cr3t-t0ken';
const servers = shareFleets(1);

const secretKey = () => `reset:${SECRET}:${newKey()}`;
const throwSecret = () => {
  throw new Error(`no row for ${SECRET}`);
};
const refusingSchema = { '~standard': { validate: () => ({ issues: [{ message: SECRET, path: [SECRET] }] }) } };

/** All that a logger would print of an error, but for its `cause`, which is what the application itself threw. */
const printed = (error) =>
  typeof error === 'string' ? error : inspect({ ...error, stack: error.stack }, { depth: 9 });

/** Runs `fail`, and gives what it threw, what it warned of, and what it reported. It must have failed somehow. */
async function saidBy(fail, errors = []) {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation((warning) => void errors.push(warning));
  onTestFinished(() => warn.mockRestore());
  await (async () => fail())().catch((error) => errors.push(error));
  await expect.poll(() => errors.length).toBeGreaterThan(0);
  return errors.map(printed).join('\n');
}

const FAILURES = {
  'a value with a function': (cache, key) => cache.set(key, { [SECRET]: new Map([[SECRET, () => SECRET]]) }),
  'a toJSON that throws': (cache, key) => cache.set(key, { toJSON: throwSecret }, { codec: 'json' }),
  'a value that is too large': (cache, key) =>
    cache.getOrLoad(key, () => SECRET.repeat(1e6), { compressAbove: Infinity }),
  'a value that fails its schema': (cache, key) => cache.getOrLoad(key, () => SECRET, { schema: refusingSchema }),
  'a schema that throws': (cache, key) =>
    cache.getOrLoad(key, () => 1, { schema: { '~standard': { validate: throwSecret } } }),
  'an entry that cannot be decoded': async (cache, key) => {
    const codec = { encode: String, decode: (bytes) => JSON.parse(bytes) };
    await cache.set(key, SECRET, { codec });
    await cache.get(key, { codec });
  },
  "another client's value": async (cache, key, url) => {
    await (await openRouter(url)).set(key, SECRET);
    await cache.get(key);
  },
  'a failed load behind a stale value': async (cache, key) => {
    await setExpired(cache, key, SECRET, { staleIfError: '1h' });
    await cache.getOrLoad(key, throwSecret, { staleIfError: '1h' });
  },
  'a failed refresh': async (cache, key) => {
    await setExpired(cache, key, SECRET, { staleFor: '1h' });
    await cache.getOrLoad(key, throwSecret, { staleFor: '1h' });
  },
  'a load that is overdue': (cache, key) => cache.getOrLoad(key, () => new Promise(() => {}), { loadTimeout: 50 }),
  'a read that cannot be tracked': (cache, key) =>
    cache.getOrLoad(key, () => cache.update(secretKey(), () => SECRET), { trackReads: true }),
  'a key that was not asked for': (cache, key) => cache.getOrLoadMany([key], () => new Map([[SECRET, SECRET]])),
  'a row that was not asked for': (cache, key) => cache.memoizeMany('rows', () => [SECRET], { keyOf: String })(key),
  'arguments that make no key': (cache) => cache.memoize('any', (_) => 1)({ [SECRET]: new Set([SECRET]) }),
  'a key that is too long': (cache) => cache.get(SECRET.repeat(1000)),
  'too many tags': (cache, key) => cache.set(key, 1, { tags: Array.from({ length: 2000 }, secretKey) }),
  'a value in place of the loader': (cache, key) => cache.getOrLoad(key, SECRET),
  'a value in place of the options': (cache, key) => cache.set(key, 1, SECRET),
  'a listener that throws': async (cache, key) => {
    cache.on('load', throwSecret);
    await cache.getOrLoad(key, () => SECRET);
  },
  "a Keyv's refused set": async (cache, key) => {
    const keyv = new Keyv({ store: new KeyvRingway(cache) });
    await keyv.get(key);
    await keyv.delete(key);
    await keyv.set(key, SECRET);
  },
};

describe.each(KINDS)('on $name', (kind) => {
  test.each(Object.entries(FAILURES))('%s leaks nothing', async (_, fail) => {
    const url = servers.url(kind);
    const cache = await openCache(url);
    expect(await saidBy(() => fail(cache, secretKey(), url), record(cache, 'error'))).not.toContain(SECRET);
  });

  test('nor does a node that fails', async () => {
    const [proxy] = await proxiesTo(servers.nodes(kind));
    const cache = await openCache(urlOf(kind, [proxy]), WATCHFUL);
    const errors = record(cache, 'error');
    await proxy.cut();
    await cache.set(secretKey(), SECRET, { tags: SECRET });
    expect(await saidBy(() => cache.update(secretKey(), () => SECRET), errors)).not.toContain(SECRET);
    expect(inspect(cache.stats().nodes, { depth: 9 })).not.toContain(SECRET);
  });

  test("a session's id is hashed in every event and statistic, and the stored key stays as it is", async () => {
    const [proxy] = await proxiesTo(servers.nodes(kind));
    const cache = await openCache(urlOf(kind, [proxy]), { ...WATCHFUL, chunkBytes: 1024, compressAbove: Infinity });
    const events = ['request', 'unconfirmed', 'error', 'load'].map((name) => record(cache, name));
    const store = new SessionStore(cache);
    const call = (name, ...args) => promisify(store[name]).call(store, SECRET, ...args);
    await call('set', { cookie: {}, text: 'x'.repeat(3000) });
    for (let reads = 0; reads < 60; reads++) await call('get');
    await call('set', { ...(await call('get')), user: 'ada' });
    await call('touch', { cookie: {} });
    const sessions = (await openCache(servers.url(kind))).namespace('sessions');
    expect(await sessions.get(SECRET)).toMatchObject({ user: 'ada' });
    await proxy.cut();
    await expect(call('destroy')).rejects.toMatchObject({ code: 'UNAVAILABLE' });

    const [{ key: hashed }] = cache.stats().hotKeys;
    expect(hashed).toMatch(/^sha256:\w{16}$/);
    expect(events[0].map(({ key }) => key)).toContain(`~rw:n:sessions:${hashed}`);
    expect(events[1]).toEqual([expect.objectContaining({ keys: [hashed] })]);
    expect(inspect([events, cache.stats()], { depth: 9, maxArrayLength: Infinity })).not.toContain(SECRET);
  });
});

test('the key of a reported failure is there for a listener that asks', async () => {
  const cache = await openCache('memory://');
  const [errors, key] = [record(cache, 'error'), secretKey()];
  await FAILURES['a failed load behind a stale value'](cache.namespace('resets'), key);
  expect(errors.map((error) => [error.namespace, error.key])).toEqual([['resets', key]]);
  expect(inspect(errors) + JSON.stringify(errors)).toContain('LOAD_FAILED');
  expect(inspect(errors) + JSON.stringify(errors)).not.toContain(key);
});

test.each([
  ['a cache', () => createCache('memory://', SECRET)],
  ['a router', () => createRouter('memory://', SECRET)],
  ['a cache, as its tls', () => createCache('memory://', { tls: SECRET })],
  ['a session store', async () => new SessionStore(await openCache('memory://'), SECRET)],
  ['a local cache', () => new LocalCache({ maxEntries: 1 }).set('k', 1, SECRET)],
  ["a router's version", async () => (await openRouter('memory://')).compareAndSet('k', SECRET, SECRET)],
  ["a router's step", async () => (await openRouter('memory://')).increment('k', SECRET)],
])('a secret that is passed to %s in the wrong place is not repeated', async (_, fail) => {
  expect(await saidBy(fail)).not.toContain(SECRET);
});

test("the error of a user's own store is not repeated", async () => {
  const store = Object.fromEntries(
    ['get', 'put', 'delete', 'touch', 'increment'].map((name) => [name, async () => throwSecret()]),
  );
  const open = () =>
    createCache('memory://', { ...PATIENT, stores: { memory: () => ({ ...store, close: async () => {} }) } });
  const read = async () => {
    await using cache = await open();
    await cache.get(secretKey(), { strict: true });
  };
  expect(await saidBy(read)).not.toContain(SECRET);
});
