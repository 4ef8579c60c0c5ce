import { type Entry, Kind } from '../entry/entry.ts';
import { TokenPrefix } from '../entry/keyspace.ts';
import { isFresh, isTagList } from '../entry/lifetime.ts';
import type { Terms } from '../entry/terms.ts';
import type { Hold } from '../lease/hold.ts';
import { type MarkReads, type Marks, type Mismatch, OUTDATED } from './marks.ts';

/** What a call asks of an entry. */
export interface Needs extends Pick<Terms, 'marks' | 'trackReads'> {
  /** The transaction that the call is in, whose invalidations have not been sent yet. */
  readonly transaction?: { outdates(key: string, entry: Entry): boolean } | undefined;
}

/** A write builds on an entry that lacks the call's own tags, since those are meant for the new value. */
export function needsOfWrite({ standingMarks }: Terms): Needs {
  return { marks: standingMarks, trackReads: false };
}

/**
 * The one place that says whether an entry may be used: it gives why not, or `undefined`. Age is another matter,
 * since only an entry that merely expired may be served as stale.
 */
export function objectionTo(
  marks: Marks,
  key: string,
  entry: Entry,
  needs: Needs,
  reads?: MarkReads,
): Mismatch | undefined | Promise<Mismatch | undefined> {
  if (!suits(entry, needs) || needs.transaction?.outdates(key, entry) || isTagList(entry)) return OUTDATED;
  return entry.hasTokens ? marks.check(entry, reads) : undefined;
}

/** Whether a write may build on what a node holds: a fresh value that a read would use. */
export async function holdsFreshValue(marks: Marks, hold: Hold, terms: Terms, now: number): Promise<boolean> {
  const entry = hold.admitted;
  if (entry?.kind !== Kind.value || !isFresh(entry, now)) return false;
  return !(await objectionTo(marks, hold.key, entry, needsOfWrite(terms)));
}

/** Whether the entry may be used, if no mark need be read to say so. */
export function isValidAtOnce(entry: Entry, needs: Needs): boolean {
  return !entry.hasTokens && needs.transaction === undefined && suits(entry, needs);
}

/** Whether the entry was written under every mark that the call names, and is complete under `trackReads: true`. */
export function suits(entry: Entry, { marks, trackReads }: Needs): boolean {
  if (trackReads && !entry.complete) return false;
  if (marks.length === 0) return true;
  // An entry mostly lists the marks in the order of the calls that read it.
  const first = entry.marks(marks.length);
  return marks.every((mark, index) => first[index] === mark) || covers(entry.marks(), marks);
}

/** An inherited token does not count: it was read during the load, and guards only the value that it came with. */
export function covers(held: readonly string[], wanted: readonly string[]): boolean {
  const marks = new Set(held);
  return wanted.every((mark) => marks.has(mark) || marks.has(TokenPrefix.added + mark));
}
