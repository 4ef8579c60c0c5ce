import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));

export function readManifest(directory) {
  return JSON.parse(readFileSync(join(directory, 'package.json'), 'utf8'));
}

/** Runs a program to its end, in the repository's root and on this terminal by default. Throws if it fails. */
export function run(program, args, options = {}) {
  const { error, status, signal, stdout } = spawnSync(program, args, {
    cwd: root,
    stdio: 'inherit',
    encoding: 'utf8',
    killSignal: 'SIGKILL',
    ...options,
  });
  if (status === 0) return stdout;
  throw new Error(`\`${[program, ...args].join(' ')}\` failed: ${error?.message ?? signal ?? `status ${status}`}`);
}
