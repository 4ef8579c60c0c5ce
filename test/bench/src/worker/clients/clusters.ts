import type { ClusterName } from '../../job.ts';
import { openRouter } from './bare.ts';
import { type OpenClient, TTL_MS } from './client.ts';
import { redisUrl } from './redis-connections.ts';

/** Clients of a Redis Cluster, set up as they are for one node. They are given one of its nodes. */
export const CLUSTER_CLIENTS: Readonly<Record<ClusterName, OpenClient>> = {
  'Ringway cluster': ({ host, port }, setup) => openRouter(`redis+cluster://${host}:${port}`, setup),
  'Ringway without WAIT': ({ host, port }, setup) =>
    openRouter(`redis+cluster://${host}:${port}?confirm=primary`, setup),

  async 'node-redis cluster'(server) {
    const { createCluster } = await import('redis');
    const client = createCluster({ rootNodes: [{ url: redisUrl(server) }], commandOptions: { timeout: undefined } });
    await client.connect();
    const options = { expiration: { type: 'PX', value: TTL_MS } } as const;
    return {
      get: (key) => client.get(key),
      getMany: (keys) => Promise.all(keys.map((key) => client.get(key))),
      set: (key, value) => client.set(key, value as string, options),
      delete: (key) => client.del(key),
    };
  },

  async 'ioredis cluster'(server) {
    const { Cluster } = await import('ioredis');
    const client = new Cluster([server], { enableAutoPipelining: true, lazyConnect: true });
    await client.connect();
    return {
      get: (key) => client.get(key),
      getMany: (keys) => Promise.all(keys.map((key) => client.get(key))),
      set: (key, value) => client.set(key, value as string, 'PX', TTL_MS),
      delete: (key) => client.del(key),
    };
  },
};
