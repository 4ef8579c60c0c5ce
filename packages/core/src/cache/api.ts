import type { Duration } from '@ringway/contract';
import type {
  CallOptions,
  FleetUrl,
  LookupOptions,
  MemoizeManyOptions,
  MemoizeOptions,
  NamespaceOptions,
  Schema,
  SetNodesOptions,
  UpdateOptions,
  WhenConfirmedOptions,
} from '@ringway/options';
import type { CacheEvents, Unsubscribe } from '../events.ts';
import type { FleetStats } from '../fleet/fleet.ts';
import type { PingResult } from '../fleet/ping.ts';
import type { Inspection } from './inspection.ts';
import type { HotKey } from './observe/hot-keys.ts';

type Eventually<T> = T | PromiseLike<T>;

/** What a read gives when its loader gives `T`: in a typed cache, a hit may be any `V`. */
export type Cached<V, T> = unknown extends V ? T : V | Extract<T, undefined>;

/** One key or several. */
export type Keys = string | Iterable<string>;

/** What a loader is given. */
export interface LoadContext {
  /** The key to load, as the caller gave it. */
  readonly key: string;
  /** Aborts at `loadTimeout`, and when the cache closes. */
  readonly signal: AbortSignal;
  /** Gives this result its own TTL. With 0 or less it is returned but not stored. */
  setTtl(ttl: Duration): void;
  /**
   * Gives this result tags that only the load can tell. It is stored once they were foreseen, so a key is loaded
   * twice when it is new or gains a tag.
   */
  addTags(tags: Keys): void;
}

/** What the loader of a batch is given. */
export interface ManyLoadContext extends Pick<LoadContext, 'signal'> {
  /** Gives one key's result its own TTL. With 0 or less it is returned but not stored. */
  setTtl(key: string, ttl: Duration): void;
  /** Gives one key's result tags that only the load can tell, as a single loader's `addTags` does. */
  addTags(key: string, tags: Keys): void;
}

/** `undefined` means "does not exist"; `null`, `0`, `''` and `false` are values. */
export type Loader<V> = (context: LoadContext) => Eventually<V>;

/** A key that the map leaves out does not exist. A key that was not asked for is an error. */
export type ManyLoader<V> = (
  keys: string[],
  context: ManyLoadContext,
) => Eventually<ReadonlyMap<string, V | undefined>>;

/** Gets the fresh value, if there is one. It may run more than once. Returning `undefined` removes the entry. */
export type Change<V, Result = V | undefined> = (current: V | undefined) => Eventually<Result>;

/** How a write ended. */
export interface Confirmation {
  /** True if every node that may hold the key acknowledged. From then on, no read returns an older value. */
  readonly confirmed: boolean;
  /** Set inside a `transaction`, which sends the invalidation at its end. */
  readonly deferred?: true;
}

/** The options of `write`. */
export interface WriteOptions {
  /** Tags to invalidate along with the keys. */
  readonly tags?: Keys | undefined;
}

/** How a `write` ended. */
export interface WriteResult<R> extends Confirmation {
  /** What the change returned. */
  readonly result: R;
}

/** How an `update` ended. */
export interface UpdateResult<V> extends Confirmation {
  /** The new value. */
  readonly value: V;
}

/** How a `replace` ended. */
export interface ReplaceResult extends Confirmation {
  /** Whether there was a fresh value to replace. */
  readonly replaced: boolean;
}

/** The options of a lease's `fill`. */
export interface FillOptions {
  /** The value's own TTL. With 0 or less it is not stored. */
  readonly ttl?: Duration | undefined;
  /** Tags that only the work could tell, as with a loader's `addTags`. Give known ones to `lookup`. */
  readonly tags?: Keys | undefined;
}

/** How a `fill` ended. */
export interface FillResult {
  /** False if the key or a tag was invalidated since the lookup, among other reasons. */
  readonly stored: boolean;
}

