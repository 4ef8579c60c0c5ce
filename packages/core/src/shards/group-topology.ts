import type { NodeAddress } from '@ringway/contract';
import { formatFleetUrl } from '@ringway/options';
import { nodeName } from '@ringway/ring';
import type { Member, Topology } from '../route/topology.ts';

/** Names a group by its URL, without logins and with its seeds in order. */
export function groupName(seeds: readonly NodeAddress[]): string {
  return formatFleetUrl(seeds.toSorted((a, b) => (nodeName(a) < nodeName(b) ? -1 : 1)));
}

/**
 * A group as one member that holds every key. Its servers carry their keys along when slots move or a primary fails
 * over, so neither is a change of the fleet.
 */
export function groupTopology(seeds: readonly NodeAddress[]): Topology {
  const id = groupName(seeds.map((seed) => ({ ...seed, tls: false })));
  const member: Member = { id, address: seeds[0] as NodeAddress, index: 0 };
  const members = [member];
  const topology = { members, signature: id, owner: () => member, holders: () => members, without: () => topology };
  return topology;
}
