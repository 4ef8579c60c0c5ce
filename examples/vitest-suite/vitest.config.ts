import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    // The first run on containers pulls an image.
    hookTimeout: 120_000,
    testTimeout: 30_000,
    expect: { poll: { timeout: 10_000 } },
  },
});
