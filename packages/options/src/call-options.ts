import type { Duration } from '@ringway/contract';
import { type Classes, classes } from './classes.ts';
import { checkKeys } from './keys.ts';
import {
  checked,
  duration,
  finiteDuration,
  flag,
  numberWhere,
  oneOf,
  positiveDuration,
  wholeNumber,
} from './readers.ts';
import { type Schema, schema } from './schema.ts';

/** A user's own encoding. `decode` gets bytes that it may keep. */
export interface Codec<V = unknown> {
  /** Turns a value into what is stored. A string is stored as UTF-8. */
  encode(value: V): Uint8Array | string;
  /** Makes a value from the bytes that `encode` gave. */
  decode(bytes: Buffer): V;
}

const CODEC_NAMES = ['msgpack', 'json'] as const;

/** A built-in encoding. `'msgpack'` keeps dates, maps, sets, big integers and bytes; `'json'` does not. */
export type CodecName = (typeof CODEC_NAMES)[number];

/** Gives the tags of one key, which it gets without its namespace. */
export type TagsOfKey = (key: string) => string | Iterable<string>;

/** Options for one call. They override the namespace's, which override the cache's. */
export interface CallOptions {
  /** How long a value is fresh. Default 5 minutes. */
  readonly ttl?: Duration | undefined;
  /** Each TTL is shortened by a random share up to this. Default 0.1. */
  readonly jitter?: number | undefined;
  /** How long "does not exist" is remembered, at most `ttl`. Default 30 s; 0 turns it off. */
  readonly absentTtl?: Duration | undefined;
  /** Refreshes in the background after this share of the TTL, or with `'auto'` by chance, weighted by load time. */
  readonly refreshAhead?: number | 'auto' | false | undefined;
  /** How long after expiry the old value is served while one caller refreshes. `Infinity` never expires. */
  readonly staleFor?: Duration | undefined;
  /** How long after expiry the old value is served when the loader fails or outlasts `softTimeout`. */
  readonly staleIfError?: Duration | undefined;
  /** How long a caller waits for the loader while `staleIfError` has a value to offer. Default off. */
  readonly softTimeout?: Duration | undefined;
  /** The fleet-wide pause after a failed load, while there is an old value to serve. Default 1 s. */
  readonly retryAfter?: Duration | undefined;
  /** A load's deadline. Default 30 s. */
  readonly loadTimeout?: Duration | undefined;
  /** How soon a dead loader is replaced. Default 3 s. */
  readonly leaseTtl?: Duration | undefined;
  /**
   * Labels for `invalidateTags`, or a function that gives each key its own. They add to the tags of the namespace and
   * the cache. An entry that lacks one of them is a miss.
   */
  readonly tags?: string | Iterable<string> | TagsOfKey | undefined;
  /**
   * By default a loaded value depends on what its loader reads through this cache, as far as that can be guarded and
   * unless it has `staleFor` or `staleIfError`. `true` stores only what is guarded in full, and `false` tracks nothing.
   */
  readonly trackReads?: boolean | undefined;
  /**
   * Checks each value on its way to a caller. A hit that fails is a miss; a loader's result that fails is an error.
   * `false` turns off the schema of the namespace above.
   */
  readonly schema?: Schema | false | undefined;
  /**
   * The classes whose instances come back whole, such as `{ Money: { class: Money } }`. They add to those of the
   * namespace and the cache, and `false` drops those. An entry that was written without one of them is a miss.
   */
  readonly classes?: Classes | false | undefined;
  /** Default `'msgpack'`, which keeps types. */
  readonly codec?: CodecName | Codec | undefined;
  /** Encoded values of more bytes than this are compressed. Default 16,384; `Infinity` turns it off. */
  readonly compressAbove?: number | undefined;
  /** Stores a larger value in chunks of this size, so that it can exceed the server's limit. Default off. */
  readonly chunkBytes?: number | undefined;
  /** `false` keeps out of the local tier. */
  readonly local?: boolean | undefined;
  /** Makes `get` and `getMany` reject, rather than miss, when no node that could hold the value answers. */
  readonly strict?: boolean | undefined;
  /** The share of hits, such as 0.001, that also run their loader in the background, to find a `mismatch`. Default 0. */
  readonly audit?: number | undefined;
  /** How long a difference must last to be a mismatch: longer than from a commit to its invalidation. Default 1 s. */
  readonly auditGrace?: Duration | undefined;
  /** Ends the caller's wait. A load that has started goes on, since others may share it. */
  readonly signal?: AbortSignal | undefined;
}

