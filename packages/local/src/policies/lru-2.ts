import { fingerprint } from '../fingerprint.ts';
import type { EvictionPolicy } from '../policy.ts';
import { grown } from '../slot-array.ts';
import { SlotHeap } from '../slot-heap.ts';

/** Ranks a key that has been used once below all that have been used twice. */
const USED_ONCE = -Number.MAX_SAFE_INTEGER;

/**
 * LRU-2 (O'Neil, O'Neil and Weikum, 1993). Evicts the entry whose last use but one is the oldest. Entries used only
 * once go first, oldest first. An evicted key's last use is kept for a while, so that its return counts as a second.
 */
export class Lru2 implements EvictionPolicy {
  private readonly heap = new SlotHeap();
  private lastUses = new Float64Array(0);
  private prints = new Int32Array(0);
  /** Last uses by fingerprint, in two generations of at most one ghost per entry each. */
  private ghosts = new Map<number, number>();
  private olderGhosts = new Map<number, number>();
  private time = 0;

  add(slot: number, key: unknown): void {
    if (slot >= this.prints.length) {
      this.lastUses = grown(this.lastUses, slot);
      this.prints = grown(this.prints, slot);
    }
    const print = fingerprint(key);
    this.prints[slot] = print;
    this.lastUses[slot] = ++this.time;
    this.heap.add(slot, this.ghosts.get(print) ?? this.olderGhosts.get(print) ?? USED_ONCE + this.time);
  }

  hit(slot: number): void {
    this.heap.rerank(slot, this.lastUses[slot] as number);
    this.lastUses[slot] = ++this.time;
  }

  remove(slot: number): void {
    this.heap.remove(slot);
  }

  evict(): number {
    if (this.ghosts.size >= this.heap.size) {
      this.olderGhosts = this.ghosts;
      this.ghosts = new Map();
    }
    const slot = this.heap.lowest();
    this.heap.remove(slot);
    this.ghosts.set(this.prints[slot] as number, this.lastUses[slot] as number);
    return slot;
  }
}
