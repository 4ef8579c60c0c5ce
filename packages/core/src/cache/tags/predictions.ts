import { LocalCache } from '@ringway/local';
import { MAX_TAGS } from '@ringway/options';
import { Entry, Kind, storedBytes } from '../entry/entry.ts';
import { isNamed, TokenPrefix } from '../entry/keyspace.ts';
import { isTagList } from '../entry/lifetime.ts';

const MAX_REMEMBERED_KEYS = 10_000;
const MAX_REMEMBERED_BYTES = 16 * 1024 * 1024;
const NO_TOKEN = '\0'.repeat(12);

/**
 * Says which marks to read before a load. A token that is read afterwards guards nothing, since its mark may have
 * been deleted and made again meanwhile. So the tags that a loader will add are predicted from those that it added
 * last time, and the result is stored only if the prediction covered them.
 */
export class Predictions {
  /** By stored key, for when the entry and its list have gone. Made on first use. */
  #lists: LocalCache<string, readonly string[]> | undefined;

  /** The marks that the call names, those that earlier calls named on the key's `last` entry, and the predicted. */
  marksFor(key: string, named: readonly string[], last: Entry | undefined): readonly string[] {
    if (!last?.hasTokens && !this.#lists) return named;
    const listed = last?.marks() ?? [];
    const kept = new Set([...named, ...listed.filter(isNamed)]);
    const marks = kept.size <= MAX_TAGS ? kept : new Set(named);
    const added = listed.filter((mark) => mark[0] === TokenPrefix.added);
    const predicted = added.length > 0 ? added : (this.#lists?.get(key) ?? []);
    return [...marks, ...predicted.filter((mark) => !marks.has(mark.slice(1)))];
  }

  /** Notes the marks that the key's loader has added, each with its prefix. */
  remember(key: string, added: readonly string[]): void {
    if (added.length === 0) return void this.#lists?.delete(key);
    this.#lists ??= new LocalCache({
      maxEntries: MAX_REMEMBERED_KEYS,
      maxBytes: MAX_REMEMBERED_BYTES,
      policy: 'lru',
      sizeOf: (marks: readonly string[], name: string) => name.length + storedBytes(marks, 0),
    });
    this.#lists.set(key, added);
  }
}

/** What is stored in place of a value whose added tags were not foreseen: their list, for the next load. */
export function listEntry({ startedAt, change, expiresAt }: Entry, marks: readonly string[], misses: number): Entry {
  const tokens = marks.map((mark) => ({ mark, value: NO_TOKEN }));
  return Entry.create({ kind: Kind.placeholder, change, startedAt, expiresAt, tokens, costMs: misses });
}

/** How many loads in a row have added a tag that was not foreseen, by the entry that the last of them left. */
export function failedPredictions(last: Entry | undefined): number {
  return last && isTagList(last) ? last.costMs : 0;
}
