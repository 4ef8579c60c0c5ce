import type { Fault } from '../command.ts';
import { askFacts, type Facts, faultOf, numberIn } from '../fleet/facts.ts';
import type { Server } from '../fleet/servers.ts';

/** What memcached's `stats` and Redis's `INFO` call each counter. */
const NAMES = {
  uptimeSeconds: { stats: 'uptime', info: 'uptime_in_seconds' },
  hits: { stats: 'get_hits', info: 'keyspace_hits' },
  misses: { stats: 'get_misses', info: 'keyspace_misses' },
  evictions: { stats: 'evictions', info: 'evicted_keys' },
  items: { stats: 'curr_items', info: 'keys' },
  memoryBytes: { stats: 'bytes', info: 'used_memory' },
  memoryLimitBytes: { stats: 'limit_maxbytes', info: 'maxmemory' },
};

/** A server's counters at one moment. `undefined` is what it does not tell. */
export type Counters = Readonly<Record<keyof typeof NAMES, number | undefined>>;

export const UNTOLD = countersIn({}, 'stats');

export interface Sample {
  readonly server: Server;
  readonly counters?: Counters;
  readonly error?: Fault;
}

export async function takeSample(server: Server): Promise<Sample> {
  try {
    const counters = countersOf(await askFacts(server), server);
    if (counters.hits !== undefined) return { server, counters };
    return { server, error: { code: 'REFUSED', message: 'the server does not show this user its statistics' } };
  } catch (thrown) {
    return { server, error: faultOf(thrown, server) };
  }
}

function countersOf(facts: Facts, { address }: Server): Counters {
  if (!('info' in facts)) return countersIn(facts.stats, 'stats');
  // INFO leaves an empty database out, and gives 0 for memory without a limit.
  const [, keys = '0'] = /\bkeys=(\d+)/.exec(facts.info[`db${address.database}`] ?? '') ?? [];
  const counters = countersIn({ ...facts.info, keys }, 'info');
  return { ...counters, memoryLimitBytes: counters.memoryLimitBytes || undefined };
}

function countersIn(fields: Readonly<Record<string, string>>, reply: 'stats' | 'info'): Counters {
  const read = Object.entries(NAMES).map(([counter, names]) => [counter, numberIn(fields[names[reply]])]);
  return Object.fromEntries(read) as Counters;
}
