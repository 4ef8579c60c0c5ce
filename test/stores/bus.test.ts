import { createRedisBus } from '@ringway/redis';
import { expect, onTestFinished, test } from 'vitest';
import { addressOf, converse, failureOf, proxyTo, redis, settingsOf, startNode, until } from './rig.ts';

/** A bus, and the trace of what its listener heard. */
function openBus(target, { address = {}, channel = 'news', ...settings } = {}) {
  const heard = [];
  const bus = createRedisBus(addressOf(redis, target, address), settingsOf(settings), channel, {
    onUp: () => heard.push('up'),
    onDown: (error) => heard.push(`down: ${error.code}`),
    onMessage: (message) => heard.push(message),
  });
  onTestFinished(() => bus.close());
  return { bus, heard, hears: (event) => until(() => heard.at(-1)?.startsWith(event)) };
}

test('a message reaches every bus on its channel in order, the sender included', async () => {
  const node = await startNode(redis, ['--requirepass', 'secret']);
  const address = { password: 'secret' };
  const buses = [openBus(node, { address }), openBus(node, { address }), openBus(node, { address, channel: 'other' })];
  const [sender, receiver, stranger] = buses;
  await Promise.all(buses.map((each) => each.hears('up')));
  await Promise.all([sender.bus.publish('one\r\n中文'), sender.bus.publish('two')]);
  await stranger.bus.publish('aside');
  await Promise.all([sender.hears('two'), receiver.hears('two'), stranger.hears('aside')]);
  const all = ['up', 'one\r\n中文', 'two'];
  expect(buses.map((each) => each.heard)).toEqual([all, all, ['up', 'aside']]);
});

test('a publish made while connecting is delivered, though the bus closes as soon as it resolves', async () => {
  const node = await startNode(redis);
  const receiver = openBus(node);
  await receiver.hears('up');
  const { bus } = openBus(node);
  await bus.publish('last words');
  await bus.close();
  await receiver.hears('last words');
  expect(await failureOf(bus.publish('more'))).toMatchObject({ code: 'CLOSED', sent: false });
});

test('an outage is reported once, from the first connection on, and the bus comes back by itself', async () => {
  const node = await startNode(redis);
  await node.kill();
  const { bus, heard, hears } = openBus(node);
  await hears('down');
  expect(await failureOf(bus.publish('lost'))).toMatchObject({ code: 'UNREACHABLE', sent: false });
  await node.restart();
  await hears('up');
  await node.restart();
  await until(() => heard.length === 4);
  await bus.publish('back');
  await hears('back');
  expect(heard).toEqual(['down: UNREACHABLE', 'up', 'down: CONNECTION_LOST', 'up', 'back']);
});

test('a silent peer is noticed, and a publish that it never got is not sent later', async () => {
  const proxy = await proxyTo(await startNode(redis));
  const { bus, heard, hears } = openBus(proxy, { timeoutMs: 500 });
  await hears('up');
  proxy.blackhole();
  await hears('down');
  expect((await failureOf(bus.publish('lost'))).code).toBe('TIMEOUT');
  await proxy.heal();
  await hears('up');
  await bus.publish('back');
  await hears('back');
  expect(heard).toEqual(['up', 'down: TIMEOUT', 'up', 'back']);
});

test('a user who may not subscribe is told so', async () => {
  const node = await startNode(redis, ['--user', 'app', 'on', '>secret', 'resetchannels', '+@all']);
  const { heard, hears } = openBus(node, { address: { username: 'app', password: 'secret' } });
  await hears('down');
  expect(heard).toEqual(['down: AUTH_FAILED']);
});

test('closing frees both connections, and the listener hears nothing more', async () => {
  const node = await startNode(redis);
  const { bus, heard } = openBus(node);
  await bus.publish('hello');
  await until(() => heard.includes('up'));
  const before = [...heard];
  await bus.close();
  await until(async () => (await converse(node, 'info clients')).includes('connected_clients:1\r'));
  expect(heard).toEqual(before);
});
