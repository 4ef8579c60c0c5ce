import type { Cache, Confirmation } from '@ringway/core';
import { flag, readOptions } from '@ringway/options';
import { insistOnConfirmation } from './confirmation.ts';
import { type Answer, OpenMisses } from './keyv/open-misses.ts';
import { Owner } from './keyv/owner.ts';
import { Places } from './keyv/places.ts';

/** The options of `new KeyvRingway`. */
export interface KeyvRingwayOptions {
  /** Whether `disconnect()` closes the cache, for its other users too. Default false. */
  readonly closeCache?: boolean | undefined;
  /**
   * Makes a `get` that misses take the key's lease, and the next `set` fill it: the fleet loads once, and a delete
   * beats the load. It is for code that sets after each miss, as cache-manager's `wrap` does. Default false.
   */
  readonly leases?: boolean | undefined;
  /** Makes Keyv 6 read the entries that Keyv 5 stored, so that an upgrade keeps them. Default false. */
  readonly keyv5Keys?: boolean | undefined;
}

interface KeyvEntry {
  readonly key: string;
  readonly value: unknown;
  readonly ttl?: number | undefined;
}

const READERS = { closeCache: flag, leases: flag, keyv5Keys: flag };

/**
 * A storage adapter for one Keyv instance. A node's failure makes a read a miss, and a write an error.
 *
 * Keyv 6 leaves namespaces to an adapter only if it has every batch method, so none of them is optional here.
 *
 * @example
 * ```ts
 * import Keyv from 'keyv';
 * import { KeyvRingway } from 'ringway/keyv';
 *
 * const keyv = new Keyv({ store: new KeyvRingway(cache), namespace: 'pages' });
 * await keyv.set('home', '<h1>Home</h1>', 60_000);
 * ```
 */
export class KeyvRingway {
  /** Keyv requires the field. */
  readonly opts: Record<string, unknown> = {};
  readonly #cache: Pick<Cache, 'namespace' | 'close'>;
  readonly #closeCache: boolean;
  readonly #keyv5Keys: boolean;
  #namespace: string | undefined;
  readonly #owner = new Owner();
  #places: Places;
  /** Set with `leases`. */
  #misses: OpenMisses | undefined;

  constructor(cache: Pick<Cache, 'namespace' | 'close'>, options?: KeyvRingwayOptions) {
    const { closeCache = false, leases, keyv5Keys = false } = readOptions(READERS, options, 'KeyvRingway');
    this.#keyv5Keys = keyv5Keys;
    this.#closeCache = closeCache;
    this.#misses = leases ? new OpenMisses() : undefined;
    this.#cache = cache;
    this.#places = new Places(cache, undefined, keyv5Keys);
  }

  /** Keyv sets this. Each namespace is cleared on its own, and so is the absence of one. */
  get namespace(): string | undefined {
    this.#owner.onRead();
    return this.#namespace;
  }

