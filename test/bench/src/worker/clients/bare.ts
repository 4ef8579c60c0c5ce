import type { BareName } from '../../job.ts';
import { type Client, type OpenClient, ringwayLimits, type Setup, TIMEOUT_MS, TTL_MS, TTL_SECONDS } from './client.ts';
import { connectMemcache, memcachedUrl } from './memcached-connections.ts';
import { connectIoredis, connectNodeRedis, redisUrl } from './redis-connections.ts';

/** The Redis clients offer both: a short reply costs them less as a string, and a long one as a Buffer. */
const BUFFERS_FROM_BYTES = 10_000;

export async function openRouter(url: string, setup: Setup): Promise<Client> {
  const { createRouter } = await import('ringway');
  const router = await createRouter(url, ringwayLimits(setup));
  const options = { ttl: TTL_MS };
  return {
    get: (key) => router.get(key),
    getMany: (keys) => router.getMany(keys),
    set: (key, value) => router.set(key, value as string, options),
    delete: (key) => router.delete(key),
  };
}

/** Clients that store text as it is. */
export const BARE_CLIENTS: Readonly<Record<BareName, OpenClient>> = {
  'Ringway meta': (server, setup) => openRouter(`${memcachedUrl(server)}?protocol=meta`, setup),
  'Ringway memjs': (server, setup) => openRouter(memcachedUrl(server), setup),
  'Ringway Redis': (server, setup) => openRouter(redisUrl(server), setup),

  async memcache(server) {
    const client = await connectMemcache(server);
    return {
      get: (key) => client.get(key),
      getMany: (keys) => client.gets(keys),
      set: (key, value) => client.set(key, value as string, TTL_SECONDS),
      delete: (key) => client.delete(key),
    };
  },

  async memjs({ host, port }) {
    const { default: memjs } = await import('memjs');
    const seconds = TIMEOUT_MS / 1000;
    const client = memjs.Client.create(`${host}:${port}`, { timeout: seconds, conntimeout: seconds });
    const options = { expires: TTL_SECONDS };
    return {
      get: (key) => client.get(key),
      getMany: (keys) => Promise.all(keys.map((key) => client.get(key))),
      set: (key, value) => client.set(key, value as string, options),
      delete: (key) => client.delete(key),
      unwrap: (result) => (result as { value: unknown }).value,
    };
  },

  async 'node-redis'(server, { valueBytes }) {
    const { RESP_TYPES } = await import('redis');
    const client = await connectNodeRedis(server);
    const reader =
      valueBytes < BUFFERS_FROM_BYTES ? client : client.withTypeMapping({ [RESP_TYPES.BLOB_STRING]: Buffer });
    const options = { expiration: { type: 'PX', value: TTL_MS } } as const;
    return {
      get: (key) => reader.get(key),
      getMany: (keys) => reader.mGet(keys),
      set: (key, value) => client.set(key, value as string, options),
      delete: (key) => client.del(key),
    };
  },

  async ioredis(server, { valueBytes }) {
    const client = await connectIoredis(server);
    const asText = valueBytes < BUFFERS_FROM_BYTES;
    return {
      get: (key) => (asText ? client.get(key) : client.getBuffer(key)),
      getMany: (keys) => (asText ? client.mget(keys) : client.mgetBuffer(keys)),
      set: (key, value) => client.set(key, value as string, 'PX', TTL_MS),
      delete: (key) => client.del(key),
    };
  },
};
