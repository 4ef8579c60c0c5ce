import type { EvictionPolicy } from '../policy.ts';
import { SlotQueue } from '../slot-queue.ts';

/** Evicts the entry that was added first, however much it is used. */
export class Fifo implements EvictionPolicy {
  private readonly queue = new SlotQueue();

  add(slot: number): void {
    this.queue.push(slot);
  }

  hit(): void {}

  remove(slot: number): void {
    this.queue.remove(slot);
  }

  evict(): number {
    return this.queue.shift();
  }
}
