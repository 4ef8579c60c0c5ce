import type { Locator } from './locator.ts';

/** Maps a key to a position from 0 to 2^32 − 1. Two circles with the same function can be compared exactly. */
export type KeyHash = (key: string) => number;

export interface NodePoints {
  readonly node: number;
  readonly count: number;
  /** Gives the same points each time. They need last only until the next call, for this node or another. */
  draw(): Uint32Array;
}

export const POSITIONS = 2 ** 32;

/** Sorted points. A key belongs to the first point at or after its position, wrapping round. */
export class Circle implements Locator {
  readonly keyHash: KeyHash;
  readonly #nodeCount: number;
  readonly #points: Uint32Array;
  /** The node of each point. */
  readonly #nodes: Uint16Array;
  /** For each value of a position's top bits, the first point with those top bits or higher ones. */
  readonly #index: Uint32Array;
  readonly #shift: number;

  /** Where nodes share a point, it goes to the one that comes first in `ranked`. */
  constructor(keyHash: KeyHash, ranked: readonly NodePoints[]) {
    const size = ranked.reduce((sum, { count }) => sum + count, 0);
    this.keyHash = keyHash;
    this.#nodeCount = ranked.length;
    this.#points = new Uint32Array(size);
    this.#nodes = new Uint16Array(size);
    // Two to four points for each slot of the index.
    this.#shift = Math.min(Math.clz32(size) + 2, 31);
    this.#index = new Uint32Array(2 ** (32 - this.#shift));

    // A counting sort on the top bits leaves the index behind, and each point a few places from its own.
    // Both sorts are stable, which keeps the ranking among equal points.
    for (const { draw } of ranked) this.#count(draw());
    this.#accumulate();
    for (const { node, draw } of ranked.toReversed()) this.#scatter(node, draw());
    this.#insertionSort();
  }

  owner(key: string): number {
    return this.#nodes[this.#pointAt(this.keyHash(key))] as number;
  }

  owners(key: string, count: number): number[] {
    const nodes = this.#nodes;
    const found = new Set<number>();
    const first = this.#pointAt(this.keyHash(key));
    for (let step = 0; step < nodes.length && found.size < count; step++) {
      found.add(nodes[(first + step) % nodes.length] as number);
    }
    // Other clients' arithmetic can leave a light node without points. It comes last.
    for (let node = 0; found.size < count; node++) found.add(node);
    return [...found];
  }

  shares(): number[] {
    const shares = new Array<number>(this.#nodeCount).fill(0);
    let previous = (this.#points.at(-1) as number) - POSITIONS;
    this.#points.forEach((point, at) => {
      (shares[this.#nodes[at] as number] as number) += (point - previous) / POSITIONS;
      previous = point;
    });
    return shares;
  }

  /** The owner of a position, and the last position before the next point's turn or the end of the circle. */
  arcAt(position: number): { node: number; end: number } {
    const at = this.#pointAt(position);
    const point = this.#points[at] as number;
    return { node: this.#nodes[at] as number, end: point < position ? POSITIONS - 1 : point };
  }

  #pointAt(position: number): number {
    const points = this.#points;
    let at = this.#index[position >>> this.#shift] as number;
    while (at < points.length && (points[at] as number) < position) at++;
    return at === points.length ? 0 : at;
  }

  #count(points: Uint32Array): void {
    const index = this.#index;
    const shift = this.#shift;
    for (let at = 0; at < points.length; at++) (index[(points[at] as number) >>> shift] as number)++;
  }

  /** Turns each slot's count into the place where its points end. */
  #accumulate(): void {
    const index = this.#index;
    for (let slot = 1; slot < index.length; slot++) (index[slot] as number) += index[slot - 1] as number;
  }

  /** Fills each slot from its end, so that the index finishes at the slots' starts. */
  #scatter(node: number, points: Uint32Array): void {
    const index = this.#index;
    const shift = this.#shift;
    for (let from = 0; from < points.length; from++) {
      const to = --(index[(points[from] as number) >>> shift] as number);
      this.#points[to] = points[from] as number;
      this.#nodes[to] = node;
    }
  }

  #insertionSort(): void {
    const points = this.#points;
    const nodes = this.#nodes;
    for (let from = 1; from < points.length; from++) {
      const point = points[from] as number;
      const node = nodes[from] as number;
      let to = from;
      for (; to > 0 && (points[to - 1] as number) > point; to--) {
        points[to] = points[to - 1] as number;
        nodes[to] = nodes[to - 1] as number;
      }
      points[to] = point;
      nodes[to] = node;
    }
  }
}
