// Runs every example against the built package.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { root, run } from './checkout.mjs';

const EXAMPLE_TIMEOUT_MS = 300_000;
const directory = join(root, 'examples');

function commandOf(name) {
  if (name === 'vitest-suite') return ['npx', 'vitest', 'run', '--root', join(directory, name)];
  const file = /\.(ts|mjs)$/.test(name) ? name : join(name, 'main.ts');
  return existsSync(join(directory, file)) ? [process.execPath, '--import', 'tsx', join(directory, file)] : undefined;
}

const examples = readdirSync(directory).filter(commandOf);
if (examples.length === 0) throw new Error(`There are no examples in ${directory}`);

// Without the repository's path aliases, 'ringway' resolves through node_modules and `exports`, as it does for users.
const env = { ...process.env, TSX_TSCONFIG_PATH: join(root, 'test/packaging/consumer/tsconfig.json') };
const failed = examples.filter((name) => {
  console.log(`\n▶ examples/${name}`);
  const [program, ...args] = commandOf(name);
  try {
    run(program, args, { env, timeout: EXAMPLE_TIMEOUT_MS });
    return false;
  } catch (error) {
    console.error(error.message);
    return true;
  }
});

console.log(`\n${examples.length - failed.length} of ${examples.length} examples ran.`);
if (failed.length > 0) throw new Error(`These examples failed: ${failed.join(', ')}`);
