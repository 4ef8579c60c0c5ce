import { setTimeout as sleep } from 'node:timers/promises';
import { type FleetOptions, startFleet } from '@ringway/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { dial, refuses } from './line-client.ts';

async function fleetOf(options: FleetOptions) {
  const fleet = await startFleet(options);
  onTestFinished(() => fleet.stop());
  return fleet;
}

function setEnv(name: string, value: string) {
  vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

describe.each([
  {
    backend: 'memcached',
    set: ['set k 0 0 5\r\nhello', 'STORED'],
    miss: ['mg k v', 'EN\r\n'],
    flag: { args: ['-I', '2m'], ask: ['stats settings', 'item_size_max 2097152'] },
  },
  {
    backend: 'redis',
    set: ['SET k hello\r\nSAVE', '+OK\r\n+OK'],
    miss: ['GET k', '$-1'],
    flag: { args: ['--requirepass', 'secret'], ask: ['PING', 'NOAUTH'] },
  },
] as const)('on $backend', ({ backend, set, miss, flag }) => {
  test('a fleet is separate servers behind one URL, and can grow', async () => {
    const fleet = await fleetOf({ backend, nodes: 2 });
    const added = await fleet.addNode();
    const [first, second] = fleet.nodes;
    expect(fleet.url).toBe(`${backend}://${first.address},${second.address},${added.address}`);
    expect(added.url).toBe(`${backend}://127.0.0.1:${added.port}`);
    for (const node of fleet.nodes) {
      const client = await dial(node);
      await client.ask(...miss);
      await client.ask(...set);
    }
  });

  test('a killed node drops its connections, and restarts empty at the same address', async () => {
    const [node] = (await fleetOf({ backend })).nodes;
    const client = await dial(node);
    await client.ask(...set);
    await node.kill();
    expect(await refuses(node)).toBe(true);
    await client.ends();
    await expect(node.freeze()).rejects.toThrow('Call restart() first');
    await node.restart();
    await (await dial(node)).ask(...miss);
  });

  test('a frozen node accepts connections, and answers them only when it thaws', async () => {
    const [node] = (await fleetOf({ backend })).nodes;
    const old = await dial(node);
    await old.ask(...set);
    await node.freeze();
    const clients = [old, await dial(node)];
    for (const client of clients) client.send('get k');
    await sleep(200);
    for (const client of clients) expect(client.received).not.toContain('hello');
    await node.thaw();
    for (const client of clients) await client.receives('hello');
  });

  test('calls on a node run in order, and a frozen one can be restarted', async () => {
    const [node] = (await fleetOf({ backend })).nodes;
    await (await dial(node)).ask(...set);
    await Promise.all([node.freeze(), node.restart()]);
    await (await dial(node)).ask(...miss);
  });

  test('stopping ends frozen nodes too, and is final', async () => {
    const fleet = await fleetOf({ backend, nodes: 2 });
    await fleet.nodes[0].freeze();
    await fleet[Symbol.asyncDispose]();
    for (const node of fleet.nodes) expect(await refuses(node)).toBe(true);
    await expect(fleet.nodes[0].restart()).rejects.toThrow('has been stopped');
    await expect(fleet.addNode()).rejects.toThrow('has been stopped');
  });

  test('extra flags reach the server', async () => {
    const [node] = (await fleetOf({ backend, args: flag.args })).nodes;
    await (await dial(node)).ask(...flag.ask);
  });

  test("a bad flag fails the start with the server's own words", async () => {
    await expect(startFleet({ backend, nodes: 2, args: ['--no-such-flag', '1'] })).rejects.toThrow(/no-such-flag/);
  });

  // Only Linux answers on all of 127/8, which lets a test see a wider bind without leaving the loopback.
  test.runIf(process.platform === 'linux')('a node listens on 127.0.0.1 alone', async () => {
    const [node] = (await fleetOf({ backend })).nodes;
    expect(await refuses({ host: '127.0.0.2', port: node.port })).toBe(true);
  });
});

test('the environment forces the runtime, and the option overrides it', async () => {
  setEnv('RINGWAY_FLEET_RUNTIME', 'vms');
  await expect(startFleet({ backend: 'redis' })).rejects.toThrow("RINGWAY_FLEET_RUNTIME must be 'containers' or");
  expect((await fleetOf({ backend: 'redis', runtime: 'processes' })).runtime).toBe('processes');
});

test('a missing program is named, with how to install it', async () => {
  setEnv('REDIS_PROGRAM', 'no-such-server');
  await expect(startFleet({ backend: 'redis', runtime: 'processes' })).rejects.toThrow(
    /no-such-server was not found.*apt-get install redis-server.*brew install redis/,
  );
});

test.each([
  [undefined, 'backend must be'],
  [{ backend: 'memory' }, 'backend must be'],
  [{ backend: 'redis', nodes: 0 }, 'nodes must be'],
  [{ backend: 'redis', nodes: 101 }, 'nodes must be'],
  [{ backend: 'redis', args: '--port 1' }, 'args must be an array'],
  [{ backend: 'redis', node: 3 }, 'did you mean nodes?'],
])('the options %j are refused', async (options, message) => {
  await expect(startFleet(options as never)).rejects.toMatchObject({
    code: 'INVALID_OPTION',
    message: expect.stringContaining(message),
  });
});
