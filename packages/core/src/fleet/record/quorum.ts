import { RingwayError } from '@ringway/contract';
import type { Node } from '../../node/node.ts';
import { destination, type FleetRecord, newFleet, readFleet, type SideInUse } from './record.ts';
import type { Round } from './round.ts';

// A step needs more than half of a list and a view lease needs half, so the two always share a node. A process that
// is cut off with an ejected node therefore gets no lease. Ejected nodes count towards the list's length.

/** Of two nodes, neither could tell a dead partner from a broken route. */
export const LEAST_TO_EJECT = 3;

type Counts = (node: Node) => boolean;

/** Twice the nodes that count, less the list's length: 0 for half. A list that never ejects needs no quorum. */
async function surplus(round: Round, record: FleetRecord, side: SideInUse, counts: Counts): Promise<number> {
  const { length } = await round.members.idsOf(side);
  if (!record.ejects || length < LEAST_TO_EJECT) return Infinity;
  // A node that is gone is still asked if a later fleet lists it, and then counts like an ejected one.
  const gone = (side.gone ?? []).filter((id) => !round.copies.nodes.some((node) => node.id === id));
  return 2 * (await round.members.nodesOf({ ...side, gone })).filter(counts).length - length;
}

export async function hasHalf(round: Round, record: FleetRecord, side: SideInUse, counts: Counts): Promise<boolean> {
  return (await surplus(round, record, side, counts)) >= 0;
}

export async function hasMajority(
  round: Round,
  record: FleetRecord,
  side: SideInUse,
  counts: Counts,
): Promise<boolean> {
  return (await surplus(round, record, side, counts)) > 0;
}

/** Whether enough nodes hold the record for a view lease. */
export async function grantsLease(round: Round, record: FleetRecord): Promise<boolean> {
  const holds: Counts = (node) => round.copies.holds(node, record);
  if (!(await round.nodesOf(record)).some(holds)) return false;
  // The end of `switch` counts only the new list, so that the old nodes may be stopped by then.
  const isAnnounced = record.phase === 'announce' && newFleet(record).automatic;
  if (isAnnounced && !(await hasHalf(round, record, newFleet(record), holds))) return false;
  return hasHalf(round, record, readFleet(record), holds);
}

/** Whether the record may take a step. After a command or discovery, only the list that they asked for counts. */
export function allowsStep(round: Round, record: FleetRecord, counts: Counts): Promise<boolean> {
  const end = destination(record);
  return hasMajority(round, record, end.automatic ? readFleet(record) : end, counts);
}

/** Why there is no view, although some nodes answer. */
export function noQuorum(round: Round): RingwayError {
  const cause = round.silence();
  // The node's own failure says what to mend.
  if (cause.code === 'MISCONFIGURED' || cause.code === 'AUTH_FAILED' || !round.answers(round.copies.nodes))
    return cause;
  const problem = "Fewer than half of the fleet's nodes can be reached, so none is used";
  return new RingwayError('UNAVAILABLE', `${problem}. If the others are gone for good, run ringway reshard`, { cause });
}
