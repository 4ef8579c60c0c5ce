import { expect, test } from 'vitest';
import { converse } from '../stores/rig.ts';
import { openCache, openRouter, record, recordOf } from './support/clients.ts';
import { startNode } from './support/servers.ts';

const misconfigured = { code: 'MISCONFIGURED', message: expect.stringContaining('+eval') };

test.each([
  ['the user may not run it', ['--user', 'default', 'on', 'nopass', '~*', '+@all', '-eval']],
  ['the server has none', ['--rename-command', 'eval', '']],
])('without EVAL, since %s, a cache names the remedy and takes no lease that it cannot fill', async (_, args) => {
  const node = await startNode('redis', { args });
  const cache = await openCache(node.url);
  const errors = recordOf(cache, 'error');
  expect(await cache.getOrLoad('k', () => 'loaded')).toBe('loaded');
  expect(errors).toMatchObject([misconfigured]);
  expect(await converse(node, 'dbsize')).toMatch(/^:0/);

  const router = await openRouter(node.url);
  expect(await router.add('plain', 'v')).toBe(true);
  expect(String(await router.get('plain'))).toBe('v');
  await expect(router.increment('n')).rejects.toMatchObject(misconfigured);
});

test('a cache that loses the right to EVAL takes no more leases, and works again once it is back', async () => {
  const node = await startNode('redis');
  const cache = await openCache(node.url, { probeInterval: 20, timeout: 1000 });
  const errors = record(cache, 'error');
  await cache.getOrLoad('first', () => converse(node, 'acl setuser default -eval'));
  await converse(node, 'flushall');
  let round = 0;
  await expect.poll(() => cache.getOrLoad(`k${round++}`, () => 'v').then(() => errors.length)).toBeGreaterThan(2);
  expect(await converse(node, 'dbsize')).toMatch(/^:0/);
  await converse(node, 'acl setuser default +eval');
  await expect.poll(() => cache.getOrLoad('k', () => 'v').then(() => cache.get('k'))).toBe('v');
});
