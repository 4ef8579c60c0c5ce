// Installs from the lockfile with the pinned pnpm, on a machine that has only Node and npm.
import { readManifest, root, run } from './checkout.mjs';

/** Next.js is over 300 MB, so only its own check installs it. */
const NEXT = ['@ringway/test-next', '@ringway/next-example'];
const WITHOUT_NEXT = NEXT.flatMap((name) => ['--filter', `!${name}`]);

/** The demo and the tests run from source, so they need no build. */
const SCOPES = {
  demo: ['--filter', 'ringway', '--ignore-scripts'],
  tests: [
    '--filter',
    'ringway',
    '--filter',
    './packages/*',
    '--filter',
    './test/*',
    ...WITHOUT_NEXT,
    '--ignore-scripts',
  ],
  next: [...['ringway', ...NEXT].flatMap((name) => ['--filter', name]), '--ignore-scripts'],
  all: WITHOUT_NEXT,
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
