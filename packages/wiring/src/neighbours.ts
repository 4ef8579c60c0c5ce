import { RingwayError } from '@ringway/contract';

/** A cache or router of this process that follows a record. */
export interface Neighbour {
  readonly recordKey: string;
  /** Whether its options ask for that record, and so say that it shares the fleet. */
  readonly isExplicit: boolean;
  /** The ids of the nodes that it wants, and then of those that it uses. */
  lists(): readonly (readonly string[])[];
}

const open = new Set<Neighbour>();

/**
 * Refuses a second list that overlaps another of this process without being equal. Both would find one record, and
 * each would wish for ever for its own nodes. Gives the function to call on closing.
 */
export function joinNeighbours(neighbour: Neighbour, url: string): () => void {
  const [own = []] = neighbour.lists();
  const isEqual = (ids: readonly string[]): boolean => ids.length === own.length && ids.every((id) => own.includes(id));
  for (const other of open) {
    if (other.recordKey !== neighbour.recordKey || (other.isExplicit && neighbour.isExplicit)) continue;
    const lists = other.lists();
    if (lists.some(isEqual) || !lists.flat().some((id) => own.includes(id))) continue;
    const problem = `${url} shares some nodes, but not all, with another cache of this process`;
    const remedy = "Give each its own name in coordinate, such as coordinate: 'sessions', or give both the same nodes";
    throw new RingwayError('INVALID_OPTION', `${problem}. ${remedy}`);
  }
  open.add(neighbour);
  return () => void open.delete(neighbour);
}
