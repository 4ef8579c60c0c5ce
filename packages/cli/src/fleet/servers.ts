import { readFile } from 'node:fs/promises';
import { type ConnectionOptions, createSecureContext } from 'node:tls';
import { inspect } from 'node:util';
import { type GroupSettings, messageOf, type NodeAddress } from '@ringway/contract';
import { groupName, mapInChunks, nodeId } from '@ringway/core';
import { createDiscovery } from '@ringway/discovery';
import { checkTlsIsUsed, finiteDuration, parseFleetUrl } from '@ringway/options';
import { nodeName } from '@ringway/ring';
import { storeSettingsOf } from '@ringway/wiring';
import { UsageError } from '../usage-error.ts';
import type { Membership } from './groups.ts';
import { type CacheConfiguration, withFleet } from './read-url.ts';

/** A cache's deadline suits hosts next to the nodes. A person may be further off, and would rather wait. */
const LEAST_TIMEOUT_MS = 2000;
/** Well inside the usual limits on open files. */
const MAX_SOCKETS = 128;

export interface ConnectionFlags {
  readonly timeout?: string;
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
}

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
export async function listServers(configuration: CacheConfiguration, flags: ConnectionFlags): Promise<Server[]> {
  await withFleet(configuration, () => {});
  const { nodes, settings } = configuration;
  const { discover, gutter, bus } = settings;
  const timeoutMs = timeoutOf(configuration, flags);
  const tls = await readTls(flags);
  const connectTimeout = flags.timeout === undefined ? settings.connectTimeout : timeoutMs;
  const shared = storeSettingsOf({ ...settings, timeout: timeoutMs, connectTimeout, tls });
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
  for (const [role, url] of Object.entries({ gutter, bus })) {
    if (url !== undefined) add(role as Role, parseFleetUrl(url, { what: role }).nodes);
  }
  const listed = [...servers.values()];
  const addresses = listed.map(({ address }) => address);
  const option = flags.ca === undefined ? flags.cert && '--cert' : '--ca';
  if (option) checkTlsIsUsed(addresses, { tls }, option);
  return listed;
}

export function timeoutOf({ settings }: CacheConfiguration, { timeout }: ConnectionFlags): number {
  return timeout === undefined
    ? Math.max(settings.timeout ?? 0, LEAST_TIMEOUT_MS)
    : finiteDuration(timeout, '--timeout');
}

export function visitAll<T>(servers: readonly Server[], visit: (server: Server) => Promise<T>): Promise<T[]> {
  return mapInChunks(servers, visit, MAX_SOCKETS);
}

export function labelOf({ node, role, part }: Label): string {
  const remarks = [role !== 'fleet' && role, part !== 'primary' && part !== 'group' && part].filter(Boolean);
  return remarks.length === 0 ? node : `${node} (${remarks.join(', ')})`;
}

export async function readTls({ ca, cert, key }: ConnectionFlags): Promise<ConnectionOptions> {
  if ((cert === undefined) !== (key === undefined)) throw new UsageError('--cert and --key go together');
  const tls = { ca: await readPem('--ca', ca), cert: await readPem('--cert', cert), key: await readPem('--key', key) };
  try {
    if (cert !== undefined) createSecureContext(tls);
  } catch (error) {
    throw new UsageError(`--cert and --key must be a certificate and its unencrypted key (${messageOf(error)})`);
  }
  return tls;
}

async function readPem(flag: string, path: string | undefined): Promise<string | undefined> {
  if (path === undefined) return undefined;
  const pem = await readFile(path, 'utf8').catch((error: unknown) => {
    throw new UsageError(`Cannot read the file for ${flag}: ${messageOf(error)}`);
  });
  if (!pem.includes('-----BEGIN ')) throw new UsageError(`${flag} needs a PEM file, and ${inspect(path)} is not one`);
  return pem;
}
