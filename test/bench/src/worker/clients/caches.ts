import type { Cache as CachifiedStore } from '@epic-web/cachified';
import type { bentostore } from 'bentocache';
import type { Cache, CacheOptions, CallOptions } from 'ringway';
import type { Address, CacheName } from '../../job.ts';
import {
  type Client,
  type Load,
  type OpenClient,
  ringwayLimits,
  type Setup,
  TIMEOUT_MS,
  TTL_MS,
  TTL_SECONDS,
} from './client.ts';
import { connectMemcache, memcachedUrl } from './memcached-connections.ts';
import { connectIoredis, connectNodeRedis, redisUrl } from './redis-connections.ts';

const LOCAL_ENTRIES = 20_000;

async function connectCache(url: string, setup: Setup, options: CacheOptions = {}): Promise<Cache> {
  const { createCache } = await import('ringway');
  // Encoding 256 values of 500 KB can block the process for longer than the default lease, and lose the fills.
  const lease = setup.defaults ? {} : { leaseTtl: TIMEOUT_MS };
  return createCache(url, { ttl: TTL_MS, ...lease, ...ringwayLimits(setup), ...options });
}

async function openCache(url: string, setup: Setup, options?: CacheOptions): Promise<Client> {
  return clientOf(await connectCache(url, setup, options));
}

/** Each key has a tag of its own, so that no two hits share the read of a mark. */
async function openTaggedCache(server: Address, setup: Setup): Promise<Client> {
  const cache = await connectCache(redisUrl(server), setup);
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

/** Read-through caches of any value. They keep it on one Redis node, unless the name says otherwise. */
export const CACHE_CLIENTS: Readonly<Record<CacheName, OpenClient>> = {
  'Ringway cache': (server, setup) => openCache(redisUrl(server), setup),
  'Ringway cache, memjs': (server, setup) => openCache(memcachedUrl(server), setup),
  'Ringway cache, meta': (server, setup) => openCache(`${memcachedUrl(server)}?protocol=meta`, setup),
  'Ringway uncompressed': (server, setup) => openCache(redisUrl(server), setup, { compressAbove: Infinity }),
  // Its server is killed before the timing, and a process that cannot renew its view lease passes its tier by.
  'Ringway local tier': (server, setup) =>
    openCache(redisUrl(server), setup, { local: { maxEntries: LOCAL_ENTRIES, ttl: TTL_MS }, coordinate: false }),
  'Ringway tagged': openTaggedCache,
  'Ringway fixed': (server, setup) => openCache(redisUrl(server), setup, { coordinate: false }),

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

  /** Its Redis tier alone. It logs a failed request and carries on by default, which would hide one from the checks. */
  async 'layered-loader'(server) {
    const { Loader, RedisCache } = await import('layered-loader');
    // Its types name ioredis 5. It only calls commands on the client, and those are the same in 6.
    const redis = (await connectIoredis(server)) as unknown as ConstructorParameters<typeof RedisCache>[0];
    const fail = (error: Error): never => {
      throw error;
    };
    const loader = new Loader<unknown, { key: string; load: Load }, Load>({
      asyncCache: new RedisCache(redis, { json: true, ttlInMsecs: TTL_MS }),
      cacheKeyFromLoadParamsResolver: ({ key }) => key,
      // A batch needs this for the memory tier, which is off, and to store its misses, of which it has none.
      cacheKeyFromValueResolver: () => '',
      dataSourceGetOneFn: async ({ load }) => load(),
      dataSourceGetManyFn: async (keys, load) => keys.map(() => load?.()),
      loadErrorHandler: fail,
      cacheUpdateErrorHandler: fail,
    });
    return {
      get: (key, load) => loader.get({ key, load }),
      getMany: (keys, load) => loader.getMany(keys, load),
      set: (key, value) => loader.forceSetValue(key, value),
      delete: (key) => loader.invalidateCacheFor(key),
    };
  },

  /** The read-through that an application writes by hand, with no guard against any race. */
  async 'memcache with JSON'(server) {
    const client = await connectMemcache(server);
    const set = (key: string, value: unknown): Promise<boolean> => client.set(key, JSON.stringify(value), TTL_SECONDS);
    async function get(key: string, load: Load): Promise<unknown> {
      const json = await client.get(key);
      if (json !== undefined) return JSON.parse(json);
      const value = await load();
      await set(key, value);
      return value;
    }
    return {
      get,
      getMany: (keys, load) => Promise.all(keys.map((key) => get(key, load))),
      set,
      delete: (key) => client.delete(key),
    };
  },
};