  set namespace(namespace: string | undefined) {
    this.#owner.onWrite(namespace !== this.#namespace);
    this.#places = new Places(this.#cache, namespace, this.#keyv5Keys);
    if (this.#misses && namespace !== this.#namespace) this.#misses = new OpenMisses();
    this.#namespace = namespace;
  }

  /** What Keyv stored under the key, or `undefined`. */
  async get<V>(key: string): Promise<V | undefined> {
    return this.#read(this.#places.keyOf(key), 'leaseTtl');
  }

  /** One result for each key, in order, with `undefined` for a miss. */
  async getMany<V>(names: readonly string[]): Promise<(V | undefined)[]> {
    const keys = names.map((name) => this.#places.keyOf(name));
    // A batch waits for no lease: two that overlap could each hold one that the other needs.
    const hits = this.#misses
      ? new Map(await Promise.all([...new Set(keys)].map(async (key) => [key, await this.#read<V>(key, 0)] as const)))
      : await this.#places.entries.getMany<V>(keys);
    return keys.map((key) => hits.get(key));
  }

  /** Says whether the key has a value. It costs as much as `get`. */
  async has(key: string): Promise<boolean> {
    return (await this.#places.entries.get(this.#places.keyOf(key))) !== undefined;
  }

  /** Says for each key, in order, whether it has a value. */
  async hasMany(names: readonly string[]): Promise<boolean[]> {
    const keys = names.map((name) => this.#places.keyOf(name));
    const hits = await this.#places.entries.getMany(keys);
    return keys.map((key) => hits.has(key));
  }

  /** `ttl` is in milliseconds. As in Keyv, none or 0 means no expiry, and a negative one has already passed. */
  async set(name: string, value: unknown, ttl?: number): Promise<boolean> {
    const key = this.#places.keyOf(name);
    const answer = (this.#places.entries.inTransaction ? undefined : this.#misses?.answer(key)) ?? 'unasked';
    await insistOnConfirmation(
      'Setting a key',
      this.#write(key, value, ttl || Infinity, answer),
      ...this.#places.deleteOthers([key]),
    );
    return true;
  }

  /** Keyv 5 hands this result to its caller as one flag per entry, although it declares that there is none. */
  setMany(entries: readonly KeyvEntry[]): Promise<void>;
  async setMany(entries: readonly KeyvEntry[]): Promise<unknown> {
    return Promise.all(entries.map(({ key, value, ttl }) => this.set(key, value, ttl)));
  }

  /** Says whether there was a value just before. */
  async delete(key: string): Promise<boolean> {
    return this.deleteMany([key]);
  }

  /** Says whether every key had a value just before. */
  async deleteMany(names: readonly string[]): Promise<boolean> {
    const keys = names.map((name) => this.#places.keyOf(name));
    // The delete does not wait for the read, or it could overtake a set that the caller made after it.
    const [existed] = await Promise.all([
      this.hasMany(keys),
      insistOnConfirmation('Deleting a key', this.#places.entries.delete(keys), ...this.#places.deleteOthers(keys)),
    ]);
    return !existed.includes(false);
  }

  /** Invalidates every key of this Keyv's namespace, and no others. */
  async clear(): Promise<void> {
    await insistOnConfirmation('Clearing the namespace', ...this.#places.clear());
  }

  /** Closes the cache if `closeCache` is set, and otherwise leaves it open. */
  async disconnect(): Promise<void> {
    if (this.#closeCache) await this.#cache.close();
  }

  /** Keyv requires the method. The adapter has no events: calls reject, and the cache reports its nodes' failures. */
  on(_event: string, _listener: (...details: never[]) => void): this {
    this.#owner.onListen(this.#namespace);
    return this;
  }

  /** A transaction's reads and writes stay out of the count of misses, since nothing is stored inside it. */
  async #read<V>(key: string, waitFor: 'leaseTtl' | 0): Promise<V | undefined> {
    const misses = this.#misses;
    if (!misses || this.#places.entries.inTransaction) return this.#places.entries.get<V>(key);
    const { value, lease } = await this.#places.entries.lookup<V>(key, { waitFor });
    if (lease) misses.add(key, lease);
    return value;
  }

  async #write(key: string, value: unknown, ttl: number, answer: Answer): Promise<Confirmation> {
    const entries = this.#places.entries;
    if (answer === 'unasked') return ttl < 0 ? entries.delete(key) : entries.set(key, value, { ttl });
    if ('fill' in answer) {
      if ((await answer.fill(value, { ttl })).stored) return { confirmed: true };
    } else if (answer.isLast) {
      await Promise.all(answer.leases.map((lease) => lease.release()));
    }
    // The set may have been meant to replace a value. Where the miss had a lease, another's lease is left alone:
    // each load that it cancelled would cancel the next in turn, and a busy key would never be stored.
    const hadLease = 'fill' in answer || answer.leases.some(({ held }) => held);
    return hadLease && (await this.#isEmpty(key)) ? { confirmed: true } : entries.delete(key);
  }

  /** A node that does not answer may hold a value. */
  #isEmpty(key: string): Promise<boolean> {
    return this.#places.entries.get(key, { strict: true }).then(
      (value) => value === undefined,
      () => false,
    );
  }
}
