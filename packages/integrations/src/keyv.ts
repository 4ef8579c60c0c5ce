import { parseDuration, RingwayError } from '@ringway/contract';
import { type Cache, type Confirmation, mapInChunks, type Watch } from '@ringway/core';
import { flag, readOptions } from '@ringway/options';
import { insistOnConfirmation } from './confirmation.ts';
import { OpenMisses } from './keyv/open-misses.ts';
import { Owner } from './keyv/owner.ts';
import { Places } from './keyv/places.ts';

/** The options of `new KeyvRingway`. */
export interface KeyvRingwayOptions {
  /** Whether `disconnect()` closes the cache, for its other users too. Default false. */
  readonly closeCache?: boolean | undefined;
  /**
   * By default a `set` that follows a miss is refused if a delete came between. `true` also makes a `get` wait for
   * another's load, so that the fleet loads once. `false` makes every `set` store, as a key-value store needs.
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

type Written = Confirmation & { readonly refused?: boolean };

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
  readonly #leases: boolean | undefined;
  readonly #owner = new Owner();
  readonly #listeners: ((error: RingwayError) => void)[] = [];
  #namespace: string | undefined;
  #places: Places;
  #misses: OpenMisses;

  constructor(cache: Pick<Cache, 'namespace' | 'close'>, options?: KeyvRingwayOptions) {
    const { closeCache = false, leases, keyv5Keys = false } = readOptions(READERS, options, 'KeyvRingway');
    this.#keyv5Keys = keyv5Keys;
    this.#closeCache = closeCache;
    this.#leases = leases;
    this.#cache = cache;
    this.#places = new Places(cache, undefined, keyv5Keys);
    this.#misses = new OpenMisses(this.#places.calls.clock);
  }

  /** Keyv sets this. Each namespace is cleared on its own. */
  get namespace(): string | undefined {
    this.#owner.onRead();
    return this.#namespace;
  }

  set namespace(namespace: string | undefined) {
    this.#owner.onWrite(namespace !== this.#namespace);
    if (namespace === this.#namespace) return;
    this.#places = new Places(this.#cache, namespace, this.#keyv5Keys);
    this.#misses = new OpenMisses(this.#places.calls.clock);
    this.#namespace = namespace;
  }

  /** What Keyv stored under the key, or `undefined`. */
  async get<V>(key: string): Promise<V | undefined> {
    return this.#read(this.#places.keyOf(key), true);
  }

  /** One result for each key, in order, with `undefined` for a miss. */
  async getMany<V>(names: readonly string[]): Promise<(V | undefined)[]> {
    const keys = names.map((name) => this.#places.keyOf(name));
    const distinct = [...new Set(keys)];
    // A batch waits for no lease: two that overlap could each hold one that the other needs.
    const values = await mapInChunks(distinct, (key) => this.#read<V>(key, false));
    const hits = new Map(distinct.map((key, index) => [key, values[index]]));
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

  /**
   * `ttl` is in milliseconds. As in Keyv, none or 0 means no expiry, and a negative one has already passed. It gives
   * false if the value may be older than a delete.
   */
  async set(name: string, value: unknown, ttl?: number): Promise<boolean> {
    const key = this.#places.keyOf(name);
    const written = this.#write(key, value, ttl && ttl < 0 ? ttl : parseDuration(ttl || Infinity, 'ttl'));
    await insistOnConfirmation('Setting a key', written, ...this.#places.deleteOthers([key]));
    if (!(await written).refused) return true;
    this.#reportRefusal();
    return false;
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
    const [places, misses] = [this.#places, this.#misses];
    const keys = names.map((name) => places.keyOf(name));
    const expired = keys.filter((key) => misses.wasExpiring(key));
    // The delete does not wait for the read, or it could overtake a set that the caller made after it.
    const [existed] = await Promise.all([
      this.hasMany(keys),
      insistOnConfirmation('Deleting a key', places.entries.delete(keys), ...places.deleteOthers(keys)),
    ]);
    await mapInChunks(expired, async (key) => misses.add(key, await places.calls.watch(key)));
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

  /** The only event is `error`, with the code `NOT_STORED`, for a refused `set`. Keyv passes it on. */
  on(event: string, listener: (...details: never[]) => void): this {
    if (event !== 'error') return this;
    this.#owner.onListen(this.#namespace);
    this.#listeners.push(listener as (error: RingwayError) => void);
    return this;
  }

  /** A transaction's reads and writes stay out of the count of misses, since nothing is stored inside it. */
  async #read<V>(key: string, waits: boolean): Promise<V | undefined> {
    const { entries, calls } = this.#places;
    const misses = this.#misses;
    if (this.#leases === false || entries.inTransaction) return entries.get<V>(key);
    const { hit, lease } = this.#leases
      ? await calls.lookup(key, waits)
      : { hit: await calls.get(key), lease: undefined };
    if (hit) misses.noteHit(key, hit.ttlMs);
    else misses.add(key, await calls.watch(key), lease);
    return hit?.value as V | undefined;
  }

  async #write(key: string, value: unknown, ttl: number): Promise<Written> {
    const { entries, calls } = this.#places;
    if (this.#leases === false || entries.inTransaction) {
      return ttl < 0 ? entries.delete(key) : entries.set(key, value, { ttl });
    }
    const store = (watch?: Watch): Promise<Written> =>
      ttl < 0 ? entries.delete(key) : calls.setWatched(key, { value, ttlMs: ttl }, watch);
    return this.#misses.answer(key, store);
  }

  #reportRefusal(): void {
    const error = new RingwayError(
      'NOT_STORED',
      'A Keyv set was refused, since its key was deleted, cleared or evicted after the miss before it. ' +
        'That is right for a cache; a key-value store needs leases: false',
    );
    this.#places.calls.report(error);
    for (const listener of this.#listeners) {
      try {
        listener(error);
      } catch {
        // Keyv 6 throws an error that nobody listens for, which would fail a request whose value is good.
      }
    }
  }
}
