import { RingwayError } from '@ringway/contract';
import {
  aFunction,
  CALL_READERS,
  type CallOptions,
  checkKey,
  checkKeys,
  DEFAULTS,
  type FleetUrl,
  LOOKUP_READERS,
  type LookupOptions,
  NAMESPACE_READERS,
  type NamespaceOptions,
  type NamespaceSettings,
  readMemoizeOptions,
  readOptions,
  type SetNodesOptions,
  UPDATE_READERS,
  type UpdateOptions,
  WHEN_CONFIRMED_READERS,
  type WhenConfirmedOptions,
} from '@ringway/options';
import { abortable } from '../abortable.ts';
import type { CacheEvents, Unsubscribe } from '../events.ts';
import { type PingResult, ping } from '../fleet/ping.ts';
import { closedError } from '../refusals.ts';
import { ADAPTER_CALLS, AdapterCalls } from './adapters/calls.ts';
import type * as Api from './api.ts';
import type { Engine } from './engine.ts';
import { refineTerms, type Terms, termsForCall, termsForKey } from './entry/terms.ts';
import type { FleetFilter } from './filter/fleet-filter.ts';
import type { Inspection } from './inspection.ts';
import { Batches } from './memoize/batches.ts';
import { memoize, toMemoized } from './memoize/memoize.ts';
import { inspect } from './observe/inspect.ts';
import { lookup } from './read/lookup.ts';
import { untracked } from './scope/running-loader.ts';
import type { Scope } from './scope/scope.ts';

const BATCH_LIMIT = { most: 50_000, code: 'INVALID_KEY', owner: 'getOrLoadMany' } as const;

const WRITE_READERS = { tags: (value: unknown): string[] => checkKeys(value, 'tag') };
const REBUILD_READERS = { onProgress: aFunction<() => void>, signal: CALL_READERS.signal };

/** The public face of the cache's root or of one namespace. It checks the caller's input, and passes it on. */
export class ScopedCache<V> implements Api.Cache<V> {
  readonly #engine: Engine;
  readonly #scope: Scope;

  constructor(engine: Engine, scope: Scope) {
    this.#engine = engine;
    this.#scope = scope;
  }

