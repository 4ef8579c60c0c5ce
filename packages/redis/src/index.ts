export { createRedisBus } from './bus.ts';
export { inspectRedis, type RedisFacts } from './inspect.ts';
export { createRedisStore } from './store.ts';
