import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { inspect } from 'node:util';
import { inspectMemcached } from '@ringway/memcached';
import { inspectRedis } from '@ringway/redis';
import { afterEach, describe, expect, test, vi } from 'vitest';
import {
  addressOf,
  converse,
  failureOf,
  KINDS,
  memjs,
  meta,
  openStore,
  proxyTo,
  put,
  read,
  redis,
  relayTo,
  settingsOf,
  startMock,
  startNode,
  temporaryDirectory,
} from './rig.ts';

const credentials = { username: 'app', password: 'right/#@pass' };
const { username, password } = credentials;

afterEach(() => vi.unstubAllEnvs());

function startGuardedNode(kind) {
  if (kind === redis)
    return startNode(redis, ['--requirepass', 'other', '--user', username, 'on', `>${password}`, '~*', '+@all']);
  const directory = temporaryDirectory();
  const users = join(directory, 'users');
  if (kind === meta) {
    writeFileSync(users, `${username}:${password}\n`);
    return startNode(meta, ['-Y', users], 'processes');
  }
  // Debian keeps saslpasswd2 off an ordinary user's path.
  vi.stubEnv('PATH', `${process.env.PATH}:/usr/sbin`);
  execFileSync('saslpasswd2', ['-p', '-c', '-a', 'memcached', '-f', users, username], { input: password });
  writeFileSync(join(directory, 'memcached.conf'), `mech_list: plain\nsasldb_path: ${users}\n`);
  vi.stubEnv('SASL_CONF_PATH', directory);
  return startNode(memjs, ['-S'], 'processes');
}

describe.each(KINDS)('$name', (kind) => {
  test('logs in, for a store and for an inspection', async () => {
    const node = await startGuardedNode(kind);
    const store = openStore(kind, node, { address: credentials });
    expect((await Promise.all([put(store, 'k', 'v'), read(store, 'k')]))[1]).toBe('v');
    const facts = await (kind === redis ? inspectRedis : inspectMemcached)(
      addressOf(kind, node, credentials),
      settingsOf(),
    );
    expect(facts.stats?.curr_items ?? facts.info.db0).toMatch(/^(keys=)?1\b/);
  });

  test('asks functions for the login of each connection', async () => {
    const link = await proxyTo(await startGuardedNode(kind));
    const loginProviders = { username: () => username, password: vi.fn(() => setTimeout(20, password)) };
    const store = openStore(kind, link, { address: { loginProviders } });
    await put(store, 'k', 'v');
    await link.cut();
    await link.heal();
    await expect.poll(() => read(store, 'k')).toBe('v');
    expect(loginProviders.password).toHaveBeenCalledTimes(2);
  });

  test('fails unsent on a wrong password, which it does not print', async () => {
    const node = await startGuardedNode(kind);
    const error = await failureOf(put(openStore(kind, node, { address: { username, password: 'hunter2' } }), 'k', 'v'));
    expect(error).toMatchObject({ code: 'AUTH_FAILED', sent: false, message: expect.stringContaining('password') });
    expect(inspect(error, { depth: null, showHidden: true })).not.toContain('hunter2');
    expect(await read(openStore(kind, node, { address: credentials }), 'k')).toBeUndefined();
  });

  test('says that a login is required when it has none', async () => {
    const error = await failureOf(openStore(kind, await startGuardedNode(kind)).get('k'));
    expect(error).toMatchObject({
      code: 'AUTH_FAILED',
      sent: false,
      message: expect.stringContaining('requires a login'),
    });
  });

  test('uses a server that wants no password, and stores none on it', async () => {
    const node = await startNode(kind);
    const store = openStore(kind, node, { address: kind === redis ? { password } : credentials });
    expect(await read(store, 'k')).toBeUndefined();
    expect(await converse(node, kind === redis ? 'dbsize' : 'stats')).toMatch(/^(:0|STAT total_items 0)\r$/m);
  });
});

test('memjs takes no credentials from the environment', async () => {
  vi.stubEnv('MEMCACHIER_USERNAME', 'someone');
  vi.stubEnv('MEMCACHIER_PASSWORD', 'from-the-environment');
  const relay = relayTo(await startNode(memjs));
  let sent = '';
  const tap = await startMock((client) => relay(client.on('data', (chunk) => (sent += chunk))));
  await read(openStore(memjs, tap), 'the-key');
  expect(sent).toContain('the-key');
  expect(sent).not.toContain('from-the-environment');
});

test('Redis logs in by a password alone', async () => {
  const store = openStore(redis, await startGuardedNode(redis), { address: { password: 'other' } });
  expect(await put(store, 'k', 'v')).toBeDefined();
});

test('a password is not printed when a server echoes it', async () => {
  const node = await startNode(redis, ['--rename-command', 'AUTH', '']);
  const error = await failureOf(openStore(redis, node, { address: credentials }).get('k'));
  expect(error.code).toBe('AUTH_FAILED');
  expect(inspect(error, { depth: null })).not.toContain(password);
});

test('memjs points to the meta protocol when the server logs in by text', async () => {
  const error = await failureOf(openStore(memjs, await startGuardedNode(meta), { address: credentials }).get('k'));
  expect(error).toMatchObject({ code: 'MISCONFIGURED', message: expect.stringContaining('?protocol=meta') });
});

test('meta points to the binary protocol when the server logs in by SASL', async () => {
  const error = await failureOf(openStore(meta, await startGuardedNode(memjs), { address: credentials }).get('k'));
  expect(error).toMatchObject({
    code: 'MISCONFIGURED',
    sent: false,
    message: expect.stringContaining('?protocol=meta'),
  });
});