/** The right to fill a key that `lookup` found missing. Others wait for it, so fill it or release it. */
export interface LookupLease<V> extends AsyncDisposable, Disposable {
  /** False if no node granted it, as inside a transaction. Filling it then stores nothing. */
  readonly held: boolean;
  /** Aborts when the lease ends unused: at `loadTimeout`, or when the cache closes. */
  readonly signal: AbortSignal;
  /** Stores the value, unless that would be stale. `undefined` means "does not exist". Only the first call counts. */
  fill(value: V | undefined, options?: FillOptions): Promise<FillResult>;
  /** Lets another caller load the key. It does nothing after `fill`. */
  release(): Promise<void>;
}

/** A value, or a lease. Neither means that the key is known not to exist. */
export interface LookupResult<V> {
  /** The fresh value, on a hit. */
  readonly value: V | undefined;
  /** The right to fill the key, on a miss. */
  readonly lease: LookupLease<V> | undefined;
}

/** Options whose schema says what type a read gives. */
type WithSchema<Options, Output> = Options & { readonly schema: Schema<Output> };

/** How a `touch` ended. */
export interface TouchResult {
  /** Whether there was a fresh value. */
  readonly touched: boolean;
  /** Whether all the key's replicas answered. */
  readonly confirmed: boolean;
}

/** What `close()` left undone. */
export interface CloseReport {
  /** How many invalidations no node ever acknowledged. Their old values may be served until they expire. */
  readonly unconfirmed: number;
}

/** Starts to read every key that exists, for a filter. */
export type KeySource = () => Eventually<Iterable<string> | AsyncIterable<string>>;

/** The options of `filter.rebuild`. */
export interface RebuildOptions {
  /** Called after every 10,000 keys, and after the last. */
  readonly onProgress?: ((progress: { readonly keys: number }) => void) | undefined;
  /** Stops the rebuild. Unfinished blocks let every key through. */
  readonly signal?: AbortSignal | undefined;
}

/** How a rebuild ended. */
export interface RebuildResult extends Confirmation {
  /** How many keys were read. */
  readonly keys: number;
}

/** A namespace's Bloom filter, which turns away keys that do not exist. */
export interface Filter {
  /** Builds the filter from every key that exists. `keys` must start reading when it is called, not before. */
  rebuild(keys: KeySource, options?: RebuildOptions): Promise<RebuildResult>;
  /** Adds the keys of rows that are committed. `set`, `write` and `update` do this themselves. */
  add(keys: Keys): Promise<Confirmation>;
}

/** What this process knows of one filter. */
export interface FilterStats {
  /** The filter's namespace; `undefined` at the root. */
  readonly namespace: string | undefined;
  /** How many keys the filter was built for. */
  readonly capacity: number;
  /** From the blocks that this process has seen. */
  readonly estimatedKeys: number;
  /** The share of those blocks that were there and finished. The rest let every key through: rebuild if it stays low. */
  readonly readyShare: number;
  /** If so, more absent keys get through than `errorRate` says: rebuild with a larger capacity. */
  readonly overCapacity: boolean;
}

/** Reads, by whether they were answered without a load. */
export interface TierStats {
  /** Reads that were answered. */
  readonly hits: number;
  /** Reads that were not. */
  readonly misses: number;
}

/** Misses, by their cause. They add up to `misses`. */
export interface MissReasons {
  /** The key held no value: it was never stored, or is deleted, evicted or being loaded. */
  readonly empty: number;
  /** Its value was past its TTL. Once a node has dropped it, only the process that stored it can tell that from `empty`. */
  readonly expired: number;
  /** A tag, a `clear()` or a dependency had outdated it, it predates a change of the fleet, or it lacks what the call asks for. */
  readonly invalidated: number;
  /** Its node did not answer, or that of a tag or dependency did not. */
  readonly unavailable: number;
  /** It could not be decoded, failed the schema, or had lost a chunk. */
  readonly unreadable: number;
}

/** Why a read missed. */
export type MissReason = keyof MissReasons;

/** The reads and the size of the local tier. */
export interface LocalTierStats extends TierStats {
  /** How many copies it holds. */
  readonly entries: number;
  /** Roughly how much memory they take. */
  readonly bytes: number;
  /** False while the bus is down. */
  readonly active: boolean;
}

/** The reads and loads of the root or of one namespace, without those of the namespaces below it. */
export interface NamespaceStats extends TierStats {
  /** Its name; `undefined` for the root. All that were opened after the first 100 are counted as `'(others)'`. */
  readonly namespace: string | undefined;
  /** Those of the hits that the local tier answered. */
  readonly localHits: number;
  /** Its misses, by their cause. */
  readonly missReasons: MissReasons;
  /** Calls of a loader. */
  readonly loads: number;
}

