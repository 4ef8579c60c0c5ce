import { join } from 'node:path';

export default {
  cacheComponents: true,
  partialPrefetching: true,
  cacheHandler: join(import.meta.dirname, 'cache-handler.mjs'),
  cacheHandlers: { default: join(import.meta.dirname, 'use-cache-handler.mjs') },
};
