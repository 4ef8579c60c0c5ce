export { createCacheHandler } from './cache-handler.ts';
export type * from './contracts.ts';
export type { HandlerOptions, OpenCache } from './open.ts';
export { createUseCacheHandler } from './use-cache-handler.ts';
