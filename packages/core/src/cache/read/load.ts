import { inspect } from 'node:util';
import { type Duration, parseDuration, RingwayError } from '@ringway/contract';
import { checkKeys } from '@ringway/options';
import { preciseNow } from '../../emitter.ts';
import type { Keys, Loader, ManyLoader } from '../api.ts';
import type { Context } from '../context.ts';
import type { Counts } from '../observe/tally.ts';
import { runAsLoader } from '../scope/running-loader.ts';
import type { Slots } from '../scope/slots.ts';
import { Dependencies } from '../tags/dependencies.ts';
import type { LocalTier } from '../tier/local-tier.ts';
import type { ReadTerms } from './flight.ts';
import { withSignal } from './load-context.ts';

/** The user's loader, and what applies to each call of it. */
export type Source = ({ readonly loadOne: Loader<unknown> } | { readonly loadMany: ManyLoader<unknown> }) & {
  readonly namespace: string | undefined;
  readonly counts: Counts;
  /** The namespace's own limit on loads, if it has one, and then those above it. */
  readonly limits: readonly Slots[];
  readonly terms: ReadTerms;
};

/** What one call of a loader gave, by the keys as it knows them. */
export interface Loaded {
  valueFor(key: string): unknown;
  /** The TTLs that it chose. */
  readonly ttls: ReadonlyMap<string, number> | undefined;
  /** The tags that it added. */
  readonly tags: ReadonlyMap<string, ReadonlySet<string>> | undefined;
  /** What it read, if that was tracked. */
  readonly dependencies: Dependencies | undefined;
}

export type CallerContext = Pick<Context, 'fleet' | 'events' | 'tally' | 'shutdown'> & {
  readonly tier: LocalTier | undefined;
};

/** What a loader says of its results besides their values. Most say nothing, so the maps are made on first use. */
class Remarks {
  ttls: Map<string, number> | undefined;
  tags: Map<string, Set<string>> | undefined;

  setTtl(key: string, ttl: Duration): void {
    this.ttls ??= new Map();
    this.ttls.set(key, remainingMs(ttl, 'The TTL given to setTtl'));
  }

  addTags(key: string, tags: Keys): void {
    this.tags ??= new Map();
    const added = this.tags.get(key) ?? new Set();
    for (const tag of checkKeys(tags, 'tag')) added.add(tag);
    this.tags.set(key, added);
  }
}

/** Calls the user's loader under its deadline, and counts and reports the call. */
export async function callLoader(
  { fleet, events, tally, shutdown, tier }: CallerContext,
  source: Source,
  keys: readonly string[],
): Promise<Loaded> {
  const { loadTimeoutMs, tracked, lookup, parent } = source.terms;
  const overdue = (): Error =>
    new RingwayError('LOAD_TIMEOUT', `The loader outlasted loadTimeout (${loadTimeoutMs} ms)`);
  const remarks = new Remarks();
  // A lookup's value is made by its caller, so it may rest on anything that the caller's own loader has read.
  const dependencies = lookup ? parent : tracked ? new Dependencies(fleet) : undefined;
  const isWatched = !lookup && (tracked || tier !== undefined);
  const call = (abort: AbortController): unknown =>
    isWatched
      ? runAsLoader(dependencies, () => invoke(source, keys, remarks, abort))
      : invoke(source, keys, remarks, abort);
  const startedAt = preciseNow();
  let failed = false;
  let error: unknown;
  source.counts.loads++;
  try {
    const answer = await shutdown.within(loadTimeoutMs, overdue, call);
    const { ttls, tags } = remarks;
    const values = 'loadMany' in source ? checkAnswer(answer, tags, keys) : undefined;
    return { valueFor: values ? (key) => values.get(key) : () => answer, ttls, tags, dependencies };
  } catch (thrown) {
    tally.loadFailures++;
    failed = true;
    error = thrown;
    throw thrown;
  } finally {
    if (events.wants('load')) {
      const durationMs = preciseNow() - startedAt;
      events.emit('load', { namespace: source.namespace, keys, startedAt, durationMs, failed, error });
    }
  }
}

function invoke(source: Source, keys: readonly string[], remarks: Remarks, abort: AbortController): unknown {
  if ('loadMany' in source) {
    const context = { setTtl: remarks.setTtl.bind(remarks), addTags: remarks.addTags.bind(remarks) };
    return source.loadMany([...keys], withSignal(context, abort));
  }
  const key = keys[0] as string;
  const setTtl = (ttl: Duration): void => remarks.setTtl(key, ttl);
  const addTags = (tags: Keys): void => remarks.addTags(key, tags);
  return source.loadOne(withSignal({ key, setTtl, addTags }, abort));
}

/** A TTL is often an expiry minus now, so a negative one has simply run out. */
export function remainingMs(ttl: Duration, name: string): number {
  if (typeof ttl === 'number' && ttl < 0) return 0;
  const isPast = typeof ttl === 'string' && ttl.trimStart().startsWith('-');
  const ttlMs = parseDuration(isPast ? ttl.replace('-', '') : ttl, name);
  return isPast ? 0 : ttlMs;
}

/** A key that was not asked for usually means that the keys differ in type or form, and all would count as absent. */
function checkAnswer(values: unknown, tagged: Loaded['tags'], keys: readonly string[]): ReadonlyMap<string, unknown> {
  if (!(values instanceof Map)) {
    throw new RingwayError('INVALID_VALUE', 'The loader of getOrLoadMany must return a Map from keys to values');
  }
  const asked = new Set(keys);
  for (const key of [...values.keys(), ...(tagged?.keys() ?? [])]) {
    if (asked.has(key)) continue;
    const hint = typeof key === 'string' ? '' : '; keys are strings';
    throw new RingwayError(
      'INVALID_VALUE',
      `The loader returned or tagged the key ${inspect(key)}, which was not asked for${hint}`,
    );
  }
  return values;
}
