import type { StoreFactory } from '@ringway/contract';
import { binaryProtocol } from './binary/driver.ts';
import { metaProtocol } from './meta/driver.ts';
import { MemcachedStore } from './store.ts';

export { inspectMemcached, type MemcachedFacts } from './inspect.ts';
export { wireKey } from './key.ts';

/** A store on memcached's binary protocol, through memjs. It logs in by SASL, and has no TLS. */
export const createMemjsStore: StoreFactory = (address, settings) =>
  new MemcachedStore(binaryProtocol(address, settings), address, settings);

/** A store on memcached's meta protocol, with TLS and text login. */
export const createMetaStore: StoreFactory = (address, settings) =>
  new MemcachedStore(metaProtocol(address, settings), address, settings);
