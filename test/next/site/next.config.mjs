import { join } from 'node:path';

const { BUILD } = process.env;

export default {
  distDir: `.next/${BUILD}`,
  env: { BUILT_AS: BUILD },
  cacheComponents: BUILD === 'components',
  partialPrefetching: BUILD === 'components',
  experimental: { cpus: 1, ...(BUILD === 'classic' && { useCache: true }) },
  cacheHandler: join(import.meta.dirname, 'cache-handler.mjs'),
  cacheHandlers: { default: join(import.meta.dirname, 'use-cache-handler.mjs') },
};
