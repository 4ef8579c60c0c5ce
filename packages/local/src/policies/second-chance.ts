import type { EvictionPolicy } from '../policy.ts';
import { grown } from '../slot-array.ts';
import { SlotQueue } from '../slot-queue.ts';

/** FIFO, except that an entry used since it was queued goes round once more. Also known as CLOCK. */
export class SecondChance implements EvictionPolicy {
  private readonly queue = new SlotQueue();
  private used = new Uint8Array(0);

  add(slot: number): void {
    if (slot >= this.used.length) this.used = grown(this.used, slot);
    this.used[slot] = 0;
    this.queue.push(slot);
  }

  hit(slot: number): void {
    this.used[slot] = 1;
  }

  remove(slot: number): void {
    this.queue.remove(slot);
  }

  evict(): number {
    for (let slot = this.queue.oldest(); this.used[slot] === 1; slot = this.queue.oldest()) {
      this.used[slot] = 0;
      this.queue.renew(slot);
    }
    return this.queue.shift();
  }
}
