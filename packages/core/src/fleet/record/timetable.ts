import type { Node } from '../../node/node.ts';
import { LeaseWait } from './lease-wait.ts';
import { endNews } from './namespaces.ts';
import { allowsStep } from './quorum.ts';
import { destination, type FleetRecord, type Link, newFleet, oldFleet, type Side, sidesOf } from './record.ts';
import type { Round } from './round.ts';
import { hasStoodForLease, WAIT } from './shared-wait.ts';
import { advance, assert, dismiss, strike } from './steps.ts';
import type { Moment } from './view-lease.ts';

/** Decides when a record may take a step that needs every process to have seen it. */
export class Timetable {
  /** When the next such step is due, on the monotonic clock. */
  dueAt = Infinity;
  readonly #wait = new LeaseWait();

  /** Gives the next record, or the same one if it is too early. `sent` is when the round began. */
  async next(record: FleetRecord, round: Round, sent: Moment, now: Moment): Promise<FleetRecord> {
    const { pending, phase, struck } = record;
    this.dueAt = Infinity;
    if (!pending && !phase && struck.length === 0 && record.newsSince === undefined) {
      round.votes.close(WAIT);
      return record;
    }
    const nodes = await round.nodesOf(record);
    const isUnstruck = ({ id }: Node): boolean => !struck.includes(id);
    const holds = (node: Node): boolean => round.copies.holds(node, record);
    // The others may be short of a majority for good. Struck nodes that are back then count.
    const areTooFew = !(await allowsStep(round, record, (node) => isUnstruck(node) && holds(node)));
    const counted = nodes.filter((node) => isUnstruck(node) || (areTooFew && holds(node)));
    const seenAt = this.#wait.note(record, counted, round.copies, now.steady);
    if (!(await isSeen(record, counted, round))) return record;
    this.dueAt = seenAt;
    if (sent.steady < seenAt && !(await hasStoodForLease(record, counted, round, sent))) return record;
    if (pending) return assert(record, now.wall);
    const holders = new Map<Side, string[]>();
    for (const side of sidesOf(record)) holders.set(side, await round.members.holdersIn(side));
    const dismissed = endNews(dismiss(record, (side, id) => holders.get(side)?.includes(id) === true));
    if (!phase) return dismissed;
    const lengthMs = await lengthOf(dismissed, round);
    // The phase began by another host's clock, which must not hold it up for longer than it lasts.
    const leftMs = Math.min(record.phaseSince + lengthMs - now.wall, seenAt + lengthMs - now.steady);
    this.dueAt = now.steady + leftMs;
    return leftMs > 0 && lengthMs > 0 ? dismissed : advance(dismissed, now.wall);
  }
}

/** Strikes the nodes that are down and that hold no keys in the newest list. */
export async function strikeDead(record: FleetRecord, round: Round): Promise<FleetRecord> {
  if (record.pending || (!record.phase && !record.next)) return record;
  const staying = await round.members.holdersIn(destination(record));
  const planned = await round.members.strikableOf(oldFleet(record) ?? newFleet(record), newFleet(record));
  const leaving = planned.filter(({ id }) => !staying.includes(id) && !record.struck.includes(id));
  const isDead = (node: Node): boolean => !round.copies.answers(node) && node.stats().state === 'down';
  const dead = leaving.filter(isDead).map(({ id }) => id);
  return strike(record, dead);
}

/** Whether every process that renews its view lease now will find the record. */
async function isSeen(record: FleetRecord, counted: readonly Node[], round: Round): Promise<boolean> {
  const holds = (node: Node): boolean => counted.includes(node) && round.copies.holds(node, record);
  // A node that refused the record would go on granting leases on its older copy.
  if (counted.some((node) => round.copies.on(node)?.record && !holds(node))) return false;
  // Processes that have not heard of a change look only at its old nodes.
  const old = record.phase === 'announce' ? await round.members.nodesOf(oldFleet(record) as Link) : [];
  const staying = old.filter((node) => counted.includes(node));
  return (staying.length > 0 ? staying : counted).some(holds) && allowsStep(round, record, holds);
}

/** How long the phase is meant to last, apart from the lease that every phase takes. */
async function lengthOf(record: FleetRecord, round: Round): Promise<number> {
  const { announceForMs, switchForMs } = newFleet(record);
  if (record.next || record.abandoned || record.phase === 'drain') return 0;
  if (record.phase === 'switch') return (await round.members.hasAnythingToCopy(record)) ? switchForMs : 0;
  // Keys without a node cannot be stored until reads move.
  return oldFleet(record)?.gone.length ? 0 : announceForMs;
}
