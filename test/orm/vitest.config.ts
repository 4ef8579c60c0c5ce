import { defineConfig } from 'vitest/config';
import { sharedConfig as base } from '../vitest/shared-config.ts';

export default defineConfig({
  ...base,
  test: { ...base.test, include: ['test/orm/*.check.ts'], globalSetup: 'test/orm/generate.ts', testTimeout: 90_000 },
});
