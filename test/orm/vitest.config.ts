import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.ts';

export default defineConfig({
  ...base,
  test: { ...base.test, include: ['test/orm/*.check.ts'], globalSetup: 'test/orm/generate.ts', testTimeout: 90_000 },
});
