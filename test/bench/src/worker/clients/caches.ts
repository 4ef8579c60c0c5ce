import type { Cache as CachifiedStore } from '@epic-web/cachified';
import type { bentostore } from 'bentocache';
import type { Cache, CacheOptions, CallOptions } from 'ringway';
import type { Address, CacheName } from '../../job.ts';
import { type Client, type Load, type OpenClient, RINGWAY_LIMITS, TIMEOUT_MS, TTL_MS } from './client.ts';
import { connectIoredis, connectNodeRedis, redisUrl } from './redis-connections.ts';

const LOCAL_ENTRIES = 20_000;

export async function connectCache(server: Address, options: CacheOptions = {}): Promise<Cache> {
  const { createCache } = await import('ringway');
  // Encoding 256 values of 500 KB can block the process for longer than the default lease, and lose the fills.
  const lifetimes = { ttl: TTL_MS, leaseTtl: TIMEOUT_MS };
  return createCache(redisUrl(server), { ...lifetimes, ...RINGWAY_LIMITS, ...options });
}

async function openCache(server: Address, options?: CacheOptions): Promise<Client> {
  return clientOf(await connectCache(server, options));
}

/** Each key has a tag of its own, so that no two hits share the read of a mark. */
async function openTaggedCache(server: Address): Promise<Client> {
  const cache = await connectCache(server);
  const tagged = (key: string): CallOptions => ({ tags: [key] });
  return {
    ...clientOf(cache),
    get: (key, load) => cache.getOrLoad(key, load, tagged(key)),
    set: (key, value) => cache.set(key, value, tagged(key)),
  };
}

function clientOf(cache: Cache): Client {
  return {
    get: (key, load) => cache.getOrLoad(key, load),
    getMany: (keys, load) => cache.getOrLoadMany(keys, (missing) => new Map(missing.map((key) => [key, load()]))),
    set: (key, value) => cache.set(key, value),
    delete: (key) => cache.delete(key),
  };
}

async function openBentocache(addLayer: (store: ReturnType<typeof bentostore>) => typeof store): Promise<Client> {
  const { BentoCache, bentostore } = await import('bentocache');
  const cache = new BentoCache({ default: 'main', ttl: TTL_MS, stores: { main: addLayer(bentostore()) } }).use('main');
  const get = (key: string, factory: Load): Promise<unknown> => cache.getOrSet({ key, factory });
  return {
    get,
    getMany: (keys, load) => Promise.all(keys.map((key) => get(key, load))),
    set: (key, value) => cache.set({ key, value }),
    delete: (key) => cache.delete({ key }),
  };
}

/** Read-through caches of any value. All but `bentocache memory` keep it on one Redis node. */
export const CACHE_CLIENTS: Readonly<Record<CacheName, OpenClient>> = {
  'Ringway cache': (server) => openCache(server),
  'Ringway uncompressed': (server) => openCache(server, { compressAbove: Infinity }),
  'Ringway local tier': (server) => openCache(server, { local: { maxEntries: LOCAL_ENTRIES, ttl: TTL_MS } }),
  'Ringway tagged': openTaggedCache,
  'Ringway fixed': (server) => openCache(server, { coordinate: false }),

  async 'cache-manager'(server) {
    const { createCache } = await import('cache-manager');
    const { createKeyv } = await import('@keyv/redis');
    const cache = createCache({ stores: [createKeyv(redisUrl(server), { throwOnErrors: true })], ttl: TTL_MS });
    return {
      get: (key, load) => cache.wrap(key, load),
      getMany: (keys) => cache.mget(keys),
      set: (key, value) => cache.set(key, value),
      delete: (key) => cache.del(key),
    };
  },

  async bentocache(server) {
    const { redisDriver } = await import('bentocache/drivers/redis');
    const connection = await connectIoredis(server);
    return openBentocache((store) => store.useL2Layer(redisDriver({ connection })));
  },

  async 'bentocache memory'() {
    const { memoryDriver } = await import('bentocache/drivers/memory');
    // Serializing is what keeps one caller's edits from the next.
    return openBentocache((store) => store.useL1Layer(memoryDriver({ maxItems: LOCAL_ENTRIES, serialize: true })));
  },

  /** It leaves storage to its user, and gets the least that works: JSON over node-redis. */
  async cachified(server) {
    const { cachified, createCacheEntry } = await import('@epic-web/cachified');
    const redis = await connectNodeRedis(server);
    const options = { expiration: { type: 'PX', value: TTL_MS } } as const;
    const cache: CachifiedStore = {
      get: (key) => redis.get(key).then((json) => (json === null ? null : JSON.parse(json))),
      set: (key, entry) => redis.set(key, JSON.stringify(entry), options),
      delete: (key) => redis.del(key),
    };
    const get = (key: string, getFreshValue: Load): Promise<unknown> =>
      cachified({ key, cache, ttl: TTL_MS, getFreshValue });
    return {
      get,
      getMany: (keys, load) => Promise.all(keys.map((key) => get(key, load))),
      set: (key, value) => cache.set(key, createCacheEntry(value, { ttl: TTL_MS })) as Promise<unknown>,
      delete: (key) => cache.delete(key) as Promise<unknown>,
    };
  },
};