/** How many tags a call and its namespaces may name. */
export const MAX_TAGS = 256;
const TAG_LIMIT = { most: MAX_TAGS, code: 'INVALID_OPTION', owner: 'An entry' } as const;

export function checkTags(tags: unknown): string[] {
  return checkKeys(tags, 'tag', TAG_LIMIT);
}

const refreshShare = numberWhere("'auto', false, or a share of the TTL between 0 and 1", (n) => n > 0 && n < 1);
const codecName = oneOf(CODEC_NAMES);
const ownCodec = checked<Codec>(
  "'msgpack', 'json', or an object with encode and decode",
  ({ encode, decode }) => typeof encode === 'function' && typeof decode === 'function',
);

function refreshAhead(value: unknown, name: string): number | 'auto' | false {
  if (typeof value === 'string' && /^\s*auto\s*$/i.test(value)) return 'auto';
  return value === false || value === 'false' || value === 'off' ? false : refreshShare(value, name);
}

export const CALL_READERS = {
  ttl: positiveDuration,
  jitter: numberWhere('a share from 0 up to 1, such as 0.1', (share) => share >= 0 && share <= 1),
  absentTtl: duration,
  refreshAhead,
  staleFor: duration,
  staleIfError: duration,
  softTimeout: duration,
  retryAfter: duration,
  loadTimeout: positiveDuration,
  leaseTtl: finiteDuration,
  tags: (value: unknown): string[] | TagsOfKey =>
    typeof value === 'function' ? (value as TagsOfKey) : checkTags(value),
  trackReads: flag,
  schema,
  classes,
  codec: (value: unknown, name: string): CodecName | Codec =>
    typeof value === 'string' ? codecName(value, name) : ownCodec(value, name),
  compressAbove: wholeNumber(0),
  chunkBytes: wholeNumber(1024),
  local: flag,
  strict: flag,
  audit: numberWhere('a share of the hits from 0 to 1, such as 0.001', (share) => share >= 0 && share <= 1),
  auditGrace: finiteDuration,
  signal: checked<AbortSignal>('an AbortSignal', (signal) => signal instanceof AbortSignal),
};

/** The options of `update`. */
export interface UpdateOptions extends CallOptions {
  /** Keeps the expiry of the value that is there. A new one gets `ttl`. Default false. */
  readonly keepTtl?: boolean | undefined;
}

export const UPDATE_READERS = { ...CALL_READERS, keepTtl: flag };

/** The options of `lookup`. */
export interface LookupOptions extends CallOptions {
  /**
   * How long another caller's lease is waited for, counted from when it was taken; `'leaseTtl'` means that option's
   * value. After that the lookup misses with a lease that is not `held`. By default it waits as `getOrLoad` does.
   */
  readonly waitFor?: Duration | 'leaseTtl' | undefined;
}

/** The options of `whenConfirmed`. */
export interface WhenConfirmedOptions {
  /** How long to wait. Default 30 s. */
  readonly timeout?: Duration | undefined;
}

export const WHEN_CONFIRMED_READERS = { timeout: duration };

export const LOOKUP_READERS = {
  ...CALL_READERS,
  waitFor: (value: unknown, name: string): number | 'leaseTtl' =>
    value === 'leaseTtl' ? value : duration(value, name),
};
