import { setMaxListeners } from 'node:events';
import { isIP } from 'node:net';
import { messageOf, type NodeAddress, networkClock, RingwayError, timeLimit } from '@ringway/contract';
import type { DiscoveryKind } from '@ringway/options';
import { isSocketPath, nodeName } from '@ringway/ring';
import { addressLookUp, srvLookUp } from './dns.ts';
import { clusterLookUp } from './elasticache.ts';
import type { DiscoverySettings, LookUp } from './look-up.ts';

/** One look-up. It gives the whole fleet, sorted, or rejects with `DISCOVERY_FAILED`, as it does when aborted. */
export type Discover = (signal: AbortSignal) => Promise<NodeAddress[]>;

const LOOK_UPS: Record<DiscoveryKind, (seed: NodeAddress, settings: DiscoverySettings) => LookUp> = {
  dns: addressLookUp,
  srv: srvLookUp,
  elasticache: clusterLookUp,
};

/** The fleet is the nodes behind all the seeds. Each inherits its seed's settings, apart from the name. */
export function createDiscovery(
  kind: DiscoveryKind,
  seeds: readonly NodeAddress[],
  settings: DiscoverySettings,
): Discover {
  checkSeeds(kind, seeds);
  const sources = seeds.map((seed) => seedSource(kind, seed, settings));

  return async (signal) => {
    const lookup = timeLimit(networkClock, settings.timeoutMs, signal);
    setMaxListeners(sources.length, lookup.signal);
    try {
      // One failed seed fails them all: the others' nodes alone would look like a smaller fleet.
      return distinctAndSorted((await Promise.all(sources.map((source) => source(lookup.signal)))).flat());
    } finally {
      lookup.lift();
      lookup.abort();
    }
  };
}

function checkSeeds(kind: DiscoveryKind, seeds: readonly NodeAddress[]): void {
  if (seeds.some(({ backend, host }) => backend === 'memory' || isSocketPath(host))) {
    throw new RingwayError('INVALID_OPTION', 'Discovery needs a URL with host names, not memory:// or socket paths');
  }
  if (kind === 'elasticache' && seeds.some(({ backend }) => backend !== 'memcached')) {
    throw new RingwayError('INVALID_OPTION', "Discovery by 'elasticache' needs a memcached configuration endpoint");
  }
}

function seedSource(kind: DiscoveryKind, seed: NodeAddress, settings: DiscoverySettings): Discover {
  const find = LOOK_UPS[kind](seed, settings);
  const { name: _, ...inherited } = seed;
  // The look-up gives addresses, but the certificates are for the name.
  const certified = kind === 'dns' && seed.tls && !isIP(seed.host) ? { servername: seed.host } : {};
  return async (signal) => {
    try {
      signal.throwIfAborted();
      const endpoints = await find(signal);
      if (endpoints.length === 0) throw new Error('the answer holds no nodes');
      return endpoints.map(({ host, port }) => ({ ...inherited, ...certified, host: host.toLowerCase(), port }));
    } catch (error) {
      const cause: unknown = signal.aborted ? signal.reason : error;
      // A connection that failed on each of several addresses has a code but no message.
      const reason = messageOf(cause) || (cause as NodeJS.ErrnoException).code;
      const node = kind === 'elasticache' ? nodeName(inherited) : seed.host;
      throw new RingwayError('DISCOVERY_FAILED', `Discovery (${kind}) of ${node} failed: ${reason}`, { node, cause });
    }
  };
}

/** DNS shuffles its answers, and some placements depend on order, so every process must sort alike. */
function distinctAndSorted(nodes: readonly NodeAddress[]): NodeAddress[] {
  const byName = new Map(nodes.map((node) => [nodeName(node), node]));
  return [...byName].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, node]) => node);
}
