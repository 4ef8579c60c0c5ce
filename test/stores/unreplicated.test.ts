import { expect, test } from 'vitest';
import { slotOf } from '../../packages/redis/src/group/slot.ts';
import { openCache } from '../integration/support/clients.ts';
import { redis, relayTo, startMock, startNode, until } from './rig.ts';
import { NO_RECORD, startScriptedNode, viewOf } from './scripted-cluster.ts';

/**
 * A cache on a scripted primary, whose replica never acknowledges the row. The replica is a real server that holds the
 * old row, and `other` is a process that uses it already.
 */
async function startLagging() {
  const successor = await startNode(redis);
  const other = await openCache(successor.url, NO_RECORD);
  await other.set('row', 'old');
  // A WAIT answers for every write before it, so the tag's delete that follows the row's does not hide it.
  let hasRow = false;
  const primary = await startScriptedNode((name, key) => {
    hasRow ||= name === 'del' && key === 'row';
    if (name !== 'wait') return name === 'get' ? null : 1;
    const replicas = hasRow ? 0 : 1;
    hasRow = false;
    return replicas;
  });
  primary.view = viewOf(primary, { replicas: [successor.address] });
  const cache = await openCache(`redis+cluster://${primary.address}`, NO_RECORD);
  const promote = () => (primary.view = viewOf(successor, { epoch: 2 }));
  return { primary, successor, cache, other, promote };
}

test.each([
  ['get', (cache) => cache.get('row')],
  ['getOrLoad', (cache) => cache.getOrLoad('row', () => undefined)],
])('%s does not follow a redirect to a value whose delete the successor lacks', async (_, read) => {
  const { primary, successor, cache, promote } = await startLagging();
  expect(await cache.delete('row')).toEqual({ confirmed: false });
  primary.answer = () => {
    promote();
    return `-MOVED 1 ${successor.address}`;
  };
  expect(await read(cache)).toBeUndefined();
});

test('nor if a late view of the cluster hands the key back before the successor has answered', async () => {
  const { primary, successor, cache } = await startLagging();
  expect(await cache.delete('row')).toEqual({ confirmed: false });
  let [isRedirected, answerRead] = [false, undefined];
  const slow = await startMock(
    relayTo(successor, (chunk, client) => {
      if (chunk.includes('old')) answerRead = () => client.write(chunk);
      else if (!answerRead) client.write(chunk);
    }),
  );
  const { answer } = primary;
  primary.answer = (name, key) => {
    if (isRedirected || name !== 'get') return answer(name, key);
    isRedirected = true;
    return `-MOVED ${slotOf('row')} ${slow.host}:${slow.port}`;
  };
  const read = cache.get('row');
  await until(() => answerRead && cache.stats().nodes.length === 1);
  answerRead();
  expect(await read).toBeUndefined();
});

test('the tags of a write that a failover has undone are invalidated again after its replay', async () => {
  const { cache, other, promote } = await startLagging();
  expect(await cache.write('row', () => {}, { tags: ['pages'] })).toMatchObject({ confirmed: false });
  const page = () => other.getOrLoad('page', async () => `made of ${await other.get('row')}`, { tags: ['pages'] });
  expect(await page()).toBe('made of old');
  promote();
  await expect.poll(() => other.get('row')).toBeUndefined();
  await expect.poll(page).toBe('made of undefined');
});

test('a failover between CLUSTER SLOTS and CLUSTER NODES does not excuse the old primary from its replica', async () => {
  const successor = await startNode(redis);
  const deposed = await startScriptedNode((name) => (name === 'wait' ? 0 : 1));
  deposed.view = {
    slots: [[0, 16_383, [deposed.host, deposed.port, 'p'], [successor.host, successor.port, 'r']]],
    nodes: `p ${deposed.address}@1 master - 0 0 1 connected\nr ${successor.address}@1 master - 0 0 2 connected 0-16383`,
  };
  const cache = await openCache(`redis+cluster://${deposed.address}`, NO_RECORD);
  expect(await cache.delete('row')).toEqual({ confirmed: false });
});
