import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openCache, record } from '../integration/support/clients.ts';
import { failureOf, put, redis, startMock, startNode, temporaryDirectory, until } from './rig.ts';
import { NO_RECORD, openGroup, startScriptedNode, viewOf } from './scripted-cluster.ts';

function held() {
  let release = null;
  const reply = new Promise((resolve) => (release = resolve));
  return Object.assign(reply, { release });
}

async function startPair(settings = {}) {
  const [from, to] = [await startScriptedNode(), await startScriptedNode((name) => (name === 'del' ? 1 : '+OK'))];
  from.view = to.view = viewOf(from);
  return { from, to, ...(await openGroup([from], settings)) };
}

test.each(['MOVED', 'ASK'])('a request that gets %s is not overtaken by a later one for its key', async (word) => {
  const { from, to, store } = await startPair();
  const [redirect, second] = [`-${word} 12539 ${to.address}`, held()];
  from.answer = (name, _key, value) => (name === 'get' ? null : value === '2' ? second : redirect);
  const calls = [put(store, 'key', '1'), store.get('another key'), put(store, 'key', '2')];
  // Its reply follows the first redirect.
  await calls[1];
  if (word === 'MOVED') from.view = to.view = viewOf(to, { epoch: 2 });
  calls.push(store.delete('key', 'always'));
  // Time enough for the delete to arrive, were it sent.
  const { looks } = from;
  await until(() => from.looks > looks);
  second.release(redirect);
  await Promise.all(calls);
  const asking = word === 'ASK' ? ['asking'] : [];
  expect(to.heard).toEqual(['set 1', 'set 2', 'del'].flatMap((name) => [...asking, name]));
});

test('a request waits for those that went to the old owner, when a look finds the new one', async () => {
  const { from, to, group, store } = await startPair();
  const first = held();
  from.answer = () => first;
  const calls = [put(store, 'key', '1')];
  await until(() => from.heard.length > 0);
  from.view = to.view = viewOf(to, { epoch: 2 });
  await until(() => group.shardOf('key').name === to.address);
  calls.push(put(store, 'key', '2'));
  await put(store, 'another key', 'aside');
  first.release(`-MOVED 12539 ${to.address}`);
  await Promise.all(calls);
  expect(to.heard).toEqual(['set aside', 'set 1', 'set 2']);
});

test('a redirected write never runs once a later one has', async () => {
  const { from, to, store } = await startPair();
  from.answer = (name) => (name === 'set' ? `-ASK 12539 ${to.address}` : 0);
  const [error] = await Promise.all([failureOf(put(store, 'key', '1')), store.delete('key', 'always')]);
  expect([error, to.heard]).toMatchObject([{ code: 'UNAVAILABLE', sent: false }, []]);
});

test('nodes that point at each other fail a request after one timeout', async () => {
  const { from, to, store } = await startPair({ timeoutMs: 1000 });
  from.answer = () => `-MOVED 12539 :${to.port}`;
  to.answer = () => `-MOVED 12539 :${from.port}`;
  expect((await failureOf(store.get('key'))).message).toContain('do not agree on who owns slot 12539');
  expect(to.heard.length).toBeLessThan(100);
});

test('a newcomer does not take the word of a deposed seed, and an older view never replaces a newer', async () => {
  const [deposed, successor] = [await startScriptedNode(), await startScriptedNode()];
  deposed.view = viewOf(deposed, { replicas: [successor.address], host: '' });
  successor.view = viewOf(successor, { epoch: 2, replicas: [deposed.address] });
  const { group } = await openGroup([deposed]);
  expect(group.shards).toMatchObject([{ name: successor.address }]);
  successor.view = { slots: '-LOADING', nodes: '-LOADING' };
  const { looks } = deposed;
  await until(() => deposed.looks >= looks + 4);
  expect(group.shards).toMatchObject([{ name: successor.address }]);
});

test('a process looks more often while the cluster doubts a primary that could be replaced', async () => {
  const [primary, replica] = [await startScriptedNode(), await startScriptedNode()];
  const { slots, nodes } = viewOf(primary, { replicas: [replica.address] });
  primary.view = replica.view = { slots, nodes: nodes.replace('master', 'master,fail?') };
  await openGroup([primary]);
  // Twenty looks, of two commands each, would otherwise outlast this wait.
  await until(() => replica.looks >= 40);
  expect(primary.heard).toEqual([]);
});

/** Whether a delete is confirmed by a primary whose replicas, numbered from 1, are in these states. */
async function isConfirmed({ listed, attached, acknowledging }) {
  const [primary, ...replicas] = await Promise.all([0, 1, 2, 3, 4].map(() => startScriptedNode()));
  const info = attached.map((each, index) => {
    const [n, byName] = `${each}`.split(' ');
    return `slave${index}:ip=${byName ? 'localhost' : '127.0.0.1'},port=${replicas[n - 1].port},state=online`;
  });
  primary.answer = (name, count) =>
    name === 'info' ? info.join('\r\n') : name === 'wait' ? Math.min(acknowledging, Number(count)) : 1;
  const view = viewOf(primary, { replicas: listed.map((each) => each.replace(/\d/, (n) => replicas[n - 1].address)) });
  for (const node of [primary, ...replicas]) node.view = view;
  const { group, store } = await openGroup([primary]);
  const receipt = group.openReceipt('key');
  await store.delete('key', 'always');
  return receipt.confirm();
}

