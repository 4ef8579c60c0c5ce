import type { NodeAddress } from '@ringway/contract';

/** One node of a topology. */
export interface Member {
  /** Says which node this is. Its health and the invalidations that it is owed stay with it when its address changes. */
  readonly id: string;
  readonly address: NodeAddress;
  /** Its position in `members`. */
  readonly index: number;
}

/** Says which nodes a fleet has, and which of them hold a key. It does no I/O, and knows nothing of health. */
export interface Topology {
  readonly members: readonly Member[];
  /** Equal for two topologies that place every key alike. */
  readonly signature: string;
  /** The first of the key's holders. */
  owner(key: string): Member;
  holders(key: string): readonly Member[];
  /** The same members, of which those with these ids hold nothing. Their keys go to the next on the ring, and no other key moves. */
  without(ids: readonly string[]): Topology;
}
