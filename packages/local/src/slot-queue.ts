import { grown } from './slot-array.ts';

/** No slot: the end of a queue. */
export const NONE = -1;

/**
 * Slots in order from oldest to newest; every operation takes constant time.
 *
 * It is a doubly linked ring in one typed array. A slot's two links sit side by side, so that they share a cache
 * line, and `NONE` has the first pair and closes the ring, so that the ends need no special case.
 */
export class SlotQueue {
  size = 0;
  private links = Int32Array.of(NONE, NONE);

  /** `NONE` when the queue is empty. */
  oldest(): number {
    return this.links[1] as number;
  }

  /** The next older slot, or `NONE`. */
  before(slot: number): number {
    return this.links[2 * slot + 2] as number;
  }

  push(slot: number): void {
    this.insertAfter(this.before(NONE), slot);
  }

  /** After `NONE`, `slot` becomes the oldest. */
  insertAfter(older: number, slot: number): void {
    if (2 * slot + 3 >= this.links.length) this.links = grown(this.links, 2 * slot + 3);
    link(this.links, older, slot);
    this.size++;
  }

  remove(slot: number): void {
    unlink(this.links, slot);
    this.size--;
  }

  /** Removes the oldest slot and gives it. The queue must not be empty. */
  shift(): number {
    const slot = this.oldest();
    this.remove(slot);
    return slot;
  }

  /** Makes a queued slot the newest. */
  renew(slot: number): void {
    const links = this.links;
    const newest = links[0] as number;
    if (newest === slot) return;
    unlink(links, slot);
    link(links, newest, slot);
  }
}

function link(links: Int32Array, older: number, slot: number): void {
  const newer = links[2 * older + 3] as number;
  links[2 * slot + 2] = older;
  links[2 * slot + 3] = newer;
  links[2 * older + 3] = slot;
  links[2 * newer + 2] = slot;
}

function unlink(links: Int32Array, slot: number): void {
  const older = links[2 * slot + 2] as number;
  const newer = links[2 * slot + 3] as number;
  links[2 * older + 3] = newer;
  links[2 * newer + 2] = older;
}