/** Counts since the cache was created, over all its namespaces. */
export interface CacheStats extends FleetStats, TierStats {
  /** The misses, by their cause. */
  readonly missReasons: MissReasons;
  /** The local tier, if there is one. */
  readonly local: LocalTierStats | undefined;
  /** The reads that went to the nodes. */
  readonly fleet: TierStats;
  /** Reads that were given an expired value. */
  readonly stale: number;
  /** Misses that a filter turned away. */
  readonly filtered: number;
  /** Calls of a loader. */
  readonly loads: number;
  /** Calls of a loader that failed. */
  readonly loadFailures: number;
  /** Keys that were refreshed in the background. */
  readonly refreshes: number;
  /** Loaded values that were not stored, as too large, as unguarded, or because their node failed or turned them down. */
  readonly refusedFills: number;
  /** Calls that write or invalidate. */
  readonly writes: number;
  /** Those of them that were not confirmed. */
  readonly unconfirmed: number;
  /** Hits that were compared with their loader's result, under `audit`. */
  readonly audits: number;
  /** `mismatch` events. */
  readonly mismatches: number;
  /** The hits, misses and loads, by namespace. */
  readonly namespaces: readonly NamespaceStats[];
  /** `error` events. */
  readonly errors: number;
  /** The ten keys that were read most of late. */
  readonly hotKeys: readonly HotKey[];
  /** Each filter that this process has opened. */
  readonly filters: readonly FilterStats[];
}

/** `Parameters` needs a constraint that would make a parameter with a default, such as `locale = 'en'`, untyped. */
type ArgsOf<Run> = Run extends (...args: infer Args) => unknown ? Args : never;
type ResultOf<Run> = Run extends (...args: never) => infer Result ? Awaited<Result> : never;

/** A function whose results are cached. None of its members needs a `this`. */
export interface Memoized<Args extends unknown[], Result> {
  (...args: Args): Promise<Result>;
  /** Invalidates the result for these arguments, and whatever was made from it. Call it after the commit. */
  invalidate(...args: Args): Promise<Confirmation>;
  /** Invalidates the results for all arguments. */
  clear(): Promise<Confirmation>;
  /** The key for these arguments in `cache`. */
  key(...args: Args): string;
  /** The namespace that holds the results, for `write`, `set`, `inspect` and the rest. */
  readonly cache: Cache<Exclude<Result, undefined>>;
}

