import type { Node } from '../../node/node.ts';
import { LEAST_TO_EJECT } from './quorum.ts';
import { destination, ejectedFrom, type FleetRecord, isMoving, type List, oldFleet } from './record.ts';
import { recentReturns } from './returns.ts';
import type { Round } from './round.ts';

export const DOWN = 'down';
const UP = 'up';
const EJECTS = 'ejects';
/** A report that nobody repeats for this many view leases has a gap, and starts anew. */
const GAP_LEASES = 2;
const LONGEST_RETURN_MS = 15 * 60_000;

/** What the votes on the nodes have come to. */
export interface Verdict {
  /** The ids of the nodes that should be ejected from now on, if those are not the present ones. */
  readonly ejected: readonly string[] | undefined;
  /** How soon a vote may come to something. */
  readonly leftMs: number;
}

/** Whether `count` ejected nodes leave a list of this length a majority. */
export function canEject(count: number, length: number): boolean {
  return length >= LEAST_TO_EJECT && 2 * count < length;
}

/**
 * Votes on the nodes. One that has been reported down for `ejectAfterMs`, while no process reached it, is ejected.
 * An ejected node returns once it has held the record for a while.
 */
export async function judgeNodes(record: FleetRecord, round: Round, ejectAfterMs: number): Promise<Verdict> {
  const { members, copies, votes } = round;
  const { leaseMs } = record;
  const side = destination(record);
  const [ejected, { length }] = [ejectedFrom(side), await members.idsOf(side)];
  const gapMs = GAP_LEASES * leaseMs;
  const isWilling = ejectAfterMs < Infinity;
  // Every busy process must have had a round in which to object.
  const afterMs = isWilling ? Math.max(ejectAfterMs, leaseMs) : gapMs;

  const untilEjectionMs = (node: Node): number => {
    const isReported = votes.find(node.id, DOWN) !== undefined;
    if (isReported && (copies.on(node) || !isWilling)) {
      votes.close(node.id, UP);
      // The report may live on where the removal meets another process's write.
      votes.cast(node.id, UP, Math.max(afterMs, gapMs));
    }
    if (!isWilling || !copies.isDown(node) || !canEject(ejected.length + 1, length)) return Infinity;
    return Math.max(votes.leftMs(votes.cast(node.id, DOWN, gapMs), afterMs), (record.ejects?.from ?? 0) - round.now());
  };
  const untilReturnMs = (node: Node): number => {
    if (!copies.holds(node, record)) return Infinity;
    const flaps = recentReturns(record.links, node.id, round.now());
    const waitMs = flaps === 0 ? Math.min(afterMs, gapMs) : Math.min(afterMs * 2 ** flaps, LONGEST_RETURN_MS);
    const leftMs = votes.leftMs(votes.cast(`${node.id} returns`, UP, gapMs), waitMs);
    // A return would cut the copying of the change under way short.
    return record.phase ? Math.max(leftMs, leaseMs) : leftMs;
  };

  const nodes = record.ejects && length >= LEAST_TO_EJECT ? await members.nodesOf(side) : [];
  const waits = nodes.map((node) => (ejected.includes(node.id) ? untilReturnMs(node) : untilEjectionMs(node)));
  const due = nodes.filter((_, index) => (waits[index] as number) <= 0).map(({ id }) => id);
  const dead = due.filter((id) => !ejected.includes(id));
  const out = [...ejected, ...dead].filter((_, index) => canEject(index + 1, length));
  const next = dead.length > 0 ? out : ejected.filter((id) => !due.includes(id));
  return { ejected: due.length > 0 ? next : undefined, leftMs: Math.min(...waits) };
}

/** Votes on whether the fleet ejects at all, and says whether the record should change over to this process's choice. */
export async function settlesOnEjecting(
  record: FleetRecord,
  round: Round,
  ejects: boolean,
  settleMs: number,
): Promise<boolean> {
  const { members, copies, votes } = round;
  const [side, old] = [destination(record), oldFleet(record)];
  const isLongEnough = async (list: List): Promise<boolean> => (await members.idsOf(list)).length >= LEAST_TO_EJECT;
  if (!(await isLongEnough(side))) return false;
  // A node that kept the older record would grant leases by the older rule.
  const isEverywhere = (await members.nodesOf(side)).every((node) => copies.holds(node, record));
  // A list that has just become long enough does not wait for a vote, since a node that died meanwhile would stay for good.
  if (ejects && !record.ejects && old && !(await isLongEnough(old))) return isEverywhere;
  if (!votes.settles(EJECTS, `${ejects}`, ejects === Boolean(record.ejects), settleMs)) return false;
  if (!isEverywhere || isMoving(record) || ejectedFrom(side).length > 0) return false;
  votes.close(EJECTS);
  return true;
}
