import { execFile } from 'node:child_process';
import { rmSync } from 'node:fs';
import { copyFile, mkdir, mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export const BENCH_DIRECTORY = fileURLToPath(new URL('../..', import.meta.url));
export const ROOT_DIRECTORY = join(BENCH_DIRECTORY, '../..');

/**
 * Builds Ringway as it is published, and installs it beside a build of the worker, whose path is the result. So a
 * worker runs on plain Node and imports `ringway` as an application does. The folder is under `node_modules`, where
 * the peers resolve, and lasts as long as this process.
 */
export async function bundleWorker(): Promise<string> {
  const parent = join(BENCH_DIRECTORY, 'node_modules/.cache');
  await mkdir(parent, { recursive: true });
  const directory = await mkdtemp(join(parent, 'run-'));
  process.once('exit', () => rmSync(directory, { recursive: true, force: true }));

  const installed = join(directory, 'node_modules/ringway');
  await Promise.all([
    tsdown('--out-dir', join(installed, 'dist')),
    tsdown('--out-dir', join(directory, 'worker'), '--config', join(BENCH_DIRECTORY, 'tsdown.config.ts')),
  ]);
  await copyFile(join(ROOT_DIRECTORY, 'package.json'), join(installed, 'package.json'));
  return join(directory, 'worker/main.mjs');
}

async function tsdown(...args: string[]): Promise<void> {
  const program = join(ROOT_DIRECTORY, 'node_modules/.bin/tsdown');
  await promisify(execFile)(program, ['--no-dts', '--sourcemap', ...args], { cwd: ROOT_DIRECTORY });
}
