import { encodeValue } from '@ringway/codec';
import type { Context } from '../context.ts';
import { buildEntry } from '../entry/build.ts';
import type { Entry, Token } from '../entry/entry.ts';
import { isNamed, TokenPrefix } from '../entry/keyspace.ts';
import type { Terms } from '../entry/terms.ts';
import { createPlaceholder } from '../lease/lease.ts';
import { MAX_DEPENDENCIES, TOO_MANY_DEPENDENCIES } from '../tags/dependencies.ts';
import type { Flight } from './flights.ts';
import type { Loaded } from './load.ts';

/** What a lookup's caller gives in place of a value when it lets its lease go. */
export const RELEASED = Symbol('released');

/** A loader's result for one key, as an entry, and what became of it. */
export interface Draft {
  readonly entry: Entry;
  /** Whether its tokens guard all that it was made from. If not, it is only for those who wait. */
  guarded: boolean;
  /** Why it never will be, if that is known. */
  readonly flaw: string | undefined;
  /** The marks that the loader added, each with its prefix. */
  readonly added: readonly string[];
  /** Whether it depends on more than was known before the load. */
  readonly grew: boolean;
  /** False if the next load's entry could not be stored either, as when it is too large. */
  storable: boolean;
  /** Whether it was sent to its node, and whether that holds it with current tokens. */
  sent: boolean;
  stored: boolean;
}

/** Gives the entry only tokens that were read before the data which they guard. Throws if the value cannot be cached. */
export function draftOf(context: Context, { read: { name, terms }, lease, marks }: Flight, loaded: Loaded): Draft {
  const { fleet, clock } = context;
  const { ttls, tags, dependencies } = loaded;
  const value = loaded.valueFor(name);
  if (value === RELEASED) throw RELEASED;
  const payload = value === undefined ? undefined : encodeValue(value, terms);
  const origin = lease?.placeholder ?? createPlaceholder(fleet, 0);
  const added = addedMarks(tags?.get(name), terms.tagPrefix, marks);
  const foreseen = confirmedTokens(origin.tokens, added);
  const tokens = foreseen && dependencies ? [...foreseen, ...dependencies.tokens] : foreseen;
  const isTooMany = Math.max(tokens?.length ?? 0, added.length + terms.marks.length) > MAX_DEPENDENCIES;
  // A value that was made from a stale one would be stale from the start.
  const isSound = !dependencies || (dependencies.guarded && dependencies.bounds.freshUntil > clock.now());
  const guarded = tokens !== undefined && !isTooMany && isSound;
  const entry = buildEntry(context, withTtl(terms, ttls?.get(name)), {
    payload,
    tokens: guarded ? tokens : [],
    origin,
    capMs: lease?.capMs ?? Infinity,
    complete: dependencies !== undefined,
    bounds: dependencies?.bounds,
  });
  const grew = added.length > 0 || dependencies !== undefined || terms.lookup !== undefined;
  return {
    entry,
    guarded,
    flaw: isTooMany ? TOO_MANY_DEPENDENCIES : dependencies?.flaw,
    added: isTooMany ? [] : added,
    grew,
    storable: false,
    sent: false,
    stored: false,
  };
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
