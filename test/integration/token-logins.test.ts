import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { inspect } from 'node:util';
import { createRedisBus } from '@ringway/redis';
import { Redis } from 'ioredis';
import { ManualClock } from 'ringway/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { addressOf, settingsOf, until } from '../stores/rig.ts';
import { newKey, openCache, openRouter, record } from './support/clients.ts';
import { cluster, sentinel, shareGroups } from './support/groups.ts';
import { redis, startNode } from './support/servers.ts';

const groupOf = shareGroups();

/** A token that says when it lapses, as Entra's do. */
function newToken(lifeMs = 1000) {
  const claims = JSON.stringify({ exp: (Date.now() + lifeMs) / 1000 });
  return `header.${Buffer.from(claims).toString('base64url')}.${randomUUID()}`;
}

function asGroup(group) {
  const servers = group.shards.flatMap(({ primary, replicas }) => [primary, ...replicas]);
  return { url: group.url, servers, command: (...args) => Promise.all(servers.map((each) => each.command(...args))) };
}

async function startSingle() {
  const node = await startNode('redis');
  const admin = new Redis({ host: node.host, port: node.port });
  onTestFinished(() => admin.disconnect());
  return { ...node, command: async (...args) => [await admin.call(...args)] };
}

/** Users who are new at each rotation, so that the server shows which login each connection has. */
async function startIssuer({ command }) {
  const issuer = {
    login: undefined,
    async rotate(lifeMs = undefined) {
      const [old, login] = [issuer.login, { username: newKey(), password: newToken(lifeMs) }];
      await command('ACL', 'SETUSER', login.username, 'on', `>${login.password}`, '~*', '&*', '+@all');
      issuer.login = login;
      return old;
    },
    isInUse: async ({ username }) => (await command('CLIENT', 'LIST')).join().includes(`user=${username}`),
    providers: { username: async () => issuer.login.username, password: async () => issuer.login.password },
  };
  await issuer.rotate();
  return issuer;
}

describe.each([
  ['a single node', startSingle],
  [cluster.name, async () => asGroup(groupOf(cluster))],
  [sentinel.name, async () => asGroup(groupOf(sentinel))],
])('on %s', (_, start) => {
  test('logins are rotated under traffic and the old ones dropped, and no call fails', async () => {
    const servers = await start();
    const issuer = await startIssuer(servers);
    const options = { ...issuer.providers, bus: servers.url, local: { ttl: '1h' } };
    const [writer, reader] = [await openCache(servers.url, options), await openCache(servers.url, options)];
    const router = await openRouter(servers.url, issuer.providers);
    const errors = [writer, reader, router].map((client) => record(client, 'error'));
    const [key, counter] = [newKey(), newKey()];
    let isOver = false;
    const traffic = (async () => {
      for (let count = 1; !isOver; count++) {
        expect(await writer.set(key, count)).toEqual({ confirmed: true });
        expect(await router.increment(counter)).toBe(count);
        await until(async () => (await reader.get(key)) === count);
      }
    })();
    const rotations = (async () => {
      for (let round = 0; round < 3; round++) {
        const old = await issuer.rotate(4000);
        await until(async () => !(await issuer.isInUse(old)));
        await servers.command('ACL', 'DELUSER', old.username);
      }
      expect(await issuer.isInUse(issuer.login)).toBe(true);
    })().finally(() => {
      isOver = true;
    });
    await Promise.all([traffic, rotations]);
    expect(errors.flat()).toEqual([]);
  }, 60_000);
});

test('a bus misses no message and never goes down while its login changes', async () => {
  const server = await startSingle();
  const issuer = await startIssuer(server);
  const clock = new ManualClock();
  const [states, heard] = [[], new Set()];
  const address = addressOf(redis, server, { loginProviders: issuer.providers });
  const bus = createRedisBus(address, settingsOf({ clock }), 'news', {
    onUp: () => states.push('up'),
    onDown: () => states.push('down'),
    onMessage: (message) => heard.add(message),
  });
  onTestFinished(() => bus.close());
  await until(() => states.length > 0);
  let sent = 0;
  for (let round = 0; round < 5; round++) {
    const old = await issuer.rotate();
    do {
      await Promise.all([clock.advance(60_000), server.command('PUBLISH', 'news', `${sent++}`)]);
    } while (sent < 10_000 && (await issuer.isInUse(old)));
    expect(await issuer.isInUse(old)).toBe(false);
  }
  await until(() => heard.has(`${sent - 1}`));
  expect([states, heard.size]).toEqual([['up'], sent]);
  await bus.close();
  await expect.poll(() => clock.pendingTimers).toBe(0);
});

