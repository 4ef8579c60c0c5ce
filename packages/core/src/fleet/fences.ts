import type { Node } from '../node/node.ts';
import type { Topology } from '../route/topology.ts';

/** How many changes are remembered ring by ring. */
export const MAX_FENCES = 16;

/** When, and under which change of the fleet, an entry came to be. */
export interface Origin {
  readonly startedAt: number;
  readonly change: number;
}

/** From the first up to, but without, the second. */
type Stamps = readonly [number, number];

/** One change of the fleet, as far as fences need it. */
export interface FleetChange {
  readonly from: Topology;
  readonly to: Topology;
  /** The stamps of entries that predate this change whatever their time: a process may write on a lapsed view. */
  readonly earlierStamps: Stamps;
  /** The ids of the nodes of `from` that writes no longer reached. */
  readonly gone: readonly string[];
  /** When the change began. */
  readonly since: number;
}

/** What a record knows of the past. */
export interface History {
  readonly changes: readonly FleetChange[];
  /** No entry from up to this time is trusted. */
  readonly floor: number;
  /** If set, an entry with any other stamp is of an earlier generation. */
  readonly stamps: Stamps | undefined;
}

/**
 * Keeps out the entries that a node held before it gained their keys. No write reached them while it was not
 * the owner, so going back to an earlier fleet would otherwise revive them.
 */
export class Fences {
  #changes: readonly FleetChange[] = [];
  #stamps: Stamps | undefined;
  #floor = -Infinity;

  recall({ changes, floor, stamps }: History): void {
    this.#changes = [...changes];
    this.#stamps = stamps;
    this.distrustUpTo(floor);
  }

  /** Keeps out every entry from up to `time`, on all nodes. */
  distrustUpTo(time: number): void {
    this.#floor = Math.max(this.#floor, time);
  }

  admits(node: Node, key: string, origin: Origin): boolean {
    const floor = Math.max(this.#floor, node.floor);
    if (floor !== -Infinity && origin.startedAt <= floor) return false;
    if (this.#stamps && origin.change !== 0 && !isWithin(origin.change, this.#stamps)) return false;
    for (const change of this.#changes) {
      if (predates(origin, change) && gains(change, node, key)) return false;
    }
    return true;
  }
}

function predates({ startedAt, change }: Origin, { earlierStamps, since }: FleetChange): boolean {
  return isWithin(change, earlierStamps) || startedAt <= since;
}

function isWithin(stamp: number, stamps: Stamps): boolean {
  return stamp >= stamps[0] && stamp < stamps[1];
}

function gains({ from, to, gone }: FleetChange, node: Node, key: string): boolean {
  return holds(to, node, key) && (!holds(from, node, key) || gone.includes(node.id));
}

function holds(topology: Topology, node: Node, key: string): boolean {
  return topology.holders(key).some(({ id }) => id === node.id);
}
