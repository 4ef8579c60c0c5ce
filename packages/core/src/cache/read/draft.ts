import { encodeValue } from '@ringway/codec';
import type { RingwayError } from '@ringway/contract';
import type { Context } from '../context.ts';
import { buildEntry, refusalOf } from '../entry/build.ts';
import { type Entry, type Payload, storedBytes, type Token } from '../entry/entry.ts';
import { isNamed, TokenPrefix } from '../entry/keyspace.ts';
import { MANIFEST_BYTES } from '../entry/manifest.ts';
import type { Terms } from '../entry/terms.ts';
import { createPlaceholder } from '../lease/lease.ts';
import { type Guards, MAX_DEPENDENCIES, moment, type Unguardable } from '../tags/dependencies.ts';
import { failedPredictions } from '../tags/predictions.ts';
import type { Flight } from './flights.ts';
import type { Loaded } from './load.ts';

/** What a lookup's caller gives in place of a value when it lets its lease go. */
export const RELEASED = Symbol('released');

/** The most that the dependencies of all the keys of one batch may take together. Each key depends on all of them. */
const MAX_BATCH_TOKEN_BYTES = 32 * 1024 * 1024;
/** A loader that has gained a tag this often in a row is taken to gain one every time. */
const MAX_FAILED_PREDICTIONS = 2;

/** A loader's result for one key, as an entry, and what became of it. */
export interface Draft {
  readonly entry: Entry;
  /** Whether its tokens may be trusted. If not, it is only for those who wait. */
  guarded: boolean;
  /** What could not be guarded. It is left out, unless the draft is `hopeless`. */
  readonly leftOut: Unguardable | undefined;
  /** Whether the next load's draft will be unguarded too. */
  readonly hopeless: boolean;
  /** The marks that the loader added, each with its prefix. */
  readonly added: readonly string[];
  /** Whether it depends on more than was known before the load. */
  readonly grew: boolean;
  /** The `moment` when it was made. Its tokens are checked afterwards. */
  readonly since: number;
  /** Set if it is too large. */
  readonly refusal: RingwayError | undefined;
  /** False if it is too large, or has no lifetime. */
  storable: boolean;
  /** Whether it was sent to its node, and whether that holds it with current tokens. */
  sent: boolean;
  stored: boolean;
}

/** Gives the entry only tokens that were read before the data which they guard. Throws if the value cannot be cached. */
export function draftOf(context: Context, { read, lease, marks }: Flight, loaded: Loaded): Draft {
  const { name, key, terms } = read;
  const { ttls, tags, dependencies } = loaded;
  const value = loaded.valueFor(name);
  if (value === RELEASED) throw RELEASED;
  const payload = value === undefined ? undefined : encodeValue(value, terms);
  const now = context.clock.now();
  const origin = lease?.placeholder ?? createPlaceholder(context.fleet, 0);
  const added = addedMarks(tags?.get(name), terms.tagPrefix, marks);
  const hasTooManyTags = added.length + terms.marks.length > MAX_DEPENDENCIES;
  const foreseen = confirmedTokens(origin.tokens, added);
  const guards = dependencies?.guards(now);
  const fitting =
    guards && foreseen ? fittingTokens(context, terms, guards, foreseen, payload, loaded.keyCount) : undefined;
  const isCut = hasTooManyTags || (fitting !== undefined && fitting.length < (guards as Guards).tokens.length);
  const leftOut = isCut ? 'tooMany' : dependencies?.leftOut;
  const isRefused = hasTooManyTags || (leftOut !== undefined && terms.trackReads === true);
  const isSound = dependencies?.guarded !== false && (guards?.bounds.freshUntil ?? Infinity) > now;
  const guarded = foreseen !== undefined && isSound && !isRefused;
  const entry = buildEntry(context, withTtl(terms, ttls?.get(name)), {
    payload,
    tokens: !guarded ? [] : fitting ? [...foreseen, ...fitting] : foreseen,
    origin,
    capMs: lease?.capMs ?? Infinity,
    complete: dependencies !== undefined && (terms.trackReads === true || (dependencies.complete && !isCut)),
    bounds: guarded ? guards?.bounds : undefined,
  });
  const refusal = refusalOf(context, key, entry.bytes.length, terms);
  return {
    entry,
    guarded,
    leftOut: guarded || isRefused ? leftOut : undefined,
    hopeless: isRefused || (!foreseen && failedPredictions(read.found?.rejected) >= MAX_FAILED_PREDICTIONS),
    added: hasTooManyTags ? [] : added,
    grew: added.length > 0 || dependencies?.hasRead === true || terms.lookup !== undefined,
    since: moment(),
    refusal,
    storable: !refusal && entry.expiresAt > now,
    sent: false,
    stored: false,
  };
}

/** As many of the loader's dependencies as the entry and its batch have room for. */
function fittingTokens(
  { maxValueBytes }: Context,
  terms: Terms,
  { tokens, sizes }: Guards,
  foreseen: readonly Token[],
  payload: Payload | undefined,
  keyCount: number,
): readonly Token[] {
  const payloadBytes = terms.chunkBytes === Infinity ? (payload?.bytes.length ?? 0) : MANIFEST_BYTES;
  const ownBytes = storedBytes(
    foreseen.map(({ mark }) => mark),
    payloadBytes,
  );
  // A value that is too large by itself is refused as such, and passes its dependencies on.
  const room = Math.min(
    ownBytes > maxValueBytes ? Infinity : maxValueBytes - ownBytes,
    MAX_BATCH_TOKEN_BYTES / keyCount,
  );
  let count = 0;
  while (count < MAX_DEPENDENCIES - foreseen.length && (sizes[count] ?? Infinity) <= room) count++;
  return count === tokens.length ? tokens : tokens.slice(0, count);
}

/** A tag that a call has named needs no adding. */
function addedMarks(tags: ReadonlySet<string> | undefined, tagPrefix: string, held: readonly string[]): string[] {
  if (!tags) return [];
  const named = new Set(held);
  return [...tags].filter((tag) => !named.has(tagPrefix + tag)).map((tag) => TokenPrefix.added + tagPrefix + tag);
}

/** The tokens from before the load, less the predictions that did not come true; `undefined` if a tag was not foreseen. */
function confirmedTokens(before: readonly Token[], added: readonly string[]): readonly Token[] | undefined {
  if (added.length === 0 && before.every(({ mark }) => isNamed(mark))) return before;
  const unforeseen = new Set(added);
  const tokens = before.filter(({ mark }) => isNamed(mark) || unforeseen.delete(mark));
  return unforeseen.size === 0 ? tokens : undefined;
}

function withTtl(terms: Terms, ttlMs: number | undefined): Terms {
  if (ttlMs === undefined) return terms;
  // A TTL of 0 from the loader means that nothing is kept, not even as stale.
  return ttlMs === 0 ? { ...terms, ttlMs, staleForMs: 0, staleIfErrorMs: 0 } : { ...terms, ttlMs };
}
