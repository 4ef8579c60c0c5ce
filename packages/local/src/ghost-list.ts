/** Cells per bucket. At two words a cell, a bucket is the size of a cache line. */
const WAYS = 8;
const BUCKET_WORDS = 2 * WAYS;
/** A table for this many ghosts per bucket rarely has to drop one early. */
const GHOSTS_PER_BUCKET = 4;
const EMPTY = 0;

/**
 * The fingerprints of recently evicted keys, in at most 32 bytes per ghost whatever the size of the keys.
 *
 * Each cell holds a fingerprint and a serial number. A ghost is forgotten once enough others have come after it, so
 * nothing needs removing. A full bucket gives up its oldest ghost.
 */
export class GhostList {
  private cells = new Int32Array(BUCKET_WORDS);
  /** Odd, so never `EMPTY`. It wraps round, and ages are taken modulo 2^32. */
  private serial = 1;
  private limit = 0;

  get byteLength(): number {
    return this.cells.byteLength;
  }

  /** Remembers `print`, and from now on only the latest `limit` ghosts. */
  add(print: number, limit: number): void {
    this.limit = limit;
    while (limit * BUCKET_WORDS > this.cells.length * GHOSTS_PER_BUCKET) this.double();
    const cells = this.cells;
    const bucket = this.bucketOf(print);
    let oldest = bucket;
    let oldestAge = -1;
    for (let cell = bucket; cell < bucket + BUCKET_WORDS && oldestAge < limit; cell += 2) {
      const age = cells[cell + 1] === EMPTY ? limit : this.ageOf(cell);
      if (age > oldestAge) {
        oldest = cell;
        oldestAge = age;
      }
    }
    this.serial = (this.serial + 2) | 0;
    cells[oldest] = print;
    cells[oldest + 1] = this.serial;
  }

  /** Says whether `print` is remembered, and forgets it. */
  take(print: number): boolean {
    const cells = this.cells;
    const bucket = this.bucketOf(print);
    for (let cell = bucket; cell < bucket + BUCKET_WORDS; cell += 2) {
      if (cells[cell] === print && cells[cell + 1] !== EMPTY) {
        const remembered = this.ageOf(cell) < this.limit;
        cells[cell + 1] = EMPTY;
        return remembered;
      }
    }
    return false;
  }

  private bucketOf(print: number): number {
    return Math.imul(print, BUCKET_WORDS) & (this.cells.length - 1);
  }

  /** How many ghosts have come after this cell's. */
  private ageOf(cell: number): number {
    return (this.serial - (this.cells[cell + 1] as number)) >>> 1;
  }

  /** Each bucket splits in two, so every ghost can keep its place within the bucket. */
  private double(): void {
    const old = this.cells;
    this.cells = new Int32Array(2 * old.length);
    for (let cell = 0; cell < old.length; cell += 2) {
      const moved = this.bucketOf(old[cell] as number) + (cell % BUCKET_WORDS);
      this.cells[moved] = old[cell] as number;
      this.cells[moved + 1] = old[cell + 1] as number;
    }
  }
}
