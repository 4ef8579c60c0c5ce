import {
  type Clock,
  type Duration,
  kindOf,
  parseDuration,
  quoteValue,
  RingwayError,
  systemClock,
  unknownOption,
} from '@ringway/contract';
import { estimateSize } from './estimate-size.ts';
import type { EvictionPolicy, PolicyFactory } from './policy.ts';
import { BUILT_IN, DEFAULT_POLICY, findPolicy, POLICIES, type PolicyOption } from './policy-names.ts';

/** The bounds, expiry and eviction policy of a `LocalCache`. */
export interface LocalCacheOptions<K = string, V = unknown> {
  /** The most entries to hold. Default 10,000, unless `maxBytes` is given. */
  readonly maxEntries?: number | undefined;
  /** The most that the entries' sizes may add up to. */
  readonly maxBytes?: number | undefined;
  /** How long an entry lives after it is set. By default, until it is evicted. */
  readonly ttl?: Duration | undefined;
  /** Default `'s3-fifo'`. */
  readonly policy?: PolicyOption<K> | undefined;
  /** An entry's size in bytes. Under `maxBytes`, the default estimates the data in the key and the value. */
  readonly sizeOf?: ((value: V, key: K) => number) | undefined;
  /** The source of time for expiry. Default the system's. */
  readonly clock?: Pick<Clock, 'now'> | undefined;
}

/** The options of one `LocalCache.set`. */
export interface LocalSetOptions {
  /** Overrides the cache's `ttl`. `Infinity` never expires, and 0 has expired already. */
  readonly ttl?: Duration | undefined;
  /** The entry's size in bytes, instead of what `sizeOf` would give. */
  readonly size?: number | undefined;
}

export interface Settings<K, V> {
  readonly maxEntries: number;
  readonly maxBytes: number;
  readonly ttlMs: number;
  readonly createPolicy: PolicyFactory<K>;
  /** `undefined` when nothing needs sizes. */
  readonly sizeOf: ((value: V, key: K) => number) | undefined;
  readonly clock: Pick<Clock, 'now'>;
}

const DEFAULT_MAX_ENTRIES = 10_000;
/** V8's `Map` can keep replacing keys only while it has at most 2^23, and some belong to removed entries. */
export const MOST_ENTRIES = 7_000_000;

const CACHE_OPTIONS = ['maxEntries', 'maxBytes', 'ttl', 'policy', 'sizeOf', 'clock'];
const SET_OPTIONS = ['ttl', 'size'];
const POLICY_METHODS = ['add', 'hit', 'remove', 'evict'] as const;

export function readOptions<K, V>(options: LocalCacheOptions<K, V>): Settings<K, V> {
  checkNames(options, CACHE_OPTIONS, 'LocalCache');
  const { maxEntries, maxBytes, ttl = Infinity, policy = DEFAULT_POLICY, sizeOf, clock = systemClock } = options;
  const byteBound = readBound(maxBytes, 'maxBytes', Infinity);
  const entryBound = readBound(maxEntries, 'maxEntries', byteBound === Infinity ? DEFAULT_MAX_ENTRIES : Infinity);
  const ttlMs = parseDuration(ttl, 'ttl');
  if (ttlMs === 0) throw invalid('ttl', 'more than 0 (leave it out for no expiry)', ttl);
  if (sizeOf !== undefined && typeof sizeOf !== 'function') throw invalid('sizeOf', 'a function', sizeOf);
  if (typeof clock?.now !== 'function') throw invalid('clock', 'an object with a now() method', clock);
  return {
    maxEntries: Math.min(entryBound, MOST_ENTRIES),
    maxBytes: byteBound,
    ttlMs,
    createPolicy: readPolicy(policy),
    sizeOf: sizeOf ?? (byteBound === Infinity ? undefined : estimateEntrySize),
    clock,
  };
}

export function checkSetOptions(options: LocalSetOptions): void {
  checkNames(options, SET_OPTIONS, 'set');
}

/** Rounds up, so that adding and taking away sizes stays exact. */
export function readSize(size: unknown, name: string): number {
  if (typeof size === 'number' && size >= 0 && size <= Number.MAX_SAFE_INTEGER) return Math.ceil(size);
  throw invalid(name, 'a number of bytes, 0 or more', size, typeof size === 'number' ? quoteValue : kindOf);
}

function estimateEntrySize(value: unknown, key: unknown): number {
  return estimateSize(key) + estimateSize(value);
}

function checkNames(options: unknown, known: readonly string[], owner: string): void {
  if (typeof options !== 'object' || options === null) {
    throw invalid(`The options of ${owner}`, `an object with any of ${known.join(', ')}`, options, kindOf);
  }
  for (const name in options) {
    if (!known.includes(name)) throw unknownOption(name, known, owner);
  }
}

function readBound(bound: number | undefined, name: string, fallback: number): number {
  if (bound === undefined) return fallback;
  if (bound === Infinity || (Number.isInteger(bound) && bound >= 1)) return bound;
  throw invalid(name, 'a whole number, 1 or more', bound);
}

function readPolicy<K>(policy: PolicyOption<K>): PolicyFactory<K> {
  if (typeof policy === 'function') return () => checkPolicy(policy());
  const name = typeof policy === 'string' ? findPolicy(policy) : undefined;
  if (name === undefined)
    throw invalid('policy', `one of ${POLICIES.join(', ')}, or a function that makes one`, policy);
  return BUILT_IN[name];
}

function checkPolicy<K>(policy: EvictionPolicy<K>): EvictionPolicy<K> {
  if (POLICY_METHODS.every((method) => typeof policy?.[method] === 'function')) return policy;
  throw invalid('The result of policy()', `an object with the methods ${POLICY_METHODS.join(', ')}`, policy);
}

function invalid(name: string, expected: string, got: unknown, show = quoteValue): RingwayError {
  return new RingwayError('INVALID_OPTION', `${name} must be ${expected}; got ${show(got)}`);
}
