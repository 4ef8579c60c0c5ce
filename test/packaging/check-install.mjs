// Installs the package outside the checkout, from a tarball and from a git URL, and uses it as an application would.
// The git URL installs the last commit, not the working tree.
import assert from 'node:assert/strict';
import { cpSync, existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { readManifest, root, run } from '../scripts/checkout.mjs';
import { checkBundles } from './check-bundles.mjs';

const USE_TIMEOUT_MS = 60_000;
const manifest = readManifest(root);
const peers = Object.keys(manifest.peerDependencies);
const subpaths = Object.keys(manifest.exports).map((subpath) => `ringway${subpath.slice(1)}`);
const modules = subpaths.filter((subpath) => !subpath.endsWith('.json'));
const needingPeers = ['ringway/keyv', 'ringway/session', 'ringway/otel'];

// `npm run` puts the checkout's programs on PATH, where they would hide a build tool that the package fails to declare.
const outsidePath = process.env.PATH.split(delimiter).filter((entry) => !entry.startsWith(root));
const env = { ...process.env, PATH: outsidePath.join(delimiter) };

function checkInstall(source, cwd) {
  const install = (...specs) => run('npm', ['install', '--no-audit', '--no-fund', ...specs], { cwd, env });
  const node = (...args) => run(process.execPath, args, { cwd, env, timeout: USE_TIMEOUT_MS });

  cpSync(join(root, 'test/packaging/consumer'), cwd, { recursive: true });
  writeFileSync(join(cwd, 'package.json'), JSON.stringify({ name: 'consumer', private: true }));
  install(source);
  for (const peer of peers) assert.ok(!existsSync(join(cwd, 'node_modules', peer)), `${peer} must stay optional`);

  console.log('Without the optional peers');
  node('load.mjs', ...modules.filter((name) => !needingPeers.includes(name)));
  const help = run(join(cwd, 'node_modules/.bin/ringway'), ['--help'], { cwd, env, stdio: ['ignore', 'pipe', 2] });
  assert.match(help, /Usage: ringway/);
  install(...pinned(['typescript', '@types/node']));
  node('node_modules/typescript/bin/tsc');
  node('out/application.mjs');
  node('out/application.cjs');
  node('servers.mjs', 'round-trip.mjs');
  checkBundles(cwd, `${cwd}-bundles`, { env, timeout: USE_TIMEOUT_MS });

  console.log('With the optional peers');
  // ringway/next imports nothing from Next.js, and `check:next` runs it under a real one.
  install(...pinned([...peers.filter((peer) => peer !== 'next'), '@types/express-session', '@types/pg']));
  node('load.mjs', ...modules);
  const everyModule = modules.map((name, index) => `export * as module${index} from '${name}';\n`).join('');
  for (const extension of ['mts', 'cts']) writeFileSync(join(cwd, `every-module.${extension}`), everyModule);
  node('node_modules/typescript/bin/tsc', '--noEmit');
}

/** The versions that the checkout is tested with. */
function pinned(names) {
  return names.map((name) => `${name}@${readManifest(join(root, 'node_modules', name)).version}`);
}

const scratch = mkdtempSync(join(tmpdir(), 'ringway-install-'));
try {
  run('npm', ['pack', '--loglevel=warn', '--pack-destination', scratch]);
  const sources = {
    tarball: join(scratch, `${manifest.name}-${manifest.version}.tgz`),
    git: `git+${pathToFileURL(root.replace(/\/$/, ''))}`,
  };
  for (const [name, source] of Object.entries(sources)) {
    console.log(`\n▶ Installing ${source}`);
    checkInstall(source, join(scratch, name));
  }
  const { scripts } = readManifest(join(scratch, 'tarball/node_modules/ringway'));
  const installScripts = ['preinstall', 'install', 'postinstall', 'prepare'].filter((name) => name in scripts);
  assert.deepEqual(installScripts, [], 'the tarball must have nothing that npm takes for an install script');
  assert.deepEqual(readManifest(root), manifest, 'packing must leave package.json as it was');
  console.log('\nBoth installs work.');
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
