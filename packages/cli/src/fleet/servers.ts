import type { GroupSettings, NodeAddress } from '@ringway/contract';
import { groupName, mapInChunks, nodeId } from '@ringway/core';
import { createDiscovery } from '@ringway/discovery';
import { nodeName } from '@ringway/ring';
import { storeSettingsOf } from '@ringway/wiring';
import type { Membership } from './groups.ts';
import { type CacheConfiguration, nodesOf, withFleet } from './read-url.ts';

/** Well inside the usual limits on open files. */
const MAX_SOCKETS = 128;

/** The part of the URL that names a server. */
export type Role = 'fleet' | 'gutter' | 'bus';

export interface Server {
  readonly name: string;
  readonly role: Role;
  readonly address: NodeAddress;
  readonly settings: GroupSettings;
  readonly membership?: Membership | undefined;
}

/** How a report names a server. */
export interface Label {
  readonly node: string;
  readonly role: Role;
  /** In a cluster or a Sentinel group. */
  readonly part?: Membership['part'] | undefined;
}

/**
 * Every server that a cache on this URL would use, after a look-up if the URL asks for discovery.
 * A cluster or a Sentinel group is one entry, for `expandGroups`.
 */
export async function listServers(configuration: CacheConfiguration): Promise<Server[]> {
  await withFleet(configuration, () => {});
  const { nodes, settings } = configuration;
  const { discover } = settings;
  const shared = storeSettingsOf(settings);
  const { timeoutMs, tls } = shared;
  const found =
    typeof discover === 'string'
      ? await createDiscovery(discover, nodes, { timeoutMs, tls })(new AbortController().signal)
      : nodes;

  const certified = ({ servername }: NodeAddress): object => (servername ? { tls: { servername, ...tls } } : {});
  const servers = new Map<string, Server>();
  const add = (role: Role, addresses: readonly NodeAddress[]): void => {
    for (const address of addresses) {
      const name = address.group ? groupName(addresses) : nodeName(address);
      const id = address.group ? name : nodeId(address);
      const membership = address.group && ({ part: 'group', seeds: addresses } as const);
      if (!servers.has(id))
        servers.set(id, { name, role, address, settings: { ...shared, ...certified(address), name }, membership });
    }
  };
  add('fleet', found);
  add('gutter', nodesOf('gutter', configuration));
  add('bus', nodesOf('bus', configuration));
  return [...servers.values()];
}

export function visitAll<T>(servers: readonly Server[], visit: (server: Server) => Promise<T>): Promise<T[]> {
  return mapInChunks(servers, visit, MAX_SOCKETS);
}

export function labelOf({ node, role, part }: Label): string {
  const remarks = [role !== 'fleet' && role, part !== 'primary' && part !== 'group' && part].filter(Boolean);
  return remarks.length === 0 ? node : `${node} (${remarks.join(', ')})`;
}
