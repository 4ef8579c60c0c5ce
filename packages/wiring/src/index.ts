export { Coordination, isCoordinated } from './coordination.ts';
export { createCache, createCommandCache } from './create-cache.ts';
export { createRouter } from './create-router.ts';
export { specOf } from './fleet-spec.ts';
export { listOf, ringOf } from './lists.ts';
export { type OpenFleet, openFleet, storeSettingsOf } from './open-fleet.ts';
export { refuseSameServers } from './same-servers.ts';
