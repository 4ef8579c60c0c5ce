import type { MissReason } from '../api.ts';
import { Kind } from '../entry/entry.ts';
import { isFresh, isServedStale } from '../entry/lifetime.ts';
import { type Found, isFromHolder } from '../lease/entries.ts';
import type { Expiries } from '../lease/expiries.ts';
import type { Read } from './request.ts';

/** Why a read that has been judged is a miss. `seen` is what its node answered. */
export function reasonFor(read: Read, seen: Found | undefined, expiries: Expiries, now: number): MissReason {
  const entry = seen?.entry ?? seen?.rejected;
  if (!entry || entry.kind === Kind.placeholder) {
    if (!isFromHolder(seen)) return 'unavailable';
    if (seen?.isForeign) return 'unreadable';
    // An entry from behind a fence has left only its version.
    if (!entry && seen?.version) return 'invalidated';
    return expiries.stateOf(read.key, now) === 'expired' ? 'expired' : 'empty';
  }
  if (!isFresh(entry, now) && !(read.takesStale && isServedStale(entry, now))) return 'expired';
  if (!read.objection) return 'unreadable';
  return read.objection.unanswered === undefined ? 'invalidated' : 'unavailable';
}
