import { describe, expect, test } from 'vitest';
import { json } from '../../packages/cli/test/rig.ts';
import { twemproxyTo } from '../stores/twemproxy.ts';
import { openCache, statsOfNode, untilNodeIs, WATCHFUL } from './support/clients.ts';
import { proxiesTo, startNode } from './support/servers.ts';

/** twemproxy, and the link between it and its Redis. */
async function startChain() {
  const node = await startNode('redis');
  const [link] = await proxiesTo([node]);
  return { node, link, twemproxy: await twemproxyTo(link) };
}

test('a delete is replayed when the proxy has regained its Redis', async () => {
  const { node, link, twemproxy } = await startChain();
  const cache = await openCache(twemproxy.url, WATCHFUL);
  await Promise.all([cache.set('deleted', 'old'), cache.set('kept', 'old')]);
  await link.cut();
  expect(await cache.delete('deleted')).toEqual({ confirmed: false });
  await untilNodeIs('down', cache, twemproxy);
  await link.heal();
  await untilNodeIs('up', cache, twemproxy);
  expect(await statsOfNode(cache, twemproxy)).toMatchObject({ deferred: 0, dropped: 0 });
  expect([...(await (await openCache(node.url)).getMany(['deleted', 'kept'])).keys()]).toEqual(['kept']);
});

describe('doctor', () => {
  test('passes a proxy that works, though it hangs up on INFO and CONFIG', async () => {
    const { twemproxy } = await startChain();
    expect(await json(['doctor', `${twemproxy.url}?timeout=20s`])).toMatchObject({
      code: 0,
      nodes: [{ cas: true, problems: [{ level: 'warning', code: 'SETTINGS_HIDDEN' }] }],
    });
  });

  test('warns of a proxy with several servers, of which a cache would watch only one', async () => {
    const twemproxy = await twemproxyTo(...(await Promise.all([startNode('redis'), startNode('redis')])));
    const { nodes } = await json(['doctor', `${twemproxy.url}?timeout=20s`]);
    expect(nodes[0].problems).toContainEqual(expect.objectContaining({ code: 'NO_IDENTITY' }));
  });

  test('fails a proxy that has lost its Redis, even without writing', async () => {
    const { link, twemproxy } = await startChain();
    await link.cut();
    expect(await json(['doctor', `${twemproxy.url}?timeout=20s`, '--read-only'])).toMatchObject({
      code: 1,
      nodes: [{ problems: [{ code: 'UNAVAILABLE', remedy: expect.stringContaining('behind it') }] }],
    });
  });

  test('fails the proxy as a bus', async () => {
    const { node, twemproxy } = await startChain();
    const { code, nodes } = await json(['doctor', `${node.url}?timeout=20s&local=true&bus=${twemproxy.url}`]);
    expect([code, nodes.at(-1)]).toMatchObject([1, { role: 'bus', problems: [{ code: 'NO_PUB_SUB' }] }]);
  });
});
