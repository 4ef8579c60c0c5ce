import { type Duration, type NodeAddress, RingwayError } from '@ringway/contract';
import type { PolicyOption } from '@ringway/local';
import { DEFAULTS } from './defaults.ts';
import { NAMESPACE_READERS, type NamespaceOptions } from './namespace-options.ts';
import {
  aFunction,
  checked,
  duration,
  flag,
  positiveDuration,
  type Read,
  readOptions,
  wholeNumber,
} from './readers.ts';
import { fleetUrl, ROUTER_READERS, type RouterOptions } from './router-options.ts';

/** The bounds of the local tier. */
export interface LocalOptions {
  /** Default 10,000, unless `maxBytes` is given. */
  readonly maxEntries?: number | undefined;
  /** Default 64 MiB. */
  readonly maxBytes?: number | undefined;
  /** The longest that a copy is served, and so the bound on staleness. Required without a `bus`; default 5 s with one. */
  readonly ttl?: Duration | undefined;
  /** Default `'s3-fifo'`. */
  readonly policy?: PolicyOption<string> | undefined;
}

/** The options of `createCache`. A scalar one may also be a URL parameter, which then wins. */
export interface CacheOptions extends Omit<NamespaceOptions, 'local' | 'sessions'>, RouterOptions {
  /** Keeps this application's keys, tags, filters and bus apart from those of others on the same fleet. */
  readonly prefix?: string | undefined;
  /** Keeps copies of hot entries inside the process. It needs a `bus` or a `ttl` of its own. Default off. */
  readonly local?: boolean | LocalOptions | undefined;
  /** The URL of one Redis server, through which writes drop other processes' local copies. */
  readonly bus?: string | undefined;
  /** How many invalidations may wait for one node. Default 100,000. */
  readonly maxDeferred?: number | undefined;
  /** Keeps a Redis server's entries though it has restarted from a snapshot or is a promoted replica. Default false. */
  readonly trustRestarts?: boolean | undefined;
  /** How many callers may wait for loads at once; the rest reject with `OVERLOADED`. Default 100,000. */
  readonly maxWaiters?: number | undefined;
  /** How long `close()` lets running work go on. Default 1 s. If given, it also caps the 5 s for deferred invalidations. */
  readonly closeTimeout?: Duration | undefined;
  /** For tests: the source of jitter and of other chances, from 0 up to 1. */
  readonly random?: (() => number) | undefined;
}

export interface TierSettings {
  readonly maxEntries: number | undefined;
  readonly maxBytes: number | undefined;
  readonly ttlMs: number;
  /** Whether the user chose `ttlMs`, and so accepts copies of that age. */
  readonly hasOwnTtl: boolean;
  readonly policy: PolicyOption<string> | undefined;
}

const LOCAL_READERS = {
  maxEntries: wholeNumber(1),
  maxBytes: wholeNumber(1),
  ttl: positiveDuration,
  // LocalCache checks it.
  policy: (value: unknown): PolicyOption<string> => value as PolicyOption<string>,
};

function local(value: unknown, name: string): TierSettings | false {
  if (typeof value !== 'object' && !flag(value, name)) return false;
  const { maxEntries, maxBytes, ttl, policy } = readOptions(
    LOCAL_READERS,
    typeof value === 'object' ? value : {},
    name,
  );
  return {
    maxEntries: maxEntries ?? (maxBytes === undefined ? DEFAULTS.localMaxEntries : undefined),
    maxBytes: maxBytes ?? DEFAULTS.localMaxBytes,
    ttlMs: ttl ?? DEFAULTS.localTtl,
    hasOwnTtl: ttl !== undefined,
    policy,
  };
}

const { sessions: _onlyForNamespaces, ...ROOT_READERS } = NAMESPACE_READERS;

export const CACHE_READERS = {
  ...ROOT_READERS,
  ...ROUTER_READERS,
  prefix: checked<string>(
    'text of 1 to 200 characters',
    (prefix) => typeof prefix === 'string' && prefix.length > 0 && prefix.length <= 200 && prefix.isWellFormed(),
  ),
  local,
  bus: fleetUrl,
  maxDeferred: wholeNumber(1, 5_000_000),
  trustRestarts: flag,
  maxWaiters: wholeNumber(1),
  closeTimeout: duration,
  random: aFunction<() => number>,
};

export type CacheSettings = Read<typeof CACHE_READERS>;

/** Without a bus, a process serves its copy after another's write is confirmed. Only the user can accept that. */
export function checkTier([node]: readonly NodeAddress[], { local, bus }: CacheSettings): void {
  if (!local || local.hasOwnTtl || bus !== undefined || node?.backend === 'memory') return;
  throw new RingwayError(
    'INVALID_OPTION',
    "local needs a bus, such as bus: 'redis://host', or its copies outlive other processes' writes. " +
      "To accept copies that are stale for a time, give that time as local.ttl: local: { ttl: '5s' }",
  );
}
