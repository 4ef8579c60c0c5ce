import { defineConfig } from 'vitest/config';
import { sharedConfig as base } from '../vitest/shared-config.ts';

export default defineConfig({
  ...base,
  test: { ...base.test, include: ['test/release/*.check.ts'], globalSetup: 'test/release/builds.mjs' },
});
