import { fingerprint } from '../fingerprint.ts';
import { GhostList } from '../ghost-list.ts';
import type { EvictionPolicy } from '../policy.ts';
import { grown } from '../slot-array.ts';
import { SlotQueue } from '../slot-queue.ts';

const NEWCOMER_SHARE = 0.25;
const GHOST_SHARE = 0.5;

/**
 * 2Q (Johnson and Shasha, 1994). New keys wait in a FIFO queue. One that is used again, there or while still a
 * ghost, enters the main queue, which is an LRU.
 *
 * The paper's full version promotes ghosts only. It never learns a hot set whose ghosts a long scan pushes out, so
 * this also promotes from the queue, as the paper's simplified version does.
 */
export class TwoQueue implements EvictionPolicy {
  private readonly newcomers = new SlotQueue();
  private readonly main = new SlotQueue();
  private readonly ghosts = new GhostList();
  private inMain = new Uint8Array(0);
  private prints = new Int32Array(0);

  add(slot: number, key: unknown): void {
    if (slot >= this.inMain.length) {
      this.inMain = grown(this.inMain, slot);
      this.prints = grown(this.prints, slot);
    }
    const print = fingerprint(key);
    this.prints[slot] = print;
    this.inMain[slot] = this.ghosts.take(print) ? 1 : 0;
    this.queueOf(slot).push(slot);
  }

  hit(slot: number): void {
    this.remove(slot);
    this.inMain[slot] = 1;
    this.main.push(slot);
  }

  remove(slot: number): void {
    this.queueOf(slot).remove(slot);
  }

  evict(): number {
    const entries = this.newcomers.size + this.main.size;
    if (this.newcomers.size <= entries * NEWCOMER_SHARE) return this.main.shift();
    const slot = this.newcomers.shift();
    this.ghosts.add(this.prints[slot] as number, Math.ceil(entries * GHOST_SHARE));
    return slot;
  }

  private queueOf(slot: number): SlotQueue {
    return this.inMain[slot] === 1 ? this.main : this.newcomers;
  }
}
