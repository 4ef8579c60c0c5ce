// Builds each release from git history, and the working tree, as vitest's global setup.
import { cpSync, existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readManifest, root, run } from '../scripts/checkout.mjs';

const COMMITS = {
  '0.1.0': 'eca929f6c117e7a5b27401f1a16dbd5611660b3b',
  '0.2.0': '7013410182f54c369b89acab463e8f9c0a305a62',
};

/** Where the release is kept once it is built. */
export function directoryOf(release) {
  return join(root, 'node_modules/.cache/ringway', COMMITS[release]);
}

export function setup() {
  for (const release of Object.keys(COMMITS)) {
    if (!existsSync(join(directoryOf(release), 'dist'))) buildRelease(release);
  }
  bundle(root);
}

/** The bundler takes whatever lies under node_modules for a dependency, so it runs on a second copy elsewhere. */
function buildRelease(release) {
  console.error(`Building ${release}, once…`);
  const [archive, cached] = [archiveOf(COMMITS[release]), directoryOf(release)];
  const scratch = mkdtempSync(join(tmpdir(), 'ringway-release-'));
  try {
    unpack(archive, scratch);
    bundle(scratch);
    unpack(archive, cached, '--prod');
    // `dist` stands for a finished build, so it appears last and at once.
    cpSync(join(scratch, 'dist'), join(cached, 'dist.partial'), { recursive: true });
    renameSync(join(cached, 'dist.partial'), join(cached, 'dist'));
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

function archiveOf(commit) {
  try {
    return run('git', ['archive', commit], {
      stdio: ['ignore', 'pipe', 2],
      encoding: 'buffer',
      maxBuffer: 2 ** 28,
    });
  } catch (cause) {
    throw new Error('The release is built from git history. In a shallow clone, run `git fetch --unshallow`', {
      cause,
    });
  }
}

/** The dependencies are those of the release's own lockfile: an upgrade of a codec here must not reach it. */
function unpack(archive, cwd, ...scope) {
  rmSync(cwd, { recursive: true, force: true });
  mkdirSync(cwd, { recursive: true });
  run('tar', ['-xf', '-'], { cwd, input: archive, stdio: ['pipe', 2, 2], encoding: 'buffer' });
  const flags = ['--frozen-lockfile', '--ignore-scripts', '--loglevel=error', '--filter', 'ringway', ...scope];
  run('npx', ['--yes', readManifest(cwd).packageManager, 'install', ...flags], { cwd });
}

function bundle(cwd) {
  run(join(cwd, 'node_modules/.bin/tsdown'), ['--log-level', 'warn'], { cwd });
}
