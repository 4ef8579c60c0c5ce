import type { Duration } from '@ringway/contract';
import type { FleetUrl, SetNodesOptions } from '@ringway/options';
import type { RouterEvents, Unsubscribe } from '../events.ts';
import type { FleetStats } from '../fleet/fleet.ts';
import type { PingResult } from '../fleet/ping.ts';

/** A string is stored as UTF-8. */
export type RouterValue = string | Uint8Array;

/** The options of a router's writes. */
export interface RouterWriteOptions {
  /** How long the value lives. Default no expiry. */
  readonly ttl?: Duration | undefined;
}

/** The options of the calls that store a value. */
export interface RouterPutOptions extends RouterWriteOptions {
  /**
   * memcached's item flags, by which other clients know the value's format. Default 0, which is plain bytes;
   * `compareAndSet` keeps those that it read. Redis has none.
   */
  readonly flags?: number | undefined;
}

declare const opaque: unique symbol;

/** One state of one key, for `compareAndSet` or `compareAndDelete` on the router that gave it. */
export interface RouterVersion {
  readonly [opaque]: true;
}

/** What `getWithVersion` found. */
export interface Versioned {
  /** The stored bytes. */
  readonly value: Buffer;
  /** Pass it to `compareAndSet` to write only if the key has not changed since this read. */
  readonly version: RouterVersion;
  /** memcached's item flags; 0 on a store that has none. */
  readonly flags: number;
}

/**
 * Plain strings and bytes, spread over a fleet and readable by any other client. A failed call rejects with a
 * `RingwayError` whose `sent` says whether it may have taken effect; it is never a miss, and no write is retried.
 */
export interface Router extends AsyncDisposable {
  /**
   * The key's bytes, or `undefined` on a miss.
   *
   * @example
   * ```ts
   * const greeting = (await router.get('greeting'))?.toString();
   * ```
   */
  get(key: string): Promise<Buffer | undefined>;
  /**
   * The hits, in the order of `keys`.
   *
   * @example
   * ```ts
   * for (const [key, bytes] of await router.getMany(['a', 'b'])) console.log(key, bytes.toString());
   * ```
   */
  getMany(keys: Iterable<string>): Promise<Map<string, Buffer>>;
  /**
   * Stores the value, replacing any other.
   *
   * @example
   * ```ts
   * await router.set('greeting', 'hello', { ttl: '1h' });
   * ```
   */
  set(key: string, value: RouterValue, options?: RouterPutOptions): Promise<void>;
  /**
   * Stores the value only if the key is empty, and says whether it did.
   *
   * @example
   * ```ts
   * const isFirst = await router.add('seen:order:7', '1', { ttl: '1d' });
   * ```
   */
  add(key: string, value: RouterValue, options?: RouterPutOptions): Promise<boolean>;
  /**
   * Says whether there was a value.
   *
   * @example
   * ```ts
   * const existed = await router.delete('greeting');
   * ```
   */
  delete(key: string): Promise<boolean>;
  /** Sets a new lifetime, and says whether the key exists. */
  touch(key: string, ttl: Duration | RouterWriteOptions): Promise<boolean>;
  /**
   * Adds `by` (default 1; it may be negative) to a counter, which stops at 0. A new one starts at 0, with `ttl`.
   *
   * @example
   * ```ts
   * const attempts = await router.increment('logins:alice', 1, { ttl: '1m' });
   * ```
   */
  increment(key: string, by?: number, options?: RouterWriteOptions): Promise<number>;
  /** Reads from the key's owner, with the version that `compareAndSet` needs. Gives `undefined` on a miss. */
  getWithVersion(key: string): Promise<Versioned | undefined>;
  /**
   * Stores the value only if the key is still at `version`, and says whether it did.
   *
   * @example
   * ```ts
   * const read = await router.getWithVersion('greeting');
   * const stored = read && (await router.compareAndSet('greeting', `${read.value}!`, read.version));
   * ```
   */
  compareAndSet(key: string, value: RouterValue, version: RouterVersion, options?: RouterPutOptions): Promise<boolean>;
  /** Deletes the key only if it is still at `version`, and says whether it did. */
  compareAndDelete(key: string, version: RouterVersion): Promise<boolean>;
  /** The names of the key's nodes, owner first. No I/O. */
  locate(key: string): string[];
  /**
   * Changes the fleet of every process, and resolves once reads use the new ring. It needs `coordinate`.
   *
   * @example
   * ```ts
   * await router.setNodes('redis://cache-a,cache-b,cache-c');
   * ```
   */
  setNodes(url: FleetUrl, options?: SetNodesOptions): Promise<void>;
  /** Makes one request of every node, for a readiness check. A node's failure is in the result, and does not reject. */
  ping(): Promise<PingResult>;
  /** Each node's health and counts, as this process sees them. No I/O. */
  stats(): FleetStats;
  /** Listens to an event, and gives a function that stops listening. */
  on<E extends keyof RouterEvents>(event: E, listener: (event: RouterEvents[E]) => unknown): Unsubscribe;
  /** Sends the deletes that replicas are owed, for up to 5 s, and closes every connection. Requests in flight reject with `CLOSED`. */
  close(): Promise<void>;
}