test.each([
  ['all that are listed and attached', ['1', '2'], [1, 2], 2, true],
  ['a listed replica that is not attached', ['1', '2'], [1], 1, false],
  ['one that only a single node suspects', ['1', '2 slave,fail?'], [1], 1, false],
  ['no replica that has failed', ['1', '2 slave,fail'], [1], 1, true],
  ['a failed replica that is attached', ['1', '2 slave,fail'], [1, 2], 1, false],
  ['a detached replica, in whose place a failed one answers', ['1', '2 slave,fail'], [2], 1, false],
  ['a replica that is not listed yet', ['1'], [1, 3], 1, false],
  ['a replica that is not listed yet, and has the write', ['1'], [1, 3], 2, true],
  ['each replica once, though only the primary knows one by its name', ['1', '2'], [1, '2 by name'], 2, true],
  ['each replica once, though NAT gives it two addresses', ['1', '2'], [3, 4], 2, true],
])('a write waits for %s', async (_, listed, attached, acknowledging, confirmed) => {
  expect(await isConfirmed({ listed, attached, acknowledging })).toBe(confirmed);
});

test('a service without WAIT confirms by its primary, and is asked only once', async () => {
  const primary = await startScriptedNode((name) => (name === 'wait' ? "-ERR unknown command 'wait'" : 1));
  primary.view = { ...viewOf(primary), nodes: "-ERR unknown subcommand 'nodes'" };
  const { group, store } = await openGroup([primary]);
  for (const key of ['one', 'two']) {
    const receipt = group.openReceipt(key);
    await store.delete(key, 'always');
    expect(await receipt.confirm()).toBe(true);
  }
  expect(primary.heard.filter((name) => name === 'wait')).toHaveLength(1);
});

test('port 0, which a cluster gives a node whose address it has lost, leads to no socket file', async () => {
  const path = join(temporaryDirectory(), 'local.sock');
  const { sockets } = await startMock((socket) => socket.end('$-1\r\n'), { path });
  const node = await startScriptedNode((_name, key) => (key === 'key' ? `-MOVED 12539 ${path}:0` : null));
  const slots = [
    [0, 0, [path, 0, 'lost']],
    [1, 16_383, [node.host, node.port, 'p']],
  ];
  node.view = { ...viewOf(node), slots };
  const { group, store } = await openGroup([node]);
  const answers = await Promise.all([failureOf(store.get('key')), store.get('another key')]);
  expect(answers).toMatchObject([{ code: 'UNAVAILABLE' }, undefined]);
  expect([group.shards.map(({ name }) => name), sockets.size]).toEqual([[node.address, 'the-node'], 0]);
});

/** A view of another cluster, whose one primary has an ID of its own. */
function foreignViewOf(primary) {
  const { slots, nodes } = viewOf(primary, { epoch: 9 });
  return { slots: [[0, 16_383, [...slots[0][2].slice(0, 2), 'f']]], nodes: nodes.replace(/^p/, 'f') };
}

test("a primary's address that has passed to another cluster gets no request", async () => {
  const [primary, replica, other] = await Promise.all([0, 1, 2].map(() => startScriptedNode()));
  replica.view = other.view = primary.view = viewOf(primary, { replicas: [replica.address, other.address] });
  const { store } = await openGroup([replica]);
  primary.view = foreignViewOf(primary);
  expect((await failureOf(store.get('key'))).message).toContain('has left the cluster');
  expect(primary.heard).toEqual([]);
});

test('nodes that send a slot to and fro leave their other slots in use', async () => {
  const [from, to] = [await startScriptedNode(), await startScriptedNode()];
  from.view = to.view = viewOf(from, { replicas: [`${to.address} slave,fail`] });
  const answer = (other) => (name, key) =>
    key === 'key' ? `-MOVED 12539 ${other.address}` : name === 'get' ? null : 1;
  [from.answer, to.answer] = [answer(to), answer(from)];
  const cache = await openCache(`redis+cluster://${from.address}`, { ...NO_RECORD, timeout: 1000, probeInterval: 50 });
  const states = record(cache, 'node');
  expect(await cache.delete('key')).toEqual({ confirmed: false });
  const { length } = to.heard;
  await until(() => to.heard.length > length + 5);
  expect(await cache.delete('another key')).toEqual({ confirmed: true });
  expect(states.filter(({ node }) => node === from.address)).toEqual([]);
});

test('once the group is silent and the URL leads to another, a cache follows, says so, and distrusts its entries', async () => {
  const [seed, primary, foreign] = [await startScriptedNode(), await startScriptedNode(), await startNode(redis)];
  await (await openCache(foreign.url, NO_RECORD)).set('row', 'deleted in the first cluster');
  seed.view = primary.view = viewOf(primary);
  const cache = await openCache(`redis+cluster://${seed.address}`, NO_RECORD);
  const errors = record(cache, 'error');
  seed.view = foreignViewOf(foreign);
  await until(() => errors.length > 0);
  expect(cache.stats().nodes).toMatchObject([{ name: primary.address }]);

  primary.view = { slots: '-LOADING', nodes: '-LOADING' };
  await until(() => cache.stats().nodes[0].name === foreign.address);
  expect(errors.at(-1).message).toContain('now lead to another group');
  expect(await cache.get('row')).toBeUndefined();
  await expect.poll(() => cache.set('row', 'new').then(() => cache.get('row'))).toBe('new');
});

test('a server that informants name differently keeps the name that the process knows', async () => {
  const [primary, byName, byAddress] = await Promise.all([0, 1, 2].map(() => startScriptedNode()));
  const replicas = [byName.address, byAddress.address];
  primary.view = byName.view = byAddress.view = viewOf(primary, { replicas });
  const { group } = await openGroup([byName, byAddress]);
  const [shard] = group.shards;
  byName.view = viewOf(primary, { replicas, host: 'localhost' });
  const { looks } = byName;
  await until(() => byName.looks >= looks + 6);
  expect(group.shards).toEqual([shard]);
});
