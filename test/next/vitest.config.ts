import { defineConfig } from 'vitest/config';
import { sharedConfig as base } from '../vitest/shared-config.ts';

export default defineConfig({
  ...base,
  test: {
    ...base.test,
    include: ['test/next/*.check.ts'],
    globalSetup: 'test/next/builds.ts',
    testTimeout: 120_000,
    expect: { poll: { timeout: 30_000, interval: 50 } },
  },
});
