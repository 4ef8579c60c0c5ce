import { defineConfig } from 'vitest/config';
import { sharedConfig } from './test/vitest/shared-config.ts';

/** The packages whose tests open no server of their own, and leave nothing behind in the process. */
const IN_MEMORY = 'packages/{core,local,memcached,next,options,postgres,redis,ring,wire,wiring}/test/**/*.test.ts';

/** Thousands of seeds, and the planted faults. */
const LONG_MODEL = ['test/simulation/promise.test.ts', 'test/simulation/safeguards.test.ts'];

/** What turns on the server's make: its scripts, logins, limits, failovers and restarts. CI runs these on Valkey too. */
const LONG_REDIS = [
  'packages/testing/test/failover.test.ts',
  'packages/testing/test/replicated-fleet.test.ts',
  'test/integration/connections.test.ts',
  'test/integration/failover.test.ts',
  'test/integration/faults.test.ts',
  'test/integration/group-access.test.ts',
  'test/integration/group-addresses.test.ts',
  'test/integration/invalidation.test.ts',
  'test/integration/restarts.test.ts',
  'test/integration/token-logins.test.ts',
  'test/stores/large-values.test.ts',
];

/** The other matrices that wait out real deadlines, and the work on much data or in many processes. */
const LONG_SERVERS = [
  'packages/cli/test/purge.test.ts',
  'packages/cli/test/record.test.ts',
  'packages/cli/test/relay.test.ts',
  'packages/integrations/test/fake-timers.test.ts',
  'packages/integrations/test/nest-recipe.test.ts',
  'packages/integrations/test/nest.test.ts',
  'test/bench/test/harness.test.ts',
  'test/docs/tutorial.test.ts',
  'test/integration/absent-keys.test.ts',
  'test/integration/backup.test.ts',
  'test/integration/chunks.test.ts',
  'test/integration/cluster.test.ts',
  'test/integration/coordination.test.ts',
  'test/integration/deployments.test.ts',
  'test/integration/discovery.test.ts',
  'test/integration/last-deletes.test.ts',
  'test/integration/load-path.test.ts',
  'test/integration/loads.test.ts',
  'test/integration/local-tier.test.ts',
  'test/integration/process.test.ts',
  'test/integration/refresh.test.ts',
  'test/integration/resharding.test.ts',
  'test/integration/router-changes.test.ts',
  'test/postgres/faults.test.ts',
];

// `npm test` runs the quick projects and `npm run test:long` the others. A file that is not listed above is quick.
export default defineConfig({
  ...sharedConfig,
  test: {
    ...sharedConfig.test,
    projects: [
      {
        extends: true,
        // A process for each file would cost more than these tests do.
        test: {
          name: 'quick-memory',
          include: [IN_MEMORY],
          isolate: false,
          setupFiles: 'test/vitest/fresh-modules.ts',
        },
      },
      {
        extends: true,
        test: {
          name: 'quick-servers',
          include: ['packages/*/test/**/*.test.ts', 'test/**/*.test.ts'],
          exclude: ['**/node_modules/**', IN_MEMORY, ...LONG_MODEL, ...LONG_REDIS, ...LONG_SERVERS],
        },
      },
      { extends: true, test: { name: 'long-model', include: LONG_MODEL } },
      { extends: true, test: { name: 'long-redis', include: LONG_REDIS } },
      { extends: true, test: { name: 'long-servers', include: LONG_SERVERS } },
    ],
  },
});
