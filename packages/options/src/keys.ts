import { type ErrorCode, RingwayError } from '@ringway/contract';

export const MAX_KEY_LENGTH = 8192;

export function isKey(key: unknown): key is string {
  return typeof key === 'string' && key.length > 0 && key.length <= MAX_KEY_LENGTH && key.isWellFormed();
}

/** Refuses what cannot be a key, a tag or a namespace's name. `what` is the word for it in the message. */
export function checkKey(key: unknown, what = 'key'): asserts key is string {
  if (!isKey(key)) throw new RingwayError('INVALID_KEY', `A ${what} ${flawOf(key)}`);
}

function flawOf(key: unknown): string {
  if (typeof key !== 'string') return `must be a string; got ${key === null ? 'null' : typeof key}`;
  if (key === '') return 'must not be empty';
  if (key.length > MAX_KEY_LENGTH) return `may have at most ${MAX_KEY_LENGTH} characters; got ${key.length}`;
  return 'must be well-formed Unicode; this one holds half of a surrogate pair';
}

/** How many distinct keys or tags a call takes, and how it refuses more. */
export interface KeyLimit {
  readonly most: number;
  readonly code: ErrorCode;
  readonly owner: string;
}

/** An iterable that is not a collection may never end. */
const MAX_ITERATED_KEYS = 2_000_000;
const MAX_ITERATED_CHARACTERS = 64_000_000;

/** Reads one key or several as a list without repeats. */
export function checkKeys(keys: unknown, what = 'key', limit?: KeyLimit): string[] {
  const several = typeof keys === 'object' && keys !== null && Symbol.iterator in keys;
  if (!several) {
    checkKey(keys, what);
    return [keys];
  }
  const mayBeEndless = !Array.isArray(keys) && !(keys instanceof Set);
  const distinct = new Set<string>();
  let count = 0;
  let characters = 0;
  for (const key of keys as Iterable<unknown>) {
    checkKey(key, what);
    distinct.add(key);
    characters += key.length;
    if (limit && distinct.size > limit.most) {
      throw new RingwayError(limit.code, `${limit.owner} takes at most ${limit.most} ${what}s; got more`);
    }
    if (mayBeEndless && (++count > MAX_ITERATED_KEYS || characters > MAX_ITERATED_CHARACTERS)) {
      const most = `${MAX_ITERATED_KEYS} ${what}s or ${MAX_ITERATED_CHARACTERS} characters`;
      throw new RingwayError('INVALID_KEY', `An iterator gave over ${most}, and may never end; pass an array or a Set`);
    }
  }
  return [...distinct];
}
