import { grown } from './slot-array.ts';

/** Slots by rank, lowest first: a binary heap that knows where each slot is, so any of them can move or leave. */
export class SlotHeap {
  size = 0;
  /** By position in the heap. */
  private slots = new Int32Array(0);
  private ranks = new Float64Array(0);
  /** By slot. */
  private positions = new Int32Array(0);

  /** The heap must not be empty. */
  lowest(): number {
    return this.slots[0] as number;
  }

  add(slot: number, rank: number): void {
    if (slot >= this.positions.length) this.positions = grown(this.positions, slot);
    if (this.size === this.slots.length) {
      this.slots = grown(this.slots, this.size);
      this.ranks = grown(this.ranks, this.size);
    }
    this.settle(this.size++, slot, rank);
  }

  rerank(slot: number, rank: number): void {
    this.settle(this.positions[slot] as number, slot, rank);
  }

  remove(slot: number): void {
    const last = --this.size;
    const position = this.positions[slot] as number;
    if (position !== last) this.settle(position, this.slots[last] as number, this.ranks[last] as number);
  }

  /** Moves the hole at `start` up or down until `rank` belongs there, and fills it. */
  private settle(start: number, slot: number, rank: number): void {
    const ranks = this.ranks;
    let hole = start;
    while (hole > 0 && (ranks[(hole - 1) >> 1] as number) > rank) hole = this.fill(hole, (hole - 1) >> 1);
    for (let child = 2 * hole + 1; child < this.size; child = 2 * hole + 1) {
      if (child + 1 < this.size && (ranks[child + 1] as number) < (ranks[child] as number)) child++;
      if ((ranks[child] as number) >= rank) break;
      hole = this.fill(hole, child);
    }
    this.place(hole, slot, rank);
  }

  /** Fills `hole` from `source`, and gives the new hole. */
  private fill(hole: number, source: number): number {
    this.place(hole, this.slots[source] as number, this.ranks[source] as number);
    return source;
  }

  private place(position: number, slot: number, rank: number): void {
    this.slots[position] = slot;
    this.ranks[position] = rank;
    this.positions[slot] = position;
  }
}
