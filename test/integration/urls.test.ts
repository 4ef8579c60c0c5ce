import dns from 'node:dns';
import { createCache, createRouter } from 'ringway';
import { startFleet } from 'ringway/testing';
import { expect, onTestFinished, test, vi } from 'vitest';

async function start(backend, args = []) {
  const fleet = await startFleet({ backend, args });
  onTestFinished(() => fleet.stop());
  return fleet.nodes[0];
}

async function open(create, url, options = {}) {
  const client = await create(url, { timeout: '5s', ...options });
  onTestFinished(async () => void (await client.close()));
  return client;
}

test('a password in the options serves the fleet, its bus and a node that is added', async () => {
  const password = 'a,b;c%2C@';
  const [first, second] = await Promise.all([0, 1].map(() => start('redis', ['--requirepass', password])));
  const [one, two] = [first, second].map(({ host, port }) => `${host}:${port}`);
  const options = { password, coordinate: true, viewLease: 300, bus: `redis://${one}`, local: { ttl: '1h' } };
  const [writer, reader] = [
    await open(createCache, `redis://${one}`, options),
    await open(createCache, `redis://${one}`, options),
  ];

  await writer.set('k', 'old');
  await expect.poll(async () => (await reader.get('k')) && reader.stats().local.entries).toBe(1);
  await writer.set('k', 'new');
  await expect.poll(() => reader.get('k')).toBe('new');

  await writer.setNodes(`redis://${two}`, { switchFor: 0 });
  expect(await writer.set('k', 'moved')).toEqual({ confirmed: true });
  expect(await (await open(createCache, `redis://${two}`, { password, coordinate: true })).get('k')).toBe('moved');
});

test('one URL with a db serves a cache and a router', async () => {
  const { host, port } = await start('redis');
  const url = `redis://${host}:${port}?db=2&family=0`;
  await (await open(createRouter, url)).set('plain', 'text');
  await (await open(createCache, url)).set('guarded', 1);

  const held = async (database) => {
    const router = await open(createRouter, `redis://${host}:${port}/${database}`);
    return [...(await router.getMany(['plain', 'guarded'])).keys()];
  };
  expect([await held(0), await held(2)]).toEqual([[], ['plain', 'guarded']]);
});

test.each([
  ['redis', '?family=6', {}, 6],
  ['redis', '?family=4', { family: 6 }, 4],
  ['memcached', '', { family: 6 }, 6],
  ['memcached', '?protocol=meta&family=6', {}, 6],
])('%s://localhost%s with %j asks for addresses of family %d', async (backend, query, options, family) => {
  const { port } = await start(backend);
  const lookup = vi.spyOn(dns, 'lookup').mockImplementation((_name, _options, answer) => {
    process.nextTick(answer, null, '127.0.0.1', 4);
  });
  onTestFinished(() => lookup.mockRestore());

  await (await open(createRouter, `${backend}://localhost:${port}${query}`, options)).set('k', 'v');
  expect(lookup.mock.lastCall.slice(0, 2)).toMatchObject(['localhost', { family }]);
});
