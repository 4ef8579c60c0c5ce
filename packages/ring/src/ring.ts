import { quoteValue, RingwayError } from '@ringway/contract';
import { Circle } from './circle.ts';
import { taggedPart } from './hash-tag.ts';
import type { Locator } from './locator.ts';
import {
  exactTransfers,
  type IsSameNode,
  type MovedRange,
  type Moves,
  movedRanges,
  sampledTransfers,
  sumTransfers,
} from './moves.ts';
import { nodeName, type RingNode } from './node.ts';
import type { Placement } from './placements/index.ts';

/** An immutable assignment of keys to nodes. It gives nodes back as they were passed in. */
export class Ring<N = RingNode> {
  /** In the order given. */
  readonly nodes: readonly N[];
  /** The placement that the ring was built with. */
  readonly placement: Placement;
  /** The two characters that enclose the hashed part of a key, if any were given. */
  readonly hashTag: string | undefined;
  readonly #names: readonly string[];
  readonly #locator: Locator;

  constructor(nodes: readonly (N & RingNode)[], placement: Placement, hashTag: string | undefined, locator: Locator) {
    this.nodes = Object.freeze([...nodes]);
    this.placement = placement;
    this.hashTag = hashTag;
    this.#names = nodes.map(nodeName);
    this.#locator = locator;
    Object.freeze(this);
  }

  /** The node that holds the key. */
  owner(key: string): N {
    return this.#node(this.#locator.owner(this.#hashedPart(key)));
  }

  /** `count` distinct nodes, or all of them if there are fewer: the owner, then the nodes for its replicas. */
  owners(key: string, count: number): N[] {
    if (!(count >= 0 && Math.floor(count) === count)) {
      throw new RingwayError('INVALID_OPTION', `The number of owners must be a whole number; got ${quoteValue(count)}`);
    }
    const hashed = this.#hashedPart(key);
    if (count === 0) return [];
    return this.#locator.owners(hashed, Math.min(count, this.nodes.length)).map((index) => this.#node(index));
  }

  /** The share of keys that each node owns, in the order of `nodes`. The shares add up to 1. */
  shares(): Map<N, number> {
    return new Map(this.#locator.shares().map((share, index) => [this.#node(index), share]));
  }

  /** Where the key falls, from 0 to 2^32 − 1; `undefined` under a placement that has no points. */
  position(key: string): number | undefined {
    return this.#locator instanceof Circle ? this.#locator.keyHash(this.#hashedPart(key)) : undefined;
  }

  /** How many keys change owner when `next` replaces this ring. Nodes with the same `nodeName` are one node. */
  movesTo<M>(next: Ring<M>): Moves<N, M> {
    const circles = this.#circlesWith(next);
    const isSame = this.#matchNodes(next);
    const transfers = sumTransfers(
      circles ? exactTransfers(...circles, isSame) : sampledTransfers(this.#locator, next.#locator, isSame),
    ).map(({ from, to, share }) => ({ from: this.#node(from), to: next.#node(to), share }));
    const share = transfers.reduce((sum, transfer) => sum + transfer.share, 0);
    return { share: Math.min(share, 1), exact: circles !== undefined, transfers };
  }

  /** The positions that change owner, in order; `undefined` unless both rings hash keys onto one circle. */
  movedRanges<M>(next: Ring<M>): MovedRange<N, M>[] | undefined {
    const circles = this.#circlesWith(next);
    if (!circles) return undefined;
    return Array.from(movedRanges(...circles, this.#matchNodes(next)), (range) => ({
      ...range,
      from: this.#node(range.from),
      to: next.#node(range.to),
    }));
  }

  #node(index: number): N {
    return this.nodes[index] as N;
  }

  #hashedPart(key: string): string {
    if (typeof key !== 'string') throw new RingwayError('INVALID_KEY', `A key must be a string; got ${typeof key}`);
    return this.hashTag === undefined ? key : taggedPart(key, this.hashTag);
  }

  #circlesWith<M>(next: Ring<M>): [Circle, Circle] | undefined {
    if (!(next instanceof Ring)) {
      throw new RingwayError('INVALID_OPTION', 'A ring can only be compared with the result of await createRing()');
    }
    const before = this.#locator;
    const after = next.#locator;
    const comparable = before instanceof Circle && after instanceof Circle && before.keyHash === after.keyHash;
    return comparable ? [before, after] : undefined;
  }

  #matchNodes<M>(next: Ring<M>): IsSameNode {
    return (from, to) => this.#names[from] === next.#names[to];
  }
}
