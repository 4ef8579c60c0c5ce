#!/usr/bin/env node
import { run } from './run.ts';

for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
    // The reader has seen enough, as with `| head`. By the next turn, a finished command has set its exit code.
    setImmediate(() => process.exit());
  });
}

process.exitCode = await run(process.argv.slice(2), process);