test('a password that states no end is asked for every minute, sent only if it is new, and outlasts a failing function', async () => {
  const server = await startSingle();
  await server.command('ACL', 'SETUSER', 'app', 'on', '>first', '>second', '~*', '+@all');
  const clock = new ManualClock();
  const password = vi.fn(() => 'first');
  const router = await openRouter(server.url, { username: 'app', password, clock });
  const logins = async () => /cmdstat_auth:calls=(\d+)/.exec(await server.command('INFO', 'commandstats'))[1];
  await router.set('key', 'value');
  await clock.advance(60_000);
  expect([password.mock.calls.length, await logins()]).toEqual([2, '1']);
  password.mockImplementation(() => Promise.reject(new Error('no token')));
  await clock.advance(60_000);
  expect(String(await router.get('key'))).toBe('value');
  password.mockImplementation(() => 'second');
  await clock.advance(5000);
  await expect.poll(logins).toBe('2');
});

test('a password that is dropped between the function and the login is asked for once more', async () => {
  const server = await startSingle();
  await server.command('ACL', 'SETUSER', 'app', 'on', '>new', '~*', '+@all');
  const password = vi.fn(() => 'new').mockImplementationOnce(() => 'old');
  expect(await (await openRouter(server.url, { username: 'app', password })).increment('key')).toBe(1);
});

describe.each([
  ['throws', () => Promise.reject(new TypeError('hunter2 has lapsed')), /password function threw TypeError/],
  ['hangs', () => new Promise(() => {}), /password( or username)? function gave no answer within/],
  ['gives an object', async () => ({ token: 'hunter2' }), /password function must give text, but gave an object/],
  ['gives a wrong password', async () => 'hunter2', /rejected the user name or password/],
])('a function that %s', (_, password, message) => {
  test.each([redis, cluster, sentinel])('is named in each error on $name, and its token is not', async (kind) => {
    const { url } = kind === redis ? await startSingle() : groupOf(kind);
    const options = { username: 'app', password, timeout: 1000, connectTimeout: 1500, probeInterval: 50 };
    const router = await openRouter(url, options);
    for (let calls = 0; calls < 3; calls++) {
      const error = await router.get('key').catch((thrown) => thrown);
      expect(error).toMatchObject({ code: 'AUTH_FAILED', message: expect.stringMatching(message) });
      expect(inspect(error, { depth: null, showHidden: true })).not.toContain('hunter2');
      await setTimeout(kind === redis ? 600 : 0);
    }
  });
});

test('a cache whose function fails falls back on its loader, and caches once the function works', async () => {
  const server = await startSingle();
  const password = vi.fn(() => Promise.reject(new Error('not yet')));
  const cache = await openCache(server.url, { password, probeInterval: 50, timeout: 1000 });
  expect(await cache.getOrLoad('key', () => 'loaded')).toBe('loaded');
  password.mockImplementation(async () => 'any');
  await expect.poll(() => cache.getOrLoad('key', () => 'stored').then(() => cache.get('key'))).toBe('stored');
});

test.each([
  ['with fleetSecret, a host that only the record names gets the token', { fleetSecret: 'shared' }, true],
  ['without it, that host is not contacted', {}, false],
])('%s', async (_, options, isLoggedIn) => {
  const [first, added] = await Promise.all([startSingle(), startSingle()]);
  for (const { command } of [first, added]) await command('CONFIG', 'SET', 'requirepass', 'token');
  const pace = { viewLease: 500, switchFor: 0, ...options };
  const follower = await openCache(first.url, { ...pace, password: async () => 'token' });
  const errors = record(follower, 'error');
  const operator = await openCache(first.url, { ...pace, password: 'token' });
  await operator.setNodes(`redis://${first.address},${added.address}`);
  await operator.close();
  const keys = Array.from({ length: 30 }, newKey);
  await expect.poll(() => follower.delete(keys)).toEqual({ confirmed: isLoggedIn });
  expect(errors.some(({ message }) => message.includes('fleetSecret'))).toBe(!isLoggedIn);
  await expect
    .poll(() => added.command('INFO', 'clients').then(String))
    .toContain(`connected_clients:${isLoggedIn ? 2 : 1}`);
});
