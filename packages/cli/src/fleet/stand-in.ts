import type { NodeAddress } from '@ringway/contract';
import { groupName } from '@ringway/core';
import type { CacheConfiguration } from './read-url.ts';

/** Turning TLS on moves no key, so it changes no name. */
export function standInName(seeds: readonly NodeAddress[]): string {
  return groupName(seeds.map((seed) => ({ ...seed, tls: false })));
}

/**
 * Puts one plain node, named by `standInName`, in the place of each cluster or Sentinel group. To a change of the
 * fleet a group is one node, and a fleet of stand-ins can be built without asking any server.
 */
export function withStandIns(configuration: CacheConfiguration): CacheConfiguration {
  return {
    ...configuration,
    nodes: standIn(configuration.nodes),
    readUrl(...args) {
      const { nodes, parameters } = configuration.readUrl(...args);
      return { nodes: standIn(nodes), parameters };
    },
  };
}

function standIn(nodes: readonly NodeAddress[]): NodeAddress[] {
  const [seed] = nodes;
  if (!seed?.group) return [...nodes];
  return [{ ...seed, group: undefined, host: standInName(nodes), port: 0 }];
}
