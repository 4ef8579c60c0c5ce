import { invalidOption } from '@ringway/options';
import { type Fleet, type FleetOptions, startSeparateServers } from './fleet/fleet.ts';
import type { ClusterFleet, ClusterFleetOptions, SentinelFleet, SentinelFleetOptions } from './replicated/api.ts';
import { startCluster } from './replicated/cluster/fleet.ts';
import { startSentinelGroup } from './replicated/sentinel/fleet.ts';

/**
 * Starts an empty Redis Cluster on loopback ports, and resolves once it serves every slot and its replicas are in step.
 *
 * @example
 * import { startFleet } from 'ringway/testing';
 *
 * await using fleet = await startFleet({ backend: 'redis+cluster', shards: 3 });
 * await fleet.shards[0]?.failover();
 */
export function startFleet(options: ClusterFleetOptions): Promise<ClusterFleet>;
/** Starts an empty Redis primary, its replicas and their sentinels, and resolves once they all know each other. */
export function startFleet(options: SentinelFleetOptions): Promise<SentinelFleet>;
/** Starts a Redis Cluster or a Sentinel group, for a test that runs on both. */
export function startFleet(options: ClusterFleetOptions | SentinelFleetOptions): Promise<ClusterFleet | SentinelFleet>;
/**
 * Starts real, empty servers on loopback ports, and resolves once all of them take requests.
 *
 * @example
 * import { createCache } from 'ringway';
 * import { startFleet } from 'ringway/testing';
 *
 * await using fleet = await startFleet({ backend: 'memcached', nodes: 3 });
 * const cache = await createCache(fleet.url);
 */
export function startFleet(options: FleetOptions): Promise<Fleet>;
export async function startFleet(
  options: FleetOptions | ClusterFleetOptions | SentinelFleetOptions,
): Promise<Fleet | ClusterFleet | SentinelFleet> {
  const backend = options?.backend;
  switch (options?.backend) {
    case 'memcached':
    case 'redis':
      return startSeparateServers(options);
    case 'redis+cluster':
      return startCluster(options);
    case 'redis+sentinel':
      return startSentinelGroup(options);
    default:
      throw invalidOption('backend', "'memcached', 'redis', 'redis+cluster' or 'redis+sentinel'", backend);
  }
}
