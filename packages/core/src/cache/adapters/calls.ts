import { type Clock, RingwayError } from '@ringway/contract';
import { checkKey } from '@ringway/options';
import { closedError } from '../../refusals.ts';
import type { Confirmation, LookupLease } from '../api.ts';
import type { Engine } from '../engine.ts';
import { type Entry, Kind } from '../entry/entry.ts';
import { type Terms, termsForKey } from '../entry/terms.ts';
import { MAX_CONFLICTS } from '../lease/backoff.ts';
import type { Hold } from '../lease/hold.ts';
import { lookup } from '../read/lookup.ts';
import type { Scope } from '../scope/scope.ts';
import type { Condition } from '../write/store.ts';
import { UnlessDeleted, type Watch, watch } from './watch.ts';

/** Under this a namespace gives its `AdapterCalls`, also to an adapter from the package's other module format. */
export const ADAPTER_CALLS = Symbol.for('ringway.adapterCalls');

export function adapterCallsOf<V>(namespace: { get(key: string): Promise<V | undefined> }): AdapterCalls<V> {
  return (namespace as unknown as { [ADAPTER_CALLS](): AdapterCalls<V> })[ADAPTER_CALLS]();
}

/** A value, and how long it is to stay fresh. */
export interface Timed<V> {
  readonly value: V;
  readonly ttlMs: number;
}

/** What the Keyv and session adapters need of a namespace beyond its public calls. None is for use in a transaction. */
export class AdapterCalls<V> {
  readonly clock: Clock;
  readonly #engine: Engine;
  readonly #scope: Scope;

  constructor(engine: Engine, scope: Scope) {
    this.clock = engine.context.clock;
    this.#engine = engine;
    this.#scope = scope;
  }

  /** `get`, with the time that is left. */
  get(name: string, strict = false): Promise<(Timed<V> & { readonly entry: Entry }) | undefined> {
    let entry: Entry;
    const onServed = (served: Entry): void => {
      entry = served;
    };
    const read = this.#engine.reads.readOne(this.#scope, { ...this.#termsOf(name), strict, onServed }, name, undefined);
    return read.then((value) =>
      value === undefined ? undefined : { value: value as V, ttlMs: this.#leftOf(entry), entry },
    );
  }

  /** `lookup`, with the time that is left. It waits for another's lease for one `leaseTtl`, or not at all. */
  async lookup(name: string, waits: boolean): Promise<{ hit?: Timed<V>; lease?: LookupLease<unknown> | undefined }> {
    const { reads, transactions } = this.#engine;
    const terms = this.#termsOf(name);
    let ttlMs = Infinity;
    const onServed = (entry: Entry): void => {
      ttlMs = this.#leftOf(entry);
    };
    const patience = { startedAt: this.clock.now(), waitMs: waits ? terms.leaseTtlMs : 0 };
    const { value, lease } = await lookup(reads, transactions, this.#scope, { ...terms, patience, onServed }, name);
    return value === undefined ? { lease } : { hit: { value: value as V, ttlMs } };
  }

  watch(name: string): Promise<Watch> {
    const { entries, marks, context } = this.#engine;
    return context.shutdown.track(watch(entries, marks, this.#scope.keyspace.storedKey(name), this.#termsOf(name)));
  }

  /** `set`. With a watch it is refused if the key has been deleted, cleared or evicted since. */
  async setWatched(
    name: string,
    { value, ttlMs }: Timed<V>,
    watched?: Watch,
  ): Promise<Confirmation & { refused: boolean }> {
    const terms = { ...this.#termsOf(name), ttlMs };
    const condition = new UnlessDeleted(this.#engine.entries, terms, watched);
    const { confirmed } = await this.#engine.writes.set(this.#scope, name, value, terms, condition);
    return { confirmed, refused: condition.isRefused };
  }

  /**
   * Changes a fresh value by compare-and-swap, on all its replicas. It leaves the key alone if there is none, or if
   * `change` gives `undefined`. Unlike `update` and `replace`, it never deletes a value that it fails to change.
   */
  async revise(name: string, change: (current: Timed<V>) => Timed<V> | undefined): Promise<Confirmation> {
    const { writes, entries } = this.#engine;
    for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
      await entries.beforeRetry(conflicts);
      const current = await this.get(name, true);
      const next = current && change(current);
      if (!next) return { confirmed: true };
      if (next.ttlMs <= 0) return writes.invalidate({ scope: this.#scope, deleted: [name] });
      const condition = this.#ifStill(name, current.entry);
      const terms = { ...this.#termsOf(name), ttlMs: next.ttlMs };
      const { confirmed } = await writes.replace(this.#scope, name, next.value, terms, condition);
      if (!condition.isRefused) return { confirmed };
    }
    throw new RingwayError('CONTENDED', `Other writers changed the value during each of ${MAX_CONFLICTS} tries`);
  }

  /** `clear()` by the mark alone, for a namespace that every process opens as clearable. */
  async clear(): Promise<Confirmation> {
    if (this.#engine.context.shutdown.closing) throw closedError();
    return this.#engine.writes.clear(this.#scope, true);
  }

  /** Tells the cache's `error` listeners. */
  report(error: RingwayError): void {
    this.#engine.context.events.report(error);
  }

  /** The node that reads go to first decides. A rival that wins any other node makes the write start again. */
  #ifStill(name: string, { nonce }: Entry): Condition {
    const { fleet } = this.#engine.context;
    const allows = (holds: readonly Hold[]): boolean => {
      const readers = fleet.route.readers(this.#scope.keyspace.storedKey(name));
      const inOrder = [...readers.flatMap((reader) => holds.filter(({ node }) => node === reader)), ...holds];
      return inOrder.find(({ admitted }) => admitted?.kind === Kind.value)?.entry?.nonce === nonce;
    };
    return { allows, retries: false, isRefused: false };
  }

  #leftOf({ freshUntil }: Entry): number {
    return Math.max(freshUntil - this.clock.now(), 1);
  }

  #termsOf(name: string): Terms {
    if (this.#engine.context.shutdown.closing) throw closedError();
    checkKey(name);
    return termsForKey(this.#scope.terms, name);
  }
}
