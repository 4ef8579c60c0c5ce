import { type Duration, parseDuration, RingwayError } from '@ringway/contract';
import { checkKeys } from '@ringway/options';
import { preciseNow } from '../../emitter.ts';
import type { Keys, ManyLoader } from '../api.ts';
import type { Context } from '../context.ts';
import { isTracked } from '../entry/terms.ts';
import type { Lease } from '../lease/lease.ts';
import { enterLoader, runAsLoader, trackingAround } from '../scope/running-loader.ts';
import { Dependencies } from '../tags/dependencies.ts';
import type { Read } from './request.ts';

/** Where a loader's context keeps the controller behind its `signal`. */
const ABORT = Symbol('abort');

/** Node makes a signal on first use, at several microseconds, and most loaders never look. */
const LAZY_SIGNAL: PropertyDescriptor = {
  enumerable: true,
  get(this: { [ABORT]: AbortController }): AbortSignal {
    return this[ABORT].signal;
  },
};

/** What one call of a loader gave, by the keys as it knows them. */
export class Loaded {
  /** What it read, if that was tracked. */
  readonly dependencies: Dependencies | undefined;
  readonly keyCount: number;
  /** The TTLs that it chose, and the tags that it added. Most loaders do neither, so the maps are made on first use. */
  ttls: Map<string, number> | undefined;
  tags: Map<string, Set<string>> | undefined;
  #value: unknown;
  #values: ReadonlyMap<string, unknown> | undefined;

  constructor(dependencies: Dependencies | undefined, keyCount: number) {
    this.dependencies = dependencies;
    this.keyCount = keyCount;
  }

  valueFor(name: string): unknown {
    return this.#values ? this.#values.get(name) : this.#value;
  }

  setTtl(name: string, ttl: Duration): void {
    this.ttls ??= new Map();
    this.ttls.set(name, remainingMs(ttl, 'The TTL given to setTtl'));
  }

  addTags(name: string, tags: Keys): void {
    this.tags ??= new Map();
    const added = this.tags.get(name) ?? new Set();
    for (const tag of checkKeys(tags, 'tag')) added.add(tag);
    this.tags.set(name, added);
  }

  /** Takes the loader's answer. A key that was not asked for usually means that all differ in form, and would be absent. */
  take(answer: unknown, batch: readonly string[] | undefined): this {
    this.#value = answer;
    if (!batch) return this;
    if (!(answer instanceof Map)) {
      throw new RingwayError('INVALID_VALUE', 'The loader of getOrLoadMany must return a Map from keys to values');
    }
    const asked = new Set(batch);
    for (const name of [...answer.keys(), ...(this.tags?.keys() ?? [])]) {
      if (asked.has(name)) continue;
      const hint = typeof name === 'string' ? '' : `; keys are strings, and its type is ${typeof name}`;
      throw new RingwayError('INVALID_VALUE', `The loader returned or tagged a key that was not asked for${hint}`);
    }
    this.#values = answer;
    return this;
  }
}

/** Calls the loader of one call's reads under its deadline, and counts and reports the call. */
export function callLoader(
  { fleet, clock, events, tally, shutdown }: Context,
  reads: readonly Read[],
  leases: readonly (Lease | undefined)[],
  hasTier: boolean,
): Promise<Loaded> {
  const first = reads[0] as Read;
  const { terms } = first;
  const { loadTimeoutMs, lookup, parent } = terms;
  const names = reads.map(({ name }) => name);
  // A lookup's value is made by its caller, so it may rest on anything that the caller's own loader has read.
  const track = (): Dependencies | undefined =>
    lookup ? parent : new Dependencies(fleet, terms, leases, trackingAround(fleet)?.[0], clock.now());
  const loaded = new Loaded(isTracked(terms) ? track() : undefined, reads.length);
  const running = lookup ? undefined : enterLoader(loaded.dependencies, hasTier);
  const startedAt = events.wants('load') ? preciseNow() : undefined;
  first.scope.counts.loads++;
  return shutdown.within(
    loadTimeoutMs,
    () => new RingwayError('LOAD_TIMEOUT', `The loader outlasted loadTimeout (${loadTimeoutMs} ms)`),
    (abort) => runAsLoader(running, () => invoke(first, names, loaded, abort)),
    (hasThrown, outcome) => {
      let failure = hasThrown ? { error: outcome } : undefined;
      try {
        if (!failure) loaded.take(outcome, first.loadOne ? undefined : names);
      } catch (error) {
        failure = { error };
      }
      running?.dependencies?.close(clock.now());
      running?.end();
      if (startedAt !== undefined) {
        const timing = { startedAt, durationMs: preciseNow() - startedAt };
        events.emit('load', {
          namespace: first.scope.keyspace.name,
          keys: names,
          ...timing,
          failed: !!failure,
          error: failure?.error,
        });
      }
      if (!failure) return loaded;
      tally.loadFailures++;
      throw failure.error;
    },
  );
}

function invoke(
  { loadOne, batch, name: key }: Read,
  names: readonly string[],
  loaded: Loaded,
  abort: AbortController,
): unknown {
  if (!loadOne) {
    const context = { setTtl: loaded.setTtl.bind(loaded), addTags: loaded.addTags.bind(loaded) };
    const loadMany = batch?.loadMany as ManyLoader<unknown>;
    return loadMany([...names], withSignal(context, abort));
  }
  const setTtl = (ttl: Duration): void => loaded.setTtl(key, ttl);
  const addTags = (tags: Keys): void => loaded.addTags(key, tags);
  return loadOne(withSignal({ key, setTtl, addTags }, abort));
}

/** One shared getter keeps all contexts the same shape. */
function withSignal<T extends object>(context: T, abort: AbortController): T & { readonly signal: AbortSignal } {
  Object.defineProperty(context, ABORT, { value: abort });
  return Object.defineProperty(context, 'signal', LAZY_SIGNAL) as T & { readonly signal: AbortSignal };
}

/** A TTL is often an expiry minus now, so a negative one has simply run out. */
export function remainingMs(ttl: Duration, name: string): number {
  if (typeof ttl === 'number' && ttl < 0) return 0;
  const isPast = typeof ttl === 'string' && ttl.trimStart().startsWith('-');
  const ttlMs = parseDuration(isPast ? ttl.replace('-', '') : ttl, name);
  return isPast ? 0 : ttlMs;
}
