import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { relayTo, startMock } from '../stores/rig.ts';
import { keysOn, openCache, openRouter, statsOfNode } from './support/clients.ts';
import { redis, startNode, urlOf } from './support/servers.ts';

test.each([
  ['cache', openCache],
  ['router', openRouter],
])('a %s shows which node is slow, though it is up and has not failed', async (_, open) => {
  const [quick, far] = await Promise.all([startNode('redis'), startNode('redis')]);
  const { host, port } = await startMock(relayTo(far, (chunk, to) => setTimeout(150).then(() => to.write(chunk))));
  const slow = { address: `${host}:${port}` };
  const url = urlOf(redis, [quick, slow]);
  const client = await open(url);
  const keys = [...(await keysOn(url, quick, 6)), ...(await keysOn(url, slow, 6))];
  for (const key of keys) await setTimeout(15).then(() => client.get(key));
  const [ofQuick, ofSlow] = [await statsOfNode(client, quick), await statsOfNode(client, slow)];
  expect(ofSlow).toMatchObject({ state: 'up', failures: 0 });
  expect(ofSlow.latencyMs.p50).toBeGreaterThan(145);
  expect(ofSlow.latencyMs.p99).toBeGreaterThanOrEqual(ofSlow.latencyMs.p50);
  expect(ofQuick.latencyMs.p50).toBeLessThan(ofSlow.latencyMs.p50);
});
