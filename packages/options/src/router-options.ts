import type { ConnectionOptions } from 'node:tls';
import { type Clock, type Duration, type LoginProvider, RingwayError, type StoreFactory } from '@ringway/contract';
import { PLACEMENTS, type Placement } from '@ringway/ring';
import type { FleetUrl, SetNodesOptions } from './change-options.ts';
import { DEFAULTS } from './defaults.ts';
import { GROUP_READERS, type GroupOptions } from './group-options.ts';
import {
  checked,
  duration,
  finiteDuration,
  flag,
  invalidOption,
  login,
  numberWhere,
  oneOf,
  positiveDuration,
  type Read,
  type Reader,
  removed,
  wholeNumber,
} from './readers.ts';

/** Where `discover` looks: a name's addresses, its SRV records, or an ElastiCache configuration endpoint. */
export type DiscoveryKind = 'dns' | 'srv' | 'elasticache';

/** Gives the fleet's current URL. A bare list of hosts takes its scheme and login from the URL at creation. */
export type DiscoverFunction = (context: { readonly signal: AbortSignal }) => FleetUrl | PromiseLike<FleetUrl>;

/** The options of a router, which a cache has too. A scalar one may also be a URL parameter, which then wins. */
export interface RouterOptions extends SetNodesOptions, GroupOptions {
  /** The deadline of one request to a node. Default 250 ms. */
  readonly timeout?: Duration | undefined;
  /** The deadline for opening a connection. Default 2 s, or `timeout` if that is longer. */
  readonly connectTimeout?: Duration | undefined;
  /** How often a node that is down is probed: at most 1 s. Default 500 ms. */
  readonly probeInterval?: Duration | undefined;
  /** The most that is stored under one key. Default 1,047,552, which fits memcached's default limit. */
  readonly maxValueBytes?: number | undefined;
  /** How many distinct nodes hold each key. Default 1. */
  readonly replicas?: number | undefined;
  /** How many distinct nodes hold each tag's mark and each filter block. Default `replicas`. */
  readonly markReplicas?: number | undefined;
  /** The URL of a spare pool that stands in for nodes that are down. Not together with `replicas`. */
  readonly gutter?: FleetUrl;
  /** The longest that anything lives in the gutter. Default 10 s. */
  readonly gutterTtl?: Duration | undefined;
  /** Default `'ringway'`; the others put keys where another client does. */
  readonly placement?: Placement | undefined;
  /** An opener and a closer, such as `'{}'`. Only the part of a key between them is hashed. */
  readonly hashTag?: string | undefined;
  /** Default 2,048. */
  readonly pointsPerWeight?: number | undefined;
  /**
   * Follows a record of the fleet that the nodes hold, so that all processes change it together. A string names the
   * record, and `false` fixes the fleet. Default on for a cache, and for a router only with `discover`.
   */
  readonly coordinate?: boolean | string | undefined;
  /** How long a list of nodes must be the only one that processes want before the fleet follows it. Default 30 s. */
  readonly settleFor?: Duration | undefined;
  /** How long a node is down before the others take its keys. Default 30 s; for a router `Infinity`, which is never. */
  readonly ejectAfter?: Duration | undefined;
  /** For how long one reading of the record is trusted. The process that makes the record decides. Default 3 s. */
  readonly viewLease?: Duration | undefined;
  /** Signs the record. With it, this process's login also goes to hosts that only the record names. */
  readonly fleetSecret?: string | undefined;
  /** Finds the nodes by looking the URL's hosts up, or by calling a function, and follows their changes. */
  readonly discover?: DiscoveryKind | DiscoverFunction | undefined;
  /** Default 10 s. */
  readonly discoverEvery?: Duration | undefined;
  /** The name servers for discovery. Default the system's. */
  readonly dnsServers?: readonly string[] | undefined;
  /** memcached's protocol. Default `'binary'`. */
  readonly protocol?: 'binary' | 'meta' | undefined;
  /** The user for the servers whose URL names none. */
  readonly username?: string | LoginProvider | undefined;
  /**
   * The password for the servers whose URL has none. It is taken as it is, with no escapes. A function, here or for
   * `username`, is asked for each connection, and again before a token lapses.
   */
  readonly password?: string | LoginProvider | undefined;
  /** `4` or `6` connects to a host name's addresses of that family only. Default 0, which tries both. */
  readonly family?: 0 | 4 | 6 | undefined;
  /** For `rediss://`, `valkeys://` and `memcacheds://`: a private CA, a client certificate and the like. Refused if no URL uses TLS. */
  readonly tls?: ConnectionOptions | undefined;
  /** Stores of your own, by URL scheme. */
  readonly stores?: Readonly<Record<string, StoreFactory>> | undefined;
  /** For tests. */
  readonly clock?: Clock | undefined;
}

