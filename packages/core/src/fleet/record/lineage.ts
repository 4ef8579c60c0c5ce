import { PHASES } from '@ringway/options';
import { digestOf } from './format.ts';
import {
  type FleetRecord,
  isSameList,
  isSameSide,
  type Link,
  lastChangedAt,
  newFleet,
  oldFleet,
  readFleet,
  readLinks,
} from './record.ts';

function rankOf(record: FleetRecord): (number | string)[] {
  const { pending, generation, id, epoch, phase, revision } = record;
  const stage = phase ? PHASES.indexOf(phase) : PHASES.length;
  return [pending === 'draft' ? 0 : generation, id, epoch, stage, revision, digestOf(record)];
}

/** Orders all records, lowest first. Rival proposals differ only in their digests, which then decide. */
export function compareRecords(one: FleetRecord, other: FleetRecord): number {
  const theirs = rankOf(other);
  for (const [index, mine] of rankOf(one).entries()) {
    if (mine !== theirs[index]) return mine < (theirs[index] as typeof mine) ? -1 : 1;
  }
  return 0;
}

/** Whether two records read the same fleet, and copy from the same one if they copy at all. */
export function routeAlike(one: FleetRecord, other: FleetRecord): boolean {
  const copiesFrom = (record: FleetRecord): string | undefined =>
    record.phase === 'switch' ? oldFleet(record)?.url : undefined;
  return isSameSide(readFleet(one), readFleet(other)) && copiesFrom(one) === copiesFrom(other);
}

/**
 * Whether processes may have used both records with no phases between them, so that each missed the other's writes.
 * They have not if `lower` is an earlier state of `higher` that nobody has asserted since it was left.
 */
export function conflicts(lower: FleetRecord, higher: FleetRecord): boolean {
  if (lower.pending === 'draft' || lower.pending === 'reset' || higher.pending === 'reset') return false;
  const mine = readFleet(lower);
  const isForgotten = Math.max(lower.assertedAt, mine.since) <= higher.floor;
  if (lower.generation !== higher.generation || lower.id !== higher.id) {
    return !routeAlike(lower, higher) && (lower.generation === higher.generation || !isForgotten);
  }
  const links = readLinks(higher);
  const isReasserted = lower.assertedAt > higher.assertedAt;
  if (links.some((link) => hasFolded(link, mine))) return isReasserted;
  const exact = links.findIndex((link) => isSameSide(link, mine) && link.since === mine.since);
  // A first record knows nothing of how its fleet came to be.
  const index =
    exact >= 0
      ? exact
      : links.findLastIndex((link) => isSameSide(link, mine) && (link.epoch === 0 || mine.epoch === 0));
  const [theirs, successor] = [links[index], links[index + 1]];
  if (!theirs) return !isForgotten;
  if (mine.gone.some((id) => !theirs.gone.includes(id) && !higher.struck.includes(id))) return true;
  if (!isReasserted) return false;
  if (theirs.returns && lower.assertedAt <= higher.phaseSince) return true;
  if (successor) return lower.assertedAt > successor.since;
  return copiesUnguarded(lower, higher) || copiesUnguarded(higher, lower);
}

/** `conflicts` for two records in either order. */
export function areRivals(one: FleetRecord, other: FleetRecord): boolean {
  return compareRecords(one, other) < 0 ? conflicts(one, other) : conflicts(other, one);
}

/** Whether `link` has since taken in an ejection and a return, of which `earlier` was the start or a step. */
function hasFolded(link: Link, earlier: Link): boolean {
  const isWithin = link.since <= earlier.since && earlier.since <= lastChangedAt(link);
  const isSame = earlier.since === link.since && lastChangedAt(earlier) === lastChangedAt(link);
  return isSameList(link, earlier) && isWithin && !isSame;
}

/**
 * Whether reads have moved further than they can while a view of `leased` lasts. Its holder was then cut off from the
 * nodes that saw the change, and its writes have missed them.
 */
export function outruns(higher: FleetRecord, leased: FleetRecord): boolean {
  const read = readFleet(higher);
  return higher.pending !== 'reset' && ![readFleet(leased), newFleet(leased)].some((side) => isSameSide(side, read));
}

/** Whether `reader` copies from an old fleet that `writer` does not invalidate. */
function copiesUnguarded(reader: FleetRecord, writer: FleetRecord): boolean {
  return reader.phase === 'switch' && writer.phase !== 'switch' && writer.phase !== 'drain';
}
