import type { Node } from '../node/node.ts';

/** Where a miss or a write goes. */
export interface Plan {
  /** The one node for compare-and-swap and counters, whatever its health. */
  readonly owner: Node;
  /** The nodes that store a new value, in the order in which they are read. */
  readonly targets: readonly Node[];
  /** The node that grants the key's lease: the first target that is serving, if any is. */
  readonly grantor: Node | undefined;
  /** Every node that may hold the key. A write finishes with one wave before it starts the next. */
  readonly waves: readonly (readonly Node[])[];
  /** The nodes that held the key before a change of the fleet, if a miss should be copied from them. */
  readonly oldHolders: readonly Node[];
  /** Set during a change that gives the key another owner. */
  readonly move?: Move | undefined;
}

/** A key's plans in the old fleet and in the new one. */
export interface Move {
  readonly from: Plan;
  readonly to: Plan;
}

/** Decides where a key goes. It does no I/O. */
export interface Route {
  readonly nodes: readonly Node[];
  /** The serving nodes that may answer a read of the key, in the order in which to ask them. */
  readers(key: string): readonly Node[];
  /** The first of `readers`, which a hit finds without making the list. */
  reader(key: string): Node | undefined;
  plan(key: string): Plan;
}

export const NO_NODES: readonly Node[] = [];
