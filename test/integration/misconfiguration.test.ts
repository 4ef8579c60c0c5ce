import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { afterEach, expect, test, vi } from 'vitest';
import { temporaryDirectory } from '../stores/rig.ts';
import { openCache, openRouter, record, recordOf } from './support/clients.ts';
import { KINDS, memjs, meta, redis, startNode, urlOf } from './support/servers.ts';

const [RIGHT, WRONG] = ['open-sesame', 'hunter2'];

afterEach(() => vi.unstubAllEnvs());

const loginTo = (kind, node, password) => urlOf(kind, [{ address: `app:${password}@${node.address}` }]);

/** memcached reads its users from a file, which a container cannot see. */
function startGuardedNode(kind) {
  if (kind === redis) {
    return startNode('redis', {
      args: ['--requirepass', 'other', '--user', 'app', 'on', `>${RIGHT}`, '~*', '&*', '+@all'],
    });
  }
  const directory = temporaryDirectory();
  const users = join(directory, 'users');
  if (kind === meta) {
    writeFileSync(users, `app:${RIGHT}\n`);
    return startNode('memcached', { args: ['-Y', users], runtime: 'processes' });
  }
  execFileSync('saslpasswd2', ['-p', '-c', '-a', 'memcached', '-f', users, 'app'], { input: RIGHT });
  writeFileSync(join(directory, 'memcached.conf'), `mech_list: plain\nsasldb_path: ${users}\n`);
  vi.stubEnv('SASL_CONF_PATH', directory);
  return startNode('memcached', { args: ['-S'], runtime: 'processes' });
}

/** The loader serves, and the cause reaches the user wherever a failure can. Gives all that the user could log. */
async function expectCause(url, node, code, message) {
  const cause = { code, node: node.address, message: expect.stringContaining(message) };
  const [cache, router] = [await openCache(url), await openRouter(url)];
  const [errors, states, requests] = [recordOf(cache, 'error'), recordOf(cache, 'node'), record(cache, 'request')];
  expect(await cache.getOrLoad('key', () => 'the row')).toBe('the row');
  expect(await cache.set('key', 'v')).toEqual({ confirmed: false });
  expect(errors[0]).toMatchObject(cause);
  expect(states[0]).toMatchObject({ state: 'down', error: cause });
  const rejections = [];
  for (const call of [() => cache.update('key', () => 'v'), () => router.add('a', 'v'), () => router.get('a')]) {
    rejections.push(await call().catch((error) => error));
  }
  expect(rejections).toMatchObject([cause, cause, cause]);
  const visible = [errors, states, requests, rejections, cache, cache.stats(), router, router.stats()];
  return inspect(visible, { depth: null, showHidden: true });
}

test.each(KINDS)('$name names a wrong password without showing it, and works with the right one', async (kind) => {
  const node = await startGuardedNode(kind);
  expect(await expectCause(loginTo(kind, node, WRONG), node, 'AUTH_FAILED', 'password')).not.toContain(WRONG);
  const cache = await openCache(loginTo(kind, node, RIGHT));
  expect([await cache.set('key', 'v'), await cache.get('key')]).toEqual([{ confirmed: true }, 'v']);
});

test.each([memjs, meta])('$name names a server that has no CAS', async (kind) => {
  const node = await startNode('memcached', { args: ['-C'] });
  expect(await expectCause(loginTo(kind, node, WRONG), node, 'MISCONFIGURED', '-C')).not.toContain(WRONG);
});

test('a Redis Cluster node is named as one', async () => {
  // The cluster's own port is borrowed from a node that is not running.
  const lender = await startNode('redis');
  await lender.kill();
  const node = await startNode('redis', {
    args: ['--cluster-enabled', 'yes', '--cluster-port', lender.port, '--requirepass', RIGHT],
  });
  const url = `redis://:${RIGHT}@${node.address}`;
  expect(await expectCause(url, node, 'MISCONFIGURED', 'Redis Cluster')).not.toContain(RIGHT);
});

test("a bus's wrong password is named without being shown, and the tier stays off", async () => {
  const node = await startGuardedNode(redis);
  const cache = await openCache(loginTo(redis, node, RIGHT), { local: true, bus: loginTo(redis, node, WRONG) });
  const errors = recordOf(cache, 'error');
  await expect.poll(() => errors).toMatchObject([{ code: 'BUS_FAILED', cause: { code: 'AUTH_FAILED' } }]);
  expect(inspect(errors, { depth: null, showHidden: true })).not.toContain(WRONG);
  expect(await cache.getOrLoad('key', () => 'the row')).toBe('the row');
  expect(cache.stats().local).toMatchObject({ active: false, entries: 0 });
});
