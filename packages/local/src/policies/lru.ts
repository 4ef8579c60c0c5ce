import type { EvictionPolicy } from '../policy.ts';
import { SlotQueue } from '../slot-queue.ts';

/** Evicts the entry that has gone unused for longest. */
export class Lru implements EvictionPolicy {
  private readonly queue = new SlotQueue();

  add(slot: number): void {
    this.queue.push(slot);
  }

  hit(slot: number): void {
    this.queue.renew(slot);
  }

  remove(slot: number): void {
    this.queue.remove(slot);
  }

  evict(): number {
    return this.queue.shift();
  }
}
