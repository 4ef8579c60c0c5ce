import type { NodeAddress } from '@ringway/contract';
import type { MemcachedFacts } from '@ringway/memcached';
import type { RedisFacts } from '@ringway/redis';
import { askFacts, type Fault, faultOf, numberIn } from '../fleet/facts.ts';
import type { Server } from '../fleet/servers.ts';

/** A server's counters at one moment. `undefined` is what it does not tell. */
export interface Counters {
  readonly uptimeSeconds: number | undefined;
  readonly hits: number | undefined;
  readonly misses: number | undefined;
  readonly evictions: number | undefined;
  readonly items: number | undefined;
  readonly memoryBytes: number | undefined;
  readonly memoryLimitBytes: number | undefined;
}

export interface Sample {
  readonly server: Server;
  readonly counters?: Counters;
  readonly error?: Fault;
}

export async function takeSample(server: Server): Promise<Sample> {
  try {
    const facts = await askFacts(server);
    const counters = 'info' in facts ? redisCounters(facts, server.address) : memcachedCounters(facts);
    if (counters.hits !== undefined) return { server, counters };
    return { server, error: { code: 'REFUSED', message: 'the server does not show this user its statistics' } };
  } catch (thrown) {
    return { server, error: faultOf(thrown, server) };
  }
}

function memcachedCounters({ stats }: MemcachedFacts): Counters {
  return {
    uptimeSeconds: numberIn(stats.uptime),
    hits: numberIn(stats.get_hits),
    misses: numberIn(stats.get_misses),
    evictions: numberIn(stats.evictions),
    items: numberIn(stats.curr_items),
    memoryBytes: numberIn(stats.bytes),
    memoryLimitBytes: numberIn(stats.limit_maxbytes),
  };
}

function redisCounters({ info }: RedisFacts, { database }: NodeAddress): Counters {
  // INFO leaves an empty database out.
  const [, keys = '0'] = /\bkeys=(\d+)/.exec(info[`db${database}`] ?? '') ?? [];
  return {
    uptimeSeconds: numberIn(info.uptime_in_seconds),
    hits: numberIn(info.keyspace_hits),
    misses: numberIn(info.keyspace_misses),
    evictions: numberIn(info.evicted_keys),
    items: numberIn(keys),
    memoryBytes: numberIn(info.used_memory),
    memoryLimitBytes: numberIn(info.maxmemory) || undefined,
  };
}