/** A guarded read-through cache of values of type `V`. A namespace is one too, and shares its cache's nodes. */
export interface Cache<V = unknown> extends AsyncDisposable {
  /**
   * Gives `run` with its results cached in the namespace `name`, under keys made from its arguments. Each result is
   * loaded once for the whole fleet.
   *
   * @example
   * const product = cache.memoize('products', (id: string) => db.product(id), { ttl: '1h' });
   * console.log(await product('7'));
   * await db.updateProduct('7', { price: 12 });
   * await product.invalidate('7');
   */
  memoize<Run extends CallableFunction>(
    name: string,
    run: Run,
    options?: MemoizeOptions<ArgsOf<Run>>,
  ): Memoized<ArgsOf<Run>, ResultOf<Run>>;
  /**
   * Gives a cached function of one id, from one that fetches many. The calls of one turn of the event loop share a round
   * trip, and a query for the ids that miss. Use it in place of a DataLoader, which hides reads from the cache.
   *
   * @example
   * const product = cache.memoizeMany('products', (ids: string[]) => db.products(ids), { keyOf: (row) => row.id });
   * const products = await Promise.all(['7', '8'].map(product));
   */
  memoizeMany<Id, Row>(
    name: string,
    run: (ids: Id[]) => Eventually<Iterable<Row | null | undefined>>,
    options: MemoizeManyOptions<Id> & { readonly keyOf: (row: Row) => unknown },
  ): Memoized<[id: Id], Row | undefined>;
  /** The same where an id has a list of rows, such as an author's posts. */
  memoizeMany<Id, Row>(
    name: string,
    run: (ids: Id[]) => Eventually<Iterable<Row | null | undefined>>,
    options: MemoizeManyOptions<Id> & { readonly groupBy: (row: Row) => unknown },
  ): Memoized<[id: Id], Row[]>;
  /** The same for a function that returns a `Map` by id. */
  memoizeMany<Id, Value>(
    name: string,
    run: (ids: Id[]) => Eventually<ReadonlyMap<unknown, Value>>,
    options?: MemoizeManyOptions<Id>,
  ): Memoized<[id: Id], Value | undefined>;
  /** The cached value, or else the loader's, as the call's schema gives it. */
  getOrLoad<Output, T>(
    key: string,
    load: Loader<T>,
    options: WithSchema<CallOptions, Output>,
  ): Promise<Output | Extract<T, undefined>>;
  /**
   * The cached value, or else the loader's, which is loaded once for the whole fleet.
   *
   * @example
   * const product = await cache.getOrLoad('product:7', () => db.product('7'), { ttl: '10m' });
   */
  getOrLoad<T extends V | undefined>(key: string, load: Loader<T>, options?: CallOptions): Promise<Cached<V, T>>;
  /** The keys that exist, with their values as the call's schema gives them. */
  getOrLoadMany<Output, T>(
    keys: Iterable<string>,
    loadMany: ManyLoader<T>,
    options: WithSchema<CallOptions, Output>,
  ): Promise<Map<string, Output>>;
  /**
   * The keys that exist, in the order of `keys`. Those that must be loaded go to `loadMany` together.
   *
   * @example
   * const products = await cache.getOrLoadMany(['7', '8'], async (ids) => {
   *   return new Map((await db.products(ids)).map((product) => [product.id, product]));
   * });
   */
  getOrLoadMany<T extends V>(
    keys: Iterable<string>,
    loadMany: ManyLoader<T>,
    options?: CallOptions,
  ): Promise<Map<string, Cached<V, T>>>;
  /** A fresh value as the call's schema gives it, or `undefined`. */
  get<Output>(key: string, options: WithSchema<CallOptions, Output>): Promise<Output | undefined>;
  /**
   * A fresh value, or `undefined`. It never loads, and never waits for a load.
   *
   * @example
   * const product = await cache.get<Product>('product:7');
   */
  get<T extends V = V>(key: string, options?: CallOptions): Promise<T | undefined>;
  /** The fresh values among `keys`, as the call's schema gives them. */
  getMany<Output>(keys: Iterable<string>, options: WithSchema<CallOptions, Output>): Promise<Map<string, Output>>;
  /** The fresh values among `keys`, in their order. */
  getMany<T extends V = V>(keys: Iterable<string>, options?: CallOptions): Promise<Map<string, T>>;
  /**
   * For code that reads and later stores, as a framework's hooks do: the value, or on a miss a lease to fill. It
   * waits for another's lease as `getOrLoad` does.
   *
   * @example
   * const { value, lease } = await cache.lookup('page:/tools');
   * const page = value ?? (await db.renderPage('/tools'));
   * await lease?.fill(page, { ttl: '1m' });
   */
  lookup<T extends V = V>(key: string, options?: LookupOptions): Promise<LookupResult<T>>;
  /**
   * What each node holds under the key, and whether a read would use it. It is for people, and leaves the key as it is.
   *
   * @example
   * const { holders } = await cache.inspect('product:7');
   * for (const { node, state, ageMs, tags } of holders) console.log(node, state, ageMs, tags);
   */
  inspect<T extends V = V>(key: string, options?: CallOptions): Promise<Inspection<T>>;
  /**
   * Stores a value in place of whatever the key holds, and cancels any load of it. Prefer `write` unless you are the
   * key's only writer.
   *
   * @example
   * const { confirmed } = await cache.set('product:7', { id: '7', price: 12 }, { ttl: '1h' });
   */
  set(key: string, value: V, options?: CallOptions): Promise<Confirmation>;
  /** Like `set`, but only if the key has a fresh value. It never brings a deleted one back. */
  replace(key: string, value: V, options?: CallOptions): Promise<ReplaceResult>;
  /** Gives a fresh value the lifetime that a `set` with these options would. It never brings a deleted one back. */
  touch(key: string, options?: CallOptions): Promise<TouchResult>;
  /**
   * Invalidates keys, and cancels their loads. Call it after the commit.
   *
   * @example
   * await cache.delete(['product:7', 'product:8']);
   */
  delete(keys: Keys): Promise<Confirmation>;
  /**
   * Invalidates the entries of every namespace that carry one of the tags, at the cost of one delete per tag.
   *
   * @example
   * await cache.invalidateTags('category:tools');
   */
  invalidateTags(tags: Keys): Promise<Confirmation>;
  /**
   * Runs `change`, which must commit, and then invalidates, also if it throws.
   *
   * @example
   * await cache.write('product:7', () => db.updateProduct('7', { price: 12 }), { tags: 'category:tools' });
   */
  write<R>(keys: Keys, change: () => Eventually<R>, options?: WriteOptions): Promise<WriteResult<R>>;
  /**
   * Runs `work`, which must commit or roll back, and holds back the invalidations made inside it until it ends, in
   * any namespace. What is loaded inside it is neither stored nor shared.
   *
   * @example
   * const { confirmed } = await cache.transaction(() =>
   *   db.transaction(() => cache.write('product:7', () => db.updateProduct('7', { price: 12 }))),
   * );
   */
  transaction<R>(work: () => Eventually<R>): Promise<WriteResult<R>>;
  /**
   * Runs `work`, and gives its result. Inside a loader, the loaded value does not depend on the reads that `work` makes.
   *
   * @example
   * const token = await cache.untracked(() => cache.getOrLoad('token', () => 'secret', { ttl: '5m' }));
   */
  untracked<R>(work: () => R): R;
  /** Whether a write that the caller made here would wait for the end of a `transaction`. */
  readonly inTransaction: boolean;
  /**
   * Replaces the value by compare-and-swap. It rejects if the key's owner is down.
   *
   * @example
   * const { value } = await cache.update<number>('visits', (count = 0) => count + 1);
   */
  update<T extends V = V>(key: string, change: Change<T, T>, options?: UpdateOptions): Promise<UpdateResult<T>>;
  /** The same, where `change` may remove the entry by returning `undefined`. */
  update<T extends V = V>(
    key: string,
    change: Change<T>,
    options?: UpdateOptions,
  ): Promise<UpdateResult<T | undefined>>;
  /**
   * Waits until the writes that this process has begun, in any namespace, have ended, and no node is owed an
   * invalidation. It keeps the process alive meanwhile, so a short-lived job should call it before `close`.
   *
   * @example
   * const { confirmed } = await cache.whenConfirmed({ timeout: '30s' });
   */
  whenConfirmed(options?: WhenConfirmedOptions): Promise<Confirmation>;
  /** This namespace's name, after those above it and joined by `/`; `undefined` at the root. */
  readonly name: string | undefined;
  /** A part of the cache whose values have the type that its schema gives. */
  namespace<N>(name: string, options: WithSchema<NamespaceOptions, N>): Cache<N>;
  /**
   * A part of the cache with its own keys, defaults and guards. It is cheap to open again.
   *
   * @example
   * const products = cache.namespace<Product>('products', { ttl: '1h', clearable: true });
   */
  namespace<N = unknown>(name: string, options?: NamespaceOptions): Cache<N>;
  /** Invalidates every entry here and in the namespaces below, except sessions. Without `clearable` it takes a `viewLease`. */
  clear(): Promise<Confirmation>;
  /** Needs the `filter` option. */
  readonly filter: Filter;
  /** Changes the fleet in phases, and resolves once reads use the new ring. */
  setNodes(url: FleetUrl, options?: SetNodesOptions): Promise<void>;
  /** Makes one request of every node, for a readiness check. A node's failure is in the result, and does not reject. */
  ping(): Promise<PingResult>;
  /** The counters of the whole cache, and the state of its nodes. No I/O. */
  stats(): CacheStats;
  /** Listens to an event, and gives the function that stops listening. */
  on<E extends keyof CacheEvents>(event: E, listener: (event: CacheEvents[E]) => unknown): Unsubscribe;
  /** Closes the whole cache: it settles running work, tries the deferred invalidations, and reports what is left. */
  close(): Promise<CloseReport>;
}
