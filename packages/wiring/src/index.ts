export { Coordination, isCoordinated } from './coordination.ts';
export { createCache, openCache } from './create-cache.ts';
export { createRouter } from './create-router.ts';
export { specOf } from './fleet-spec.ts';
export { ringOf } from './lists.ts';
export { openFleet, storeSettingsOf } from './open-fleet.ts';
export { refuseSameServers } from './same-servers.ts';
