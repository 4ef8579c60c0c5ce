import { fingerprint } from '../fingerprint.ts';
import { GhostList } from '../ghost-list.ts';
import type { EvictionPolicy } from '../policy.ts';
import { grown } from '../slot-array.ts';
import { SlotQueue } from '../slot-queue.ts';

const SMALL_SHARE = 0.1;
const GHOST_SHARE = 0.9;
const MAX_USES = 3;
/** A state is a count of uses in the low two bits, and this flag. */
const IN_MAIN = 4;

/**
 * S3-FIFO (Yang and others, 2023). New keys wait in a small queue, and most leave from there, never used again.
 * Those that are used, or that return while still ghosts, enter the main queue, where each use buys another round.
 */
export class S3Fifo implements EvictionPolicy {
  private readonly small = new SlotQueue();
  private readonly main = new SlotQueue();
  private readonly ghosts = new GhostList();
  private states = new Uint8Array(0);
  private prints = new Int32Array(0);

  add(slot: number, key: unknown): void {
    if (slot >= this.states.length) {
      this.states = grown(this.states, slot);
      this.prints = grown(this.prints, slot);
    }
    const print = fingerprint(key);
    const returned = this.ghosts.take(print);
    this.prints[slot] = print;
    this.states[slot] = returned ? IN_MAIN : 0;
    (returned ? this.main : this.small).push(slot);
  }

  hit(slot: number): void {
    const state = this.states[slot] as number;
    if ((state & MAX_USES) < MAX_USES) this.states[slot] = state + 1;
  }

  remove(slot: number): void {
    ((this.states[slot] as number) & IN_MAIN ? this.main : this.small).remove(slot);
  }

  evict(): number {
    const { small, main, states } = this;
    const entries = small.size + main.size;
    while (small.size >= entries * SMALL_SHARE) {
      const slot = small.shift();
      if (states[slot] === 0) {
        this.ghosts.add(this.prints[slot] as number, Math.ceil(entries * GHOST_SHARE));
        return slot;
      }
      states[slot] = IN_MAIN;
      main.push(slot);
    }
    for (let slot = main.oldest(); states[slot] !== IN_MAIN; slot = main.oldest()) {
      states[slot] = (states[slot] as number) - 1;
      main.renew(slot);
    }
    return main.shift();
  }
}
