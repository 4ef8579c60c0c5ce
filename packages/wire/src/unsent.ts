import { quickHash } from '@ringway/contract';
import { Queue } from './queue.ts';
import type { Request } from './request.ts';

const SLOTS = 1024;
const PROBES = 4;

/**
 * The requests that wait to be written, in order. A read joins one of the same key that is still here, unless a write
 * of that key has come between them. One that has left is never joined:
 *
 *     this process: read 1 is sent                      read 2 joins, and gets the old value
 *     another:                     delete, confirmed
 */
export class Unsent<R extends Request> {
  /** How many calls wait here. */
  callers = 0;
  /** The bytes of value that they carry. */
  bytes = 0;
  readonly #queue = new Queue<R>();
  /**
   * A hash table of the reads that may be joined, by their numbers. A slot is free once its read has been sent, so
   * nothing is ever removed for that. A `Map` would cost a small read a sixth of its time.
   */
  readonly #slots = new Float64Array(SLOTS + PROBES);
  /** The hash of each slot's key, which spares most comparisons of two keys. */
  readonly #hashes = new Int32Array(SLOTS + PROBES);
  /** Requests are numbered in their order, from 1. This is the first that is still here. */
  #firstNumber = 1;
  /** The latest read in the table. Once that has left, a write has nothing to look for. */
  #lastRead = 0;

  get first(): R | undefined {
    return this.#queue.first;
  }

  /** Takes a new request. */
  add(request: R): void {
    this.#place(request, true);
  }

  /** Queues a request in its own right. */
  push(request: R): void {
    this.#place(request, false);
  }

  /** Queues a read that no other may join. */
  append(request: R): void {
    this.#queue.push(request);
    this.callers += request.callers;
    this.bytes += request.size;
  }

  readonly shift = (): R | undefined => {
    const request = this.#queue.first;
    if (request === undefined) return undefined;
    this.#queue.advance();
    this.#firstNumber++;
    this.callers -= request.callers;
    this.bytes -= request.size;
    return request;
  };

  takeAll(): R[] {
    this.callers = this.bytes = 0;
    this.#firstNumber += this.#queue.length;
    return this.#queue.takeAll();
  }

  #place(request: R, mayJoin: boolean): void {
    const { key } = request;
    const isRead = request.kind === 'read';
    if (key !== undefined && (isRead || this.#lastRead >= this.#firstNumber)) {
      const hash = quickHash(key);
      const slot = this.#slotOf(key, hash);
      const read = this.#readIn(slot, key, hash);
      if (mayJoin && isRead && read) {
        read.join(request);
        this.callers++;
        return;
      }
      if (isRead && request.isJoinable) {
        this.#lastRead = this.#firstNumber + this.#queue.length;
        this.#slots[slot] = this.#lastRead;
        this.#hashes[slot] = hash;
      } else if (read) {
        this.#slots[slot] = 0;
      }
    }
    this.append(request);
  }

  /** The slot that holds the key's read; or else a free one; or else one whose read will be joined no more. */
  #slotOf(key: string, hash: number): number {
    const home = hash & (SLOTS - 1);
    let chosen = home;
    for (let slot = home + PROBES - 1; slot >= home; slot--) {
      if (this.#readIn(slot, key, hash)) return slot;
      if ((this.#slots[slot] as number) < this.#firstNumber) chosen = slot;
    }
    return chosen;
  }

  /** The slot's read, if it is still here and is of this key. */
  #readIn(slot: number, key: string, hash: number): R | undefined {
    if (this.#hashes[slot] !== hash) return undefined;
    const index = (this.#slots[slot] as number) - this.#firstNumber;
    const read = index < 0 ? undefined : this.#queue.at(index);
    return read?.key === key ? read : undefined;
  }
}
