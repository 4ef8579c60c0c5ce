import type { Node } from '../node/node.ts';
import type { Namespaces } from './namespaces.ts';

/** How many changes are remembered ring by ring. */
export const MAX_FENCES = 16;

/** When, and under which change of the fleet, an entry came to be. */
export interface Origin {
  readonly startedAt: number;
  readonly change: number;
}

/** From the first up to, but without, the second. */
type Stamps = readonly [number, number];

/** Keeps out the entries from before one moment, for some keys on some nodes. */
export interface Fence {
  readonly since: number;
  /** The stamps of entries that predate the moment whatever their time: a process may write on a lapsed view. */
  readonly earlierStamps: Stamps;
  covers(node: Node, key: string): boolean;
}

/** What a record knows of the past. */
export interface History {
  readonly fences: readonly Fence[];
  /** No entry from up to this time is trusted. */
  readonly floor: number;
  /** If set, an entry with any other stamp is of an earlier generation. */
  readonly stamps: Stamps | undefined;
}

/**
 * Keeps out the entries that a node held before it gained their keys. No write reached them while it was not
 * the owner, so going back to an earlier fleet would otherwise revive them. It also keeps out those of a
 * namespace from before its `clear()`.
 */
export class Fences {
  #fences: readonly Fence[] = [];
  #stamps: Stamps | undefined;
  #floor = -Infinity;
  readonly #namespaces: Namespaces;

  constructor(namespaces: Namespaces) {
    this.#namespaces = namespaces;
  }

  recall({ fences, floor, stamps }: History): void {
    this.#fences = fences;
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
    for (const fence of this.#fences) {
      if (predates(origin, fence) && fence.covers(node, key)) return false;
    }
    return !this.#namespaces.hasCleared(key, origin);
  }
}

export function predates({ startedAt, change }: Origin, { earlierStamps, since }: Omit<Fence, 'covers'>): boolean {
  return isWithin(change, earlierStamps) || startedAt <= since;
}

function isWithin(stamp: number, stamps: Stamps): boolean {
  return stamp >= stamps[0] && stamp < stamps[1];
}
