import { inspect } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import { newKey, newKeys, openCache, openRouter, record } from './support/clients.ts';
import { Database } from './support/database.ts';
import { cluster, sentinel, shareGroups } from './support/groups.ts';

const login = { username: 'app', password: 'p@ss, word/1' };
const sentinelLogin = { username: 'watcher', password: 'other&secret@2' };
const securedCluster = { ...cluster, options: { tls: true, login } };
const securedSentinel = { ...sentinel, options: { tls: true, login, sentinelLogin, name: 'my-cache' } };
const oneShard = { ...cluster, options: { shards: 1, replicas: 0 } };
const oneLogin = { ...sentinel, options: { login, sentinelLogin: login, sentinels: 1, replicas: 0 } };
const groupOf = shareGroups([securedCluster, securedSentinel, oneShard, oneLogin]);

const CREDENTIALS = `app:${encodeURIComponent(login.password)}@`;

async function failureAt(url, options = {}) {
  const error = await (await openRouter(url, options)).get('key').catch((thrown) => thrown);
  expect(inspect(error, { depth: 9 })).not.toMatch(/p@ss|p%40ss|secret|wrong-one/);
  return error;
}

async function expectToWork(url, options = {}) {
  const cache = await openCache(url, options);
  const errors = record(cache, 'error');
  const keys = newKeys(20);
  const database = new Database(keys);
  expect(await database.readThrough(cache)).toHaveLength(20);
  expect(await cache.delete(keys.slice(5))).toEqual({ confirmed: true });
  expect(await database.readThrough(cache)).toHaveLength(15);
  expect(errors).toEqual([]);
}

describe.each([securedCluster, securedSentinel])('$name behind TLS and logins', (kind) => {
  test('serves a cache, its bus and a router', async () => {
    const { url, tls } = groupOf(kind);
    await expectToWork(url.replace('rediss+', 'valkeys+'), { tls, bus: url, local: true });
    expect(await (await openRouter(url, { tls })).increment(newKey(), 2)).toBe(2);
  });

  test('names a wrong password, and a certificate that is not trusted', async () => {
    const { url, tls } = groupOf(kind);
    expect(await failureAt(url.replace(CREDENTIALS, 'app:wrong-one@'), { tls })).toMatchObject({ code: 'AUTH_FAILED' });
    expect(await failureAt(url)).toMatchObject({ code: 'MISCONFIGURED', message: expect.stringContaining('TLS') });
  });
});

test("the sentinels' login may be an option, is that of the URL by default, and is named when it is amiss", async () => {
  const { url, tls } = groupOf(securedSentinel);
  const [bare] = url.split('?');
  await expectToWork(`${bare}/2`, { tls, sentinelUsername: 'watcher', sentinelPassword: sentinelLogin.password });
  await expectToWork(groupOf(oneLogin).url.split('?')[0]);
  const named = { code: 'AUTH_FAILED', message: expect.stringContaining('sentinelPassword') };
  expect(await failureAt(bare, { tls })).toMatchObject(named);
  expect(await failureAt(`${bare}?sentinelPassword=wrong-one`, { tls })).toMatchObject(named);
});

test('a cluster of one shard works, and a user who may not WAIT is told what to do', async () => {
  const { url, nodes } = groupOf(oneShard);
  await expectToWork(url);
  onTestFinished(() => nodes[0].command('ACL', 'SETUSER', 'default', '+@all'));
  await nodes[0].command('ACL', 'SETUSER', 'default', '-wait');
  await expectToWork(url, { confirm: 'primary' });
  const cache = await openCache(url);
  const errors = record(cache, 'error');
  expect(await cache.delete('key')).toEqual({ confirmed: false });
  expect(errors[0]).toMatchObject({ code: 'MISCONFIGURED', message: expect.stringMatching(/\+wait.*confirm/) });
});

test('a URL of the wrong kind is answered with the right one', async () => {
  const node = groupOf(oneShard).nodes[0].address;
  const watcher = `${CREDENTIALS}${groupOf(oneLogin).sentinels[0].address}`;
  const plain = `${CREDENTIALS}${groupOf(oneLogin).nodes[0].address}`;
  const watcherUrl = `Use redis+sentinel://${groupOf(oneLogin).sentinels[0].address}/mymaster`;
  for (const [url, advice] of [
    [`redis://${node}`, `Use redis+cluster://${node}`],
    [`redis://${node}/2`, `Use redis+cluster://${node}`],
    [`redis://${watcher}`, watcherUrl],
    [`redis://${watcher}/2`, watcherUrl],
    [`redis+cluster://${watcher}`, watcherUrl],
    [`redis+cluster://${plain}`, 'Use redis://'],
    [`redis+sentinel://${node}/mymaster`, `Use redis+cluster://${node}`],
    [`redis+sentinel://${plain}/mymaster`, 'is not a sentinel'],
    [`redis+sentinel://${watcher}/typo`, 'It watches ["mymaster"]'],
  ]) {
    expect(await failureAt(url), url).toMatchObject({
      code: 'MISCONFIGURED',
      message: expect.stringContaining(advice),
    });
  }
});

test('a cache that starts while no seed answers falls back, and takes its deletes to the cluster later', async () => {
  const { url, nodes } = groupOf(oneShard);
  const key = newKey();
  await (await openCache(url)).set(key, 'old');
  onTestFinished(() => nodes[0].thaw());
  await nodes[0].freeze();
  const cache = await openCache(url, { timeout: 1000, probeInterval: 100 });
  expect(await cache.delete(key)).toEqual({ confirmed: false });
  expect(await cache.getOrLoad(key, () => 'new')).toBe('new');
  await nodes[0].thaw();
  await expect
    .poll(async () => (await cache.stats()).nodes)
    .toMatchObject([{ name: nodes[0].address, state: 'up', deferred: 0 }]);
  expect(await cache.get(key)).toBeUndefined();
});

test('setNodes rotates the password of a group without a change of the fleet', async () => {
  const { url, nodes } = groupOf(oneLogin);
  const cache = await openCache(url);
  const [key, phases] = [newKey(), record(cache, 'phase')];
  await cache.set(key, 'kept');
  await nodes[0].command('ACL', 'SETUSER', 'next', 'on', '>new', '~*', '+@all');
  await cache.setNodes(url.replace(CREDENTIALS, 'next:new@'));
  expect([await cache.get(key), phases]).toEqual(['kept', []]);
  expect(String(await nodes[0].command('CLIENT', 'LIST'))).toContain('user=next');
});

test('a change that leads to the same servers under another URL is refused', async () => {
  const [shard, watched] = [groupOf(oneShard), groupOf(oneLogin)];
  const refusal = { code: 'INVALID_OPTION', message: expect.stringContaining('leads to the same servers') };
  const longer = `${shard.url},${watched.nodes[0].address}`;
  await expect((await openRouter(shard.url)).setNodes(longer)).rejects.toMatchObject(refusal);
  await expect((await openRouter(watched.url)).setNodes(watched.nodes[0].url)).rejects.toMatchObject(refusal);
});
