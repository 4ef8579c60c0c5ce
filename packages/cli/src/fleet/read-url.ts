import { type NodeAddress, RingwayError } from '@ringway/contract';
import type { Fleet } from '@ringway/core';
import {
  CACHE_READERS,
  type CacheSettings,
  type Configuration,
  parseFleetUrl,
  readConfiguration,
} from '@ringway/options';
import { openFleet } from '@ringway/wiring';
import { withStandIns } from './stand-in.ts';

export type CacheConfiguration = Configuration<CacheSettings>;

export function readUrl(url: string): CacheConfiguration {
  return readConfiguration(CACHE_READERS, url, undefined, 'a cache');
}

/** The nodes of the gutter or the bus, if there is one. */
export function nodesOf(role: 'gutter' | 'bus', { settings }: CacheConfiguration): NodeAddress[] {
  const url = settings[role];
  return url === undefined ? [] : parseFleetUrl(url, { what: role }).nodes;
}

/**
 * Lends `use` the fleet that a cache would build from the nodes in the URL, and refuses what a cache would.
 * It does no I/O, so a cluster or a Sentinel group appears as one node.
 */
export async function withFleet<T>(configuration: CacheConfiguration, use: (fleet: Fleet) => T): Promise<T> {
  const settings = { ...configuration.settings, discover: undefined, coordinate: false };
  const { fleet, steering } = await openFleet(withStandIns({ ...configuration, settings }), 'cache');
  try {
    return use(fleet);
  } finally {
    steering.stop();
    await fleet.close();
  }
}

export function refuseDiscovery({ settings }: CacheConfiguration): void {
  if (settings.discover === undefined) return;
  throw new RingwayError(
    'INVALID_URL',
    `With discover=${settings.discover} the URL does not list the nodes, and this command looks nothing up. ` +
      'Run ringway doctor, which prints the nodes that it finds, and list those in place of discover',
  );
}