const HOUR_MS = 3_600_000;

/** The parser of the URL checks it, and knows how not to print a password. */
export function fleetUrl(value: unknown): FleetUrl {
  return value as FleetUrl;
}

function probeInterval(value: unknown, name: string): number {
  const intervalMs = finiteDuration(value, name);
  if (intervalMs > 1000) throw invalidOption(name, 'at most 1 s', value);
  return intervalMs;
}

function phaseLength(value: unknown, name: string): number {
  const lengthMs = duration(value, name);
  if (lengthMs > 24 * 7 * HOUR_MS) throw invalidOption(name, 'at most 7 days', value);
  return lengthMs;
}

/** A name is any text that does not read as true or false. */
function coordinate(value: unknown, name: string): boolean | string {
  try {
    return flag(value, name);
  } catch {
    if (typeof value === 'string' && value.trim() !== '') return value.trim();
    throw invalidOption(name, "true, false or the record's name", value);
  }
}

/** Whether `viewLease` can be this many milliseconds. */
export function isViewLease(leaseMs: number): boolean {
  return leaseMs >= 20 && leaseMs <= 600_000;
}

function viewLease(value: unknown, name: string): number {
  const leaseMs = duration(value, name);
  if (!isViewLease(leaseMs)) throw invalidOption(name, "from 20 ms to 10 minutes, such as '3s'", value);
  return leaseMs;
}

/** Its value never reaches a message. */
function fleetSecret(value: unknown, name: string): string {
  if (typeof value === 'string' && value.trim() !== '') return value.trim();
  throw new RingwayError('INVALID_OPTION', `${name} must be a string that is not empty`);
}

const discoveryKind = oneOf<DiscoveryKind>(['dns', 'srv', 'elasticache']);

/** The options that belong to one fleet's URL, and so may differ between the two sides of a change. */
export const LAYOUT_READERS = {
  replicas: wholeNumber(1, 16),
  markReplicas: wholeNumber(1, 16),
  placement: oneOf(PLACEMENTS),
  hashTag: checked<string>("two characters, such as '{}'", (tag) => typeof tag === 'string'),
  pointsPerWeight: wholeNumber(1),
};

export const PACE_READERS = { announceFor: phaseLength, switchFor: phaseLength };

export const ROUTER_READERS = {
  timeout: finiteDuration,
  connectTimeout: finiteDuration,
  probeInterval,
  maxValueBytes: wholeNumber(1024, 128 * 1024 * 1024),
  ...LAYOUT_READERS,
  ...GROUP_READERS,
  gutter: fleetUrl,
  gutterTtl: finiteDuration,
  previous: removed,
  phase: removed,
  since: removed,
  ...PACE_READERS,
  coordinate,
  settleFor: phaseLength,
  ejectAfter: positiveDuration,
  viewLease,
  fleetSecret,
  discover: (value: unknown, name: string): DiscoveryKind | DiscoverFunction =>
    typeof value === 'function' ? (value as DiscoverFunction) : discoveryKind(value, name),
  discoverEvery: finiteDuration,
  dnsServers: checked<readonly string[]>('an array of addresses', Array.isArray),
  protocol: oneOf(['binary', 'meta']),
  username: login,
  password: login,
  family: numberWhere('4, 6, or 0 for both', (family) => [0, 4, 6].includes(family)) as Reader<0 | 4 | 6>,
  tls: checked<ConnectionOptions>(
    "an object of node:tls options (the URL's scheme turns TLS on)",
    (tls) => typeof tls === 'object',
  ),
  stores: checked<Readonly<Record<string, StoreFactory>>>(
    'an object of store factories, by lower-case URL scheme',
    (stores) =>
      typeof stores === 'object' &&
      Object.entries(stores).every(([scheme, make]) => /^[a-z][a-z\d+.-]*$/.test(scheme) && typeof make === 'function'),
  ),
  clock: checked<Clock>(
    'an object with now and setTimer',
    (c) => typeof c.now === 'function' && typeof c.setTimer === 'function',
  ),
};

export type RouterSettings = Read<typeof ROUTER_READERS>;

function refuse(message: string): never {
  throw new RingwayError('INVALID_OPTION', message);
}

export function checkBackup({ gutter, replicas = DEFAULTS.replicas }: RouterSettings): void {
  if (gutter !== undefined && replicas > 1) refuse('Use either replicas or a gutter, not both');
}

export function checkCombination(settings: RouterSettings): void {
  checkBackup(settings);
  if (settings.discover && settings.coordinate === false) {
    refuse('coordinate: false fixes the fleet, so discover could not change it. Leave one of them out');
  }
}
