// Installs the packed package outside the checkout, and runs its main job and its command under Node, Bun and Deno.
// Those must be on the PATH. Arguments choose among them.
import assert from 'node:assert/strict';
import { cpSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readManifest, root, run } from '../scripts/checkout.mjs';

/** Each runtime's arguments before a program. None may fetch a package that the install lacks. */
const RUNTIMES = {
  node: [],
  bun: ['--no-install'],
  deno: ['run', '--cached-only', '--allow-net=127.0.0.1', '--allow-read', '--allow-env', '--allow-sys', '--allow-ffi'],
};
const JOB_TIMEOUT_MS = 90_000;

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(RUNTIMES);
const cwd = mkdtempSync(join(tmpdir(), 'ringway-runtimes-'));
const fleets = [];

/** A program that does not end by itself is killed, and fails. */
function runUnder(runtime, ...args) {
  const env = { ...process.env, DENO_NO_UPDATE_CHECK: '1', DO_NOT_TRACK: '1' };
  return run(runtime, [...RUNTIMES[runtime], ...args], {
    cwd,
    env,
    stdio: ['ignore', 'pipe', 2],
    timeout: JOB_TIMEOUT_MS,
  });
}

try {
  for (const runtime of chosen) run(runtime, ['--version']);
  const { name, version, bin } = readManifest(root);
  run('npm', ['pack', '--loglevel=warn', '--pack-destination', cwd]);
  cpSync(join(root, 'test/packaging/consumer'), cwd, { recursive: true });
  writeFileSync(join(cwd, 'package.json'), JSON.stringify({ name: 'consumer', private: true }));
  run('npm', ['install', '--no-audit', '--no-fund', `./${name}-${version}.tgz`], { cwd });

  const { startFleet } = createRequire(join(cwd, 'package.json'))('ringway/testing');
  for (const options of [
    { backend: 'memcached', nodes: 2 },
    { backend: 'redis', nodes: 2 },
    { backend: 'redis+cluster', tls: true, login: { password: 'secret' } },
  ]) {
    fleets.push(await startFleet({ ...options, runtime: 'processes' }));
  }
  const [memcached, redis, cluster] = fleets;
  const bus = redis.nodes[0].url;
  const jobs = {
    'memcached, binary': [memcached.url, bus],
    'memcached, meta': [`${memcached.url}?protocol=meta`, bus],
    Redis: [redis.url, bus],
    'a Redis Cluster with TLS and a login': [cluster.url, cluster.url, btoa(cluster.tls.ca)],
  };

  for (const runtime of chosen) {
    for (const [servers, args] of Object.entries(jobs)) {
      assert.equal(runUnder(runtime, 'main-job.mjs', ...args), 'done\n');
      console.log(`  ${runtime} runs the main job on ${servers}`);
    }
    for (const [scheme, { url }] of Object.entries({ memcached, redis })) {
      assert.equal(runUnder(runtime, 'never-closed.mjs', scheme), 'reported\n');
      const report = runUnder(runtime, join('node_modules/ringway', bin.ringway), 'doctor', url, '--json');
      assert.equal(JSON.parse(report).nodes.length, 2);
    }
    console.log(`  ${runtime} runs the command, and reports an owed delete at its exit`);
  }
} finally {
  await Promise.all(fleets.map((fleet) => fleet.stop()));
  rmSync(cwd, { recursive: true, force: true });
}
