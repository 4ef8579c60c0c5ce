import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const packages = fileURLToPath(new URL('../../packages', import.meta.url));

/** What the tests have in common with the checks that have their own configuration. */
export const sharedConfig = defineConfig({
  resolve: {
    alias: [
      { find: '@ringway/test-postgres', replacement: `${packages}/../test/postgres-server/src/index.ts` },
      { find: /^@ringway\/integrations\/(.+)$/, replacement: `${packages}/integrations/src/$1.ts` },
      { find: /^@ringway\/(.+)$/, replacement: `${packages}/$1/src/index.ts` },
      { find: /^ringway$/, replacement: `${packages}/ringway/src/index.ts` },
      { find: /^ringway\/(.+)$/, replacement: `${packages}/ringway/src/entries/$1.ts` },
    ],
  },
  test: {
    // Debian keeps saslpasswd2 in /usr/sbin, which only root has on its PATH.
    env: { PATH: `${process.env.PATH}:/usr/sbin` },
    testTimeout: 60_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 10_000, interval: 20 } },
    // Test files start servers and child processes, which need cores too; they also wait a lot, so four always overlap.
    maxWorkers: Math.max(4, Math.floor(availableParallelism() / 2)),
  },
});
