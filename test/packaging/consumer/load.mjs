// Loads the modules named on the command line, by import and by require.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);
assert.equal(require('ringway/package.json').name, 'ringway');

for (const load of [(name) => import(name), require]) {
  const { RingwayError } = await load('ringway');
  const { startFleet } = await load('ringway/testing');
  await assert.rejects(startFleet({ backend: 'neither' }), RingwayError, 'subpaths must share one error class');
}

const drivers = Object.keys(require.cache).filter((file) =>
  /node_modules\/(ioredis|memjs|testcontainers)\//.test(file),
);
assert.deepEqual(drivers, [], 'drivers must be loaded on demand');

for (const name of process.argv.slice(2)) {
  const exported = Object.keys(await import(name));
  assert.notDeepEqual(exported, [], `${name} must export something`);
  assert.deepEqual(Object.keys(require(name)).sort(), exported, `${name} must export the same in both formats`);
  console.log(`  ${name} loads by import and by require`);
}
