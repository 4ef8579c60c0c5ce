import type { ConnectionOptions } from 'node:tls';
import type { Clock } from './clock.ts';

/** An opaque mark of one state of one key, valid only on the store that issued it. */
export type Version = object;

/** The condition of a write. It is required, so that a lost version can never become an unconditional write. */
export type When = 'always' | 'absent' | Version;

/** What a store holds under one key. */
export interface Item {
  /** The caller may keep these bytes and change them; neither the store nor `version` is affected. */
  readonly bytes: Buffer;
  /** Pass it to `put` or `delete` to act only if the key has not changed since this read. */
  readonly version: Version;
  /** The flags that were stored with it. A store that `keepsFlags` gives them to a router. */
  readonly flags?: number | undefined;
}

/**
 * The adapter for one node. Misses and conflicts are values; a failure rejects with a `RingwayError` that says
 * whether the request was sent.
 *
 * A store connects on its first request and again after a fault, applies a key's requests in the order of the calls,
 * ends each one within its deadline, and never sends one twice, other than a read or a cache's unconditional
 * delete. It takes any non-empty, well-formed key.
 * A `ttlMs` is positive, and `Infinity` means no expiry; an item lives at least that long unless it is evicted.
 */
export interface Store {
  /** For telemetry: the server's name for the command of the latest call, read as soon as that call returns. */
  readonly lastCommand?: string | undefined;
  /** True if `put` keeps its `flags` with the item: 32 bits, by which memcached's clients mark a value's format. */
  readonly keepsFlags?: boolean | undefined;
  /** Gives the bytes and their version, or `undefined` on a miss. */
  get(key: string): Promise<Item | undefined>;
  /** Gives the new version, or `undefined` when the condition does not hold. `bytes` must stay as it is until then. */
  put(key: string, bytes: Buffer, ttlMs: number, when: When, flags?: number): Promise<Version | undefined>;
  /** Says whether an item was removed. */
  delete(key: string, when: 'always' | Version): Promise<boolean>;
  /** Sets a new lifetime, and says whether the key exists. */
  touch(key: string, ttlMs: number): Promise<boolean>;
  /**
   * Adds a whole number to a decimal counter and gives the result, which stops at 0. A missing counter starts
   * from 0 and gets `ttlMs`; an existing one keeps its expiry. Any other value is `REFUSED`.
   */
  increment(key: string, delta: number, ttlMs: number): Promise<number>;
  /**
   * For a router whose fleet changes: the milliseconds that the key has left. That is 0 on a miss, `Infinity` without
   * an expiry, and `undefined` if the server will not say.
   */
  ttlOf?(key: string): Promise<number | undefined>;
  /** For the same: whether the node is known to hold no key but those that start with `~rw:fleet:` or `~rw:server`. */
  isEmpty?(): Promise<boolean>;
  /** Fails the requests in flight with `CLOSED` and frees every socket and timer, without waiting for the node. */
  close(): Promise<void>;
}

/** Gives a user name or a password as it is now, such as a token that lapses. */
export type LoginProvider = () => string | PromiseLike<string>;

/** One node of a fleet, as its URL describes it. It holds a password: never log it. */
export interface NodeAddress {
  /** `'memory'`, `'memcached'`, `'redis'`, or the scheme of a user's store. */
  readonly backend: string;
  /** A host name or IP address as typed, without brackets; or the path of a socket. */
  readonly host: string;
  /** 0 for a socket path, and for a backend that has no default port. */
  readonly port: number;
  /** The node's share of the keys, relative to the others. 1 unless the URL gives another. */
  readonly weight: number;
  /** The name to hash instead of the address, if one was given. */
  readonly name?: string | undefined;
  /** Set if only the addresses of this family are to be tried for `host`. */
  readonly family?: 4 | 6 | undefined;
  /** Whether the URL's scheme asks for TLS. */
  readonly tls: boolean;
  /** The name on its certificate, if `host` is an address that was looked up. */
  readonly servername?: string | undefined;
  /** memcached only. */
  readonly protocol?: 'binary' | 'meta' | undefined;
  /** The user to log in as, with URL escapes decoded. */
  readonly username?: string | undefined;
  /** The password to log in with, with URL escapes decoded. */
  readonly password?: string | undefined;
  /** The parts of the login that are functions, to be asked for each connection. */
  readonly loginProviders?: { readonly username?: LoginProvider; readonly password?: LoginProvider } | undefined;
  /** The Redis database; 0 elsewhere. */
  readonly database: number;
  /** Set if this server is only asked where the keys are: a node of a Redis Cluster, or a sentinel. */
  readonly group?: ServerGroup | undefined;
}

/** A Redis Cluster, or the primary that sentinels know by `name`. The login here is the sentinels' own. */
export type ServerGroup =
  | { readonly kind: 'cluster' }
  | { readonly kind: 'sentinel'; readonly name: string; readonly username?: string; readonly password?: string };

/** What a `StoreFactory` is told beside the address, from the options of the cache or router. */
export interface StoreSettings {
  /** The node's name, for errors. */
  readonly name: string;
  /** The deadline of one request. */
  readonly timeoutMs: number;
  /** The deadline for opening a connection. */
  readonly connectTimeoutMs: number;
  /** Applies to nodes whose address asks for TLS. */
  readonly tls?: ConnectionOptions | undefined;
  /** Whose store it is. A cache takes leases, falls back on its loaders, and is not harmed by a repeated delete. */
  readonly client?: 'cache' | 'router' | undefined;
  /** True if the caller never changes the bytes that it puts or gets, so that the store need not copy them. */
  readonly sharesBytes?: boolean | undefined;
  /** For a store that keeps time itself. Network stores use real timers. */
  readonly clock: Clock;
}

/** Makes the store of one node, without I/O. */
export type StoreFactory = (address: NodeAddress, settings: StoreSettings) => Store;

/** Keys that start with this are Ringway's own: namespaces, tag marks, filter blocks and hashed keys. */
export const RESERVED_PREFIX = '~rw:';

/** Holds nothing. A request for it tests a node. */
export const PROBE_KEY: string = `${RESERVED_PREFIX}probe`;

/** The key of every fleet's record starts with this. Each node holds a copy. */
export const RECORD_PREFIX: string = `${RESERVED_PREFIX}fleet:`;
