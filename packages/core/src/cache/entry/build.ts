import { encodeValue } from '@ringway/codec';
import { RingwayError } from '@ringway/contract';
import type { Origin } from '../../fleet/fences.ts';
import { tooLarge } from '../../refusals.ts';
import type { Context } from '../context.ts';
import { Entry, Kind, type Payload, storedBytes, type Token } from './entry.ts';
import { type Lifetime, lifetimeOf } from './lifetime.ts';
import type { Terms } from './terms.ts';

const MAX_CHUNKED_BYTES = 64 * 1024 * 1024;

export interface Contents {
  /** `undefined` for "does not exist". */
  readonly payload: Payload | undefined;
  readonly tokens: readonly Token[];
  readonly origin: Origin;
  /** The longest life that the entry's node allows. */
  readonly capMs: number;
  readonly complete: boolean;
  /** Times that it must not outlast: those of the values that it was made from. */
  readonly bounds?: Pick<Lifetime, 'freshUntil' | 'expiresAt'> | undefined;
  /** The times of the entry that it replaces, if it is to keep them. */
  readonly lifetime?: Lifetime | undefined;
}

/** The payload, or the refusal if it is too large for an entry under `marks`. Throws if it cannot be cached at all. */
export function encodeToStore(
  context: Context,
  key: string,
  value: unknown,
  terms: Terms,
  marks: readonly string[],
): Payload | RingwayError {
  try {
    const payload = encodeValue(value, terms);
    return refusalOf(context, key, storedBytes(marks, payload.bytes.length), terms) ?? payload;
  } catch (error) {
    if (error instanceof RingwayError && error.code === 'VALUE_TOO_LARGE') return error;
    throw error;
  }
}

/** Why an entry of this many bytes cannot be stored, if it cannot. */
export function refusalOf(
  { maxValueBytes }: Context,
  key: string,
  bytes: number,
  { chunkBytes }: Terms,
): RingwayError | undefined {
  // Each chunk's name holds the key.
  if ((bytes / Math.min(chunkBytes, maxValueBytes)) * key.length > MAX_CHUNKED_BYTES && chunkBytes !== Infinity) {
    const message = `The names of this value's chunks would take over ${MAX_CHUNKED_BYTES} bytes`;
    return new RingwayError('VALUE_TOO_LARGE', `${message}. Raise chunkBytes, or shorten the key`);
  }
  if (bytes <= maxValueBytes) return undefined;
  if (chunkBytes === Infinity) return tooLarge(bytes, maxValueBytes, 'Set chunkBytes to store it in chunks');
  if (bytes <= MAX_CHUNKED_BYTES) return undefined;
  return tooLarge(
    bytes,
    maxValueBytes,
    `With chunkBytes, the limit is that or ${MAX_CHUNKED_BYTES}, whichever is more`,
  );
}

/** The entry for a load, a `set` or an `update`. Its lifetimes start now. */
export function buildEntry({ clock, random }: Context, terms: Terms, contents: Contents): Entry {
  const { payload, tokens, origin, capMs, complete, bounds, lifetime } = contents;
  const { startedAt, change } = origin;
  const kind = payload ? Kind.value : Kind.absent;
  const now = clock.now();
  const { freshUntil, staleUntil, expiresAt } = lifetime ?? lifetimeOf(kind, terms, now, random(), capMs, bounds);
  const costMs = now - startedAt;
  return Entry.create({
    kind,
    change,
    startedAt,
    costMs,
    freshUntil,
    staleUntil,
    expiresAt,
    tokens,
    payload,
    complete,
  });
}
