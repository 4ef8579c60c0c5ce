import { mix } from './fingerprint.ts';

const ROWS = 4;
const MAX_COUNT = 15;
const COUNTERS_PER_ENTRY = 16;
/** A key's counters all lie in one block, the size of a cache line: each row has 16 of its counters. */
const BLOCK = 64;
const USES_PER_ENTRY_BEFORE_AGEING = 10;

/**
 * Estimates how often each fingerprint was seen lately, up to 15, in at most 32 bytes per entry of the cache.
 * It is a count-min sketch whose counts are halved at intervals, so that old popularity fades.
 */
export class FrequencySketch {
  private counters = new Uint8Array(BLOCK);
  private entries = 0;
  private uses = 0;

  get byteLength(): number {
    return this.counters.byteLength;
  }

  /** Makes the sketch fit a cache of `entries`. It never shrinks, and growing changes no estimate. */
  reserve(entries: number): void {
    this.entries = Math.max(this.entries, entries);
    while (this.counters.length < entries * COUNTERS_PER_ENTRY) {
      const doubled = new Uint8Array(2 * this.counters.length);
      doubled.set(this.counters);
      doubled.set(this.counters, this.counters.length);
      this.counters = doubled;
    }
  }

  record(print: number): void {
    const counters = this.counters;
    const block = this.blockOf(print);
    const columns = mix(print);
    for (let row = 0; row < ROWS; row++) {
      const index = block + offsetOf(row, columns);
      const count = counters[index] as number;
      if (count < MAX_COUNT) counters[index] = count + 1;
    }
    if (++this.uses >= this.entries * USES_PER_ENTRY_BEFORE_AGEING) this.age();
  }

  estimate(print: number): number {
    const block = this.blockOf(print);
    const columns = mix(print);
    let least = MAX_COUNT;
    for (let row = 0; row < ROWS; row++)
      least = Math.min(least, this.counters[block + offsetOf(row, columns)] as number);
    return least;
  }

  private blockOf(print: number): number {
    return Math.imul(print, BLOCK) & (this.counters.length - 1);
  }

  /** Halves four counters at a time. */
  private age(): void {
    const words = new Int32Array(this.counters.buffer);
    for (let i = 0; i < words.length; i++) words[i] = ((words[i] as number) >>> 1) & 0x7f7f7f7f;
    this.uses = 0;
  }
}

function offsetOf(row: number, columns: number): number {
  return 16 * row + ((columns >>> (4 * row)) & 15);
}
