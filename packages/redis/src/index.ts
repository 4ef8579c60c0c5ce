export { createRedisBus } from './bus.ts';
export { createRedisGroupBus } from './group/bus.ts';
export { inspectRedisGroup, type ShardFacts } from './group/inspect.ts';
export { createRedisGroup } from './group/sharded-store.ts';
export { slotOf } from './group/slot.ts';
export { inspectRedis, listChannels, type RedisFacts } from './inspect.ts';
export { createRedisStore } from './standalone.ts';
