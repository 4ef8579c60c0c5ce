// Starts service.ts on each backend in turn, changing only CACHE_URL, and expects the same answers.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { startFleet } from 'ringway/testing';

const CONVERSATION: readonly (readonly [method: string, path: string, status: number, body: object])[] = [
  ['GET', '/products/1', 200, { name: 'Teapot', price: 20, since: 2024 }],
  ['GET', '/products/1', 200, { name: 'Teapot', price: 20, since: 2024 }],
  ['PUT', '/products/1?price=25', 200, { confirmed: true }],
  ['GET', '/products/1', 200, { name: 'Teapot', price: 25, since: 2024 }],
  ['GET', '/products/2', 404, { error: 'No such product' }],
  ['GET', '/products/2', 404, { error: 'No such product' }],
  // Five reads made three loads: each repeat was a hit, that of the missing product too.
  ['GET', '/health', 200, { hits: 2, loads: 3, nodesUp: 2 }],
];

async function talkToService(cacheUrl: string): Promise<void> {
  console.log(`\nCACHE_URL=${cacheUrl}`);
  const service = spawn(process.execPath, [...process.execArgv, join(import.meta.dirname, 'service.ts')], {
    env: { ...process.env, CACHE_URL: cacheUrl, PORT: '0' },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(service, 'exit');
  try {
    const { value: origin } = await createInterface(service.stdout)[Symbol.asyncIterator]().next();
    assert(origin, 'The service did not start');
    for (const [method, path, status, body] of CONVERSATION) {
      const response = await fetch(origin + path, { method });
      const answer = await response.json();
      console.log(`  ${method} ${path.padEnd(21)} ${response.status} ${JSON.stringify(answer)}`);
      assert.deepEqual([response.status, answer], [status, body]);
    }
  } finally {
    service.kill('SIGTERM');
  }
  assert.deepEqual(await exited, [0, null], 'The service did not shut down cleanly');
}

await talkToService('memory://?nodes=2');
for (const backend of ['memcached', 'redis'] as const) {
  await using fleet = await startFleet({ backend, nodes: 2 });
  // Options fit into the URL too. This one allows for a busy test machine.
  await talkToService(`${fleet.url}?timeout=2s`);
}
