// Installs from the lockfile with the pinned pnpm, on a machine that has only Node and npm.
import { readManifest, root, run } from './checkout.mjs';

/** Next.js and the ORMs are over 300 MB each, so only their own checks install them. */
const NEXT = ['@ringway/test-next', '@ringway/next-example'];
const ORM = '@ringway/test-orm';
const LIGHT = [...NEXT, ORM].map((name) => `!${name}`);

const filters = (...names) => names.flatMap((name) => ['--filter', name]);

/** The demo and the tests run from source, so they need no build. */
const SCOPES = {
  demo: [...filters('ringway'), '--ignore-scripts'],
  tests: [...filters('ringway', './packages/*', './test/*', ...LIGHT), '--ignore-scripts'],
  next: [...filters('ringway', ...NEXT), '--ignore-scripts'],
  orm: [...filters('ringway', './packages/*', ORM), '--ignore-scripts'],
  all: filters(...LIGHT),
};

const scope = SCOPES[process.argv[2]];
if (!scope) throw new Error(`Name what to install for: ${Object.keys(SCOPES).join(', ')}`);

const { packageManager } = readManifest(root);
console.error('Installing dependencies…');
run('npx', [
  '--yes',
  packageManager,
  'install',
  '--frozen-lockfile',
  '--config.confirmModulesPurge=false',
  '--loglevel=error',
  ...scope,
]);
