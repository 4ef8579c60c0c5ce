import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const packages = fileURLToPath(new URL('packages', import.meta.url));

export default defineConfig({
  resolve: {
    alias: [
      { find: /^@ringway\/(.+)$/, replacement: `${packages}/$1/src/index.ts` },
      { find: /^ringway$/, replacement: `${packages}/ringway/src/index.ts` },
      { find: /^ringway\/(.+)$/, replacement: `${packages}/ringway/src/entries/$1.ts` },
    ],
  },
  test: {
    include: ['packages/*/test/**/*.test.ts', 'test/**/*.test.ts'],
    testTimeout: 30_000,
    hookTimeout: 120_000,
  },
});
