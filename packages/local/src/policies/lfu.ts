import type { EvictionPolicy } from '../policy.ts';
import { grown } from '../slot-array.ts';
import { NONE, SlotQueue } from '../slot-queue.ts';

/** Evicts the entry with the fewest uses since it was added; among equals, the least recently used. */
export class Lfu implements EvictionPolicy {
  /** In order of eviction, so entries with equal counts form a run. */
  private readonly queue = new SlotQueue();
  /** The last slot of each count's run, which is where an entry that reaches that count goes. */
  private readonly runEnds = new Map<number, number>();
  private counts = new Float64Array(0);

  add(slot: number): void {
    if (slot >= this.counts.length) this.counts = grown(this.counts, slot);
    this.join(slot, 1, NONE);
  }

  hit(slot: number): void {
    const count = this.counts[slot] as number;
    const older = this.queue.before(slot);
    this.remove(slot);
    this.join(slot, count + 1, this.runEnds.get(count) ?? older);
  }

  remove(slot: number): void {
    const count = this.counts[slot] as number;
    if (this.runEnds.get(count) === slot) {
      const older = this.queue.before(slot);
      if (older !== NONE && this.counts[older] === count) this.runEnds.set(count, older);
      else this.runEnds.delete(count);
    }
    this.queue.remove(slot);
  }

  evict(): number {
    const slot = this.queue.oldest();
    this.remove(slot);
    return slot;
  }

  /** Ends the run of `count` with `slot`. If there is no such run, it starts after `lastWithFewer`. */
  private join(slot: number, count: number, lastWithFewer: number): void {
    this.queue.insertAfter(this.runEnds.get(count) ?? lastWithFewer, slot);
    this.runEnds.set(count, slot);
    this.counts[slot] = count;
  }
}