  memoize(name: string, run: unknown, options?: unknown): never {
    const settings = readMemoizeOptions(options, 'memoize');
    return memoize(this.#child(name, settings.namespace), aFunction(run, 'What is memoized'), settings) as never;
  }

  memoizeMany(name: string, run: unknown, options?: unknown): never {
    const settings = readMemoizeOptions(options, 'memoizeMany');
    const child = this.#child(name, settings.namespace);
    const batches = new Batches(this.#engine, child.#scope, aFunction(run, 'What is memoized'), settings);
    const read = ([id]: unknown[], key: string, call: CallOptions | undefined): Promise<unknown> => {
      const terms = child.#termsOfKey(key, call);
      return abortable(batches.read(id, key, terms), terms.signal);
    };
    return toMemoized(child, settings, ([id]) => [id], read) as never;
  }

  getOrLoad<T extends V | undefined>(
    key: string,
    load: Api.Loader<T>,
    options?: CallOptions,
  ): Promise<Api.Cached<V, T>> {
    return this.#read(key, options, load, true) as Promise<Api.Cached<V, T>>;
  }

  async getOrLoadMany<T extends V>(
    keys: Iterable<string>,
    loadMany: Api.ManyLoader<T>,
    options?: CallOptions,
  ): Promise<Map<string, Api.Cached<V, T>>> {
    const terms = this.#terms(options);
    const names = checkKeys(keys, 'key', BATCH_LIMIT);
    aFunction(loadMany, 'The loader');
    const { reads, context } = this.#engine;
    const values = context.shutdown.track(reads.readMany(this.#scope, terms, names, loadMany));
    return abortable(values, terms.signal) as Promise<Map<string, Api.Cached<V, T>>>;
  }

  get<T extends V = V>(key: string, options?: CallOptions): Promise<T | undefined> {
    return this.#read(key, options, undefined, false) as Promise<T | undefined>;
  }

  async getMany<T extends V = V>(keys: Iterable<string>, options?: CallOptions): Promise<Map<string, T>> {
    const terms = this.#terms(options);
    const values = this.#engine.reads.readMany(this.#scope, terms, checkKeys(keys), undefined);
    return abortable(values, terms.signal) as Promise<Map<string, T>>;
  }

  async lookup<T extends V = V>(key: string, options?: LookupOptions): Promise<Api.LookupResult<T>> {
    const { waitFor, ...call } = readOptions(LOOKUP_READERS, options, 'lookup');
    const terms = this.#usable(refineTerms(this.#scope.terms, call));
    checkKey(key);
    const { reads, transactions, context } = this.#engine;
    const waitMs = waitFor === 'leaseTtl' ? terms.leaseTtlMs : waitFor;
    const patience = waitMs === undefined ? undefined : { startedAt: context.clock.now(), waitMs };
    const found = lookup(reads, transactions, this.#scope, { ...terms, patience }, key);
    return abortable(found, terms.signal) as Promise<Api.LookupResult<T>>;
  }

  async inspect<T extends V = V>(key: string, options?: CallOptions): Promise<Inspection<T>> {
    const terms = this.#termsOfKey(key, options);
    const { context, entries, marks } = this.#engine;
    const inspection = context.shutdown.track(inspect(entries, marks, this.#scope, terms, key));
    return abortable(inspection, terms.signal) as Promise<Inspection<T>>;
  }

  set(key: string, value: V, options?: CallOptions): Promise<Api.Confirmation> {
    try {
      const terms = this.#termsOfKey(key, options);
      return abortable(this.#engine.writes.set(this.#scope, key, value, terms), terms.signal);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  async replace(key: string, value: V, options?: CallOptions): Promise<Api.ReplaceResult> {
    const terms = this.#termsOfKey(key, options);
    return abortable(this.#engine.writes.replace(this.#scope, key, value, terms), terms.signal);
  }

  async touch(key: string, options?: CallOptions): Promise<Api.TouchResult> {
    const terms = this.#termsOfKey(key, options);
    return abortable(this.#engine.writes.touch(this.#scope, key, terms), terms.signal);
  }

  delete(keys: Api.Keys): Promise<Api.Confirmation> {
    try {
      this.#checkOpen();
      return this.#engine.writes.delete(this.#scope, checkKeys(keys));
    } catch (error) {
      return Promise.reject(error);
    }
  }

  async invalidateTags(tags: Api.Keys): Promise<Api.Confirmation> {
    this.#checkOpen();
    return this.#engine.writes.invalidate({ scope: this.#scope, tags: checkKeys(tags, 'tag') });
  }

  async write<R>(
    keys: Api.Keys,
    change: () => R | PromiseLike<R>,
    options?: Api.WriteOptions,
  ): Promise<Api.WriteResult<R>> {
    this.#checkOpen();
    const names = checkKeys(keys);
    const { tags = [] } = readOptions(WRITE_READERS, options, 'write');
    aFunction(change, 'The change');
    return this.#engine.writes.write({ scope: this.#scope, deleted: names, created: names, tags }, change);
  }

  async transaction<R>(work: () => R | PromiseLike<R>): Promise<Api.WriteResult<R>> {
    this.#checkOpen();
    aFunction(work, "The transaction's work");
    return this.#engine.writes.transaction(work);
  }

  untracked<R>(work: () => R): R {
    aFunction(work, 'What is untracked');
    return untracked(work);
  }

  get inTransaction(): boolean {
    return this.#engine.transactions.around(this.#scope) !== undefined;
  }

  async update<T extends V, R>(
    key: string,
    change: Api.Change<T, R>,
    options?: UpdateOptions,
  ): Promise<Api.UpdateResult<R>> {
    const { keepTtl = false, ...call } = readOptions(UPDATE_READERS, options, 'update');
    checkKey(key);
    const terms = termsForKey(this.#usable(refineTerms(this.#scope.terms, call)), key);
    aFunction(change, 'The change');
    const update = { change: change as Api.Change<unknown>, terms, keepsTtl: keepTtl };
    return abortable(this.#engine.writes.update(this.#scope, key, update), terms.signal) as Promise<
      Api.UpdateResult<R>
    >;
  }

  async whenConfirmed(options?: WhenConfirmedOptions): Promise<Api.Confirmation> {
    this.#checkOpen();
    const { timeout = DEFAULTS.confirmTimeout } = readOptions(WHEN_CONFIRMED_READERS, options, 'whenConfirmed');
    return this.#engine.writes.whenConfirmed(this.#scope, timeout);
  }

  get name(): string | undefined {
    return this.#scope.keyspace.name;
  }

  namespace<N = unknown>(name: string, options?: NamespaceOptions): Api.Cache<N> {
    return this.#child(name, readOptions(NAMESPACE_READERS, options, 'a namespace'));
  }

  async clear(): Promise<Api.Confirmation> {
    this.#checkOpen();
    return this.#engine.writes.clear(this.#scope);
  }

  get filter(): Api.Filter {
    return {
      rebuild: async (keys, options) => {
        aFunction(keys, "rebuild's first argument, which returns the keys,");
        const filter = this.#ownFilter();
        const rebuilt = filter.rebuild(keys, readOptions(REBUILD_READERS, options, 'rebuild'));
        // Local copies of values that were made from its denials go with the old blocks.
        return this.#engine.context.shutdown.track(
          rebuilt.finally(() => this.#engine.copies.announce(filter.blockKeys)),
        );
      },
      add: async (keys) => {
        this.#checkOpen();
        if (!this.#scope.filterToFill) this.#ownFilter();
        return this.#engine.writes.invalidate({ scope: this.#scope, created: checkKeys(keys) });
      },
    };
  }

  setNodes(url: FleetUrl, options?: SetNodesOptions): Promise<void> {
    return this.#engine.steering.setNodes(url, options);
  }

  async ping(): Promise<PingResult> {
    this.#checkOpen();
    const { fleet, shutdown } = this.#engine.context;
    return shutdown.track(ping(fleet, 'cache'));
  }

  stats(): Api.CacheStats {
    return this.#engine.stats();
  }

  on<E extends keyof CacheEvents>(event: E, listener: (event: CacheEvents[E]) => unknown): Unsubscribe {
    return this.#engine.context.events.on(event, listener);
  }

  close(): Promise<Api.CloseReport> {
    return this.#engine.close();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.close();
  }

  [ADAPTER_CALLS](): AdapterCalls<V> {
    return new AdapterCalls(this.#engine, this.#scope);
  }

  /** Without this, Chai and Vitest would print a cache by calling its `inspect`. */
  [Symbol.for('nodejs.util.inspect.custom')](): string {
    return this.name === undefined ? '[Cache]' : `[Cache ${JSON.stringify(this.name)}]`;
  }

  /** Not an async function, which would cost every hit another promise. */
  #read(
    key: string,
    options: CallOptions | undefined,
    load: Api.Loader<unknown> | undefined,
    loads: boolean,
  ): Promise<unknown> {
    try {
      const terms = this.#terms(options);
      checkKey(key);
      if (loads) aFunction(load, 'The loader');
      return abortable(this.#engine.reads.readOne(this.#scope, terms, key, load), terms.signal);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  #child<N>(name: string, settings: NamespaceSettings): ScopedCache<N> {
    return new ScopedCache<N>(this.#engine, this.#engine.scopes.child(this.#scope, name, settings));
  }

  #checkOpen(): void {
    if (this.#engine.context.shutdown.closing) throw closedError();
  }

  #terms(options: CallOptions | undefined): Terms {
    return this.#usable(termsForCall(this.#scope.terms, options));
  }

  #termsOfKey(key: string, options: CallOptions | undefined): Terms {
    const terms = this.#terms(options);
    checkKey(key);
    return termsForKey(terms, key);
  }

  #usable(terms: Terms): Terms {
    this.#checkOpen();
    terms.signal?.throwIfAborted();
    return terms;
  }

  #ownFilter(): FleetFilter {
    this.#checkOpen();
    if (this.#scope.filter) return this.#scope.filter;
    throw new RingwayError('INVALID_OPTION', 'This needs a namespace with filter: { capacity, errorRate }');
  }
}
