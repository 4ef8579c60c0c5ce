import { fingerprint } from '../fingerprint.ts';
import { FrequencySketch } from '../frequency-sketch.ts';
import type { EvictionPolicy } from '../policy.ts';
import { grown } from '../slot-array.ts';
import { NONE, SlotQueue } from '../slot-queue.ts';

const WINDOW_SHARE = 0.01;
const PROTECTED_SHARE = 0.8;

const WINDOW = 0;
const PROBATION = 1;
const PROTECTED = 2;
type Segment = typeof WINDOW | typeof PROBATION | typeof PROTECTED;

/**
 * W-TinyLFU (Einziger, Friedman and Manes, 2017). New keys enter a small LRU window. The key that leaves it stays
 * only if a sketch has seen it more often than the entry it would replace. Past the window, a use moves an entry
 * from probation to a protected LRU.
 */
export class WTinyLfu implements EvictionPolicy {
  private readonly queues = [new SlotQueue(), new SlotQueue(), new SlotQueue()] as const;
  private readonly sketch = new FrequencySketch();
  private segments = new Uint8Array(0);
  private prints = new Int32Array(0);
  private entries = 0;

  add(slot: number, key: unknown): void {
    if (slot >= this.segments.length) {
      this.segments = grown(this.segments, slot);
      this.prints = grown(this.prints, slot);
    }
    const print = fingerprint(key);
    this.prints[slot] = print;
    this.sketch.reserve(++this.entries);
    this.sketch.record(print);
    this.enter(WINDOW, slot);
    this.spill(WINDOW, Math.ceil(this.entries * WINDOW_SHARE));
  }

  hit(slot: number): void {
    this.sketch.record(this.prints[slot] as number);
    const segment = this.segments[slot] as Segment;
    if (segment === PROBATION) {
      this.queues[PROBATION].remove(slot);
      this.enter(PROTECTED, slot);
    } else {
      this.queues[segment].renew(slot);
    }
  }

  remove(slot: number): void {
    this.queues[this.segments[slot] as Segment].remove(slot);
    this.entries--;
  }

  /** A candidate that wins stays in the window, and the `add` that follows spills it into probation. */
  evict(): number {
    // Only now is it known how many entries a full cache has.
    this.spill(PROTECTED, Math.floor(this.entries * PROTECTED_SHARE));
    const candidate = this.queues[WINDOW].oldest();
    const victim = this.queues[this.queues[PROBATION].size > 0 ? PROBATION : PROTECTED].oldest();
    const admitted = candidate === NONE || (victim !== NONE && this.frequencyOf(candidate) > this.frequencyOf(victim));
    const slot = admitted ? victim : candidate;
    this.remove(slot);
    return slot;
  }

  private frequencyOf(slot: number): number {
    return this.sketch.estimate(this.prints[slot] as number);
  }

  private enter(segment: Segment, slot: number): void {
    this.segments[slot] = segment;
    this.queues[segment].push(slot);
  }

  /** Moves a segment's oldest entries to probation until it holds at most `limit`. */
  private spill(segment: Segment, limit: number): void {
    const queue = this.queues[segment];
    while (queue.size > limit) this.enter(PROBATION, queue.shift());
  }
}
