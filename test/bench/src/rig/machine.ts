import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { arch, availableParallelism, cpus, loadavg, totalmem, type } from 'node:os';
import { join } from 'node:path';
import { BENCH_DIRECTORY, ROOT_DIRECTORY } from './bundle.ts';

export interface Machine {
  readonly hardware: string;
  /** Over the minute before the run. */
  readonly loadAverage: number;
  readonly versions: Readonly<Record<string, string>>;
}

export function describeMachine(): Machine {
  const peers = Object.keys(manifestIn(BENCH_DIRECTORY).devDependencies).filter((name) => !name.startsWith('@types/'));
  const redis = process.env.REDIS_PROGRAM || 'redis-server';
  const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
  return {
    hardware: `${availableParallelism()} cores of ${cpus()[0]?.model.trim()}, ${memory}, ${type()} ${arch()}`,
    loadAverage: loadavg()[0] as number,
    versions: {
      ringway: manifestIn(ROOT_DIRECTORY).version,
      Node: process.versions.node,
      memcached: versionOf('memcached'),
      [redis]: versionOf(redis),
      ...Object.fromEntries(
        peers.map((name) => [name, manifestIn(join(BENCH_DIRECTORY, 'node_modules', name)).version]),
      ),
    },
  };
}

function manifestIn(directory: string): { version: string; devDependencies: Record<string, string> } {
  return JSON.parse(readFileSync(join(directory, 'package.json'), 'utf8'));
}

function versionOf(program: string): string {
  try {
    return /\d+(\.\d+)+/.exec(execFileSync(program, ['--version'], { encoding: 'utf8' }))?.[0] ?? 'unknown';
  } catch {
    // The cases that need the program say how to install it.
    return 'not installed';
  }
}
