import { execFileSync } from 'node:child_process';

/** Generates Prisma's client. Its command would download the engine for migrations, unless it is told of another. */
export default function generate() {
  execFileSync('node_modules/.bin/prisma', ['generate', '--no-hints', '--schema', 'orms/schema.prisma'], {
    cwd: import.meta.dirname,
    env: { ...process.env, CHECKPOINT_DISABLE: '1', PRISMA_SCHEMA_ENGINE_BINARY: '/usr/bin/true' },
  });
}
