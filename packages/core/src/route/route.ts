import type { Node } from '../node/node.ts';

/** Where a miss or a write goes. */
export interface Plan {
  /** The one node for compare-and-swap and counters, whatever its health. */
  readonly owner: Node;
  /** The nodes that store a new value, in the order in which they are read. */
  readonly targets: readonly Node[];
  /** Every node that may hold the key. A write finishes with one wave before it starts the next. */
  readonly waves: readonly (readonly Node[])[];
  /** The nodes that held the key before a change of the fleet, if a miss should be copied from them. */
  readonly donors: readonly Node[];
}

/** Decides where a key goes. It does no I/O. */
export interface Route {
  readonly nodes: readonly Node[];
  /** The first serving node for the key, if there is one. */
  reader(key: string): Node | undefined;
  plan(key: string): Plan;
}

export const NO_NODES: readonly Node[] = [];
