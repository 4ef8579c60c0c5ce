/** A bucket is a ring of this many fingerprints, then the place in it that is overwritten next. */
const WAYS = 7;
const BUCKET_WORDS = WAYS + 1;
const EMPTY = 0;
/** How far the wanted length may drift from the table's, as a factor, before the table is rebuilt. */
const SLACK = 1.25;

/**
 * The fingerprints of recently evicted keys, in about five bytes each whatever the size of the keys.
 *
 * Each bucket forgets its oldest ghost to take a new one, so the list's length holds on average rather than exactly.
 * In return an operation touches one cache line of a small table.
 */
export class GhostList {
  private words = new Int32Array(BUCKET_WORDS);
  private buckets = 1;
  private length = WAYS;

  get byteLength(): number {
    return this.words.byteLength;
  }

  /** Remembers `print` until about `length` more ghosts have been added. */
  add(print: number, length: number): void {
    if (length > this.length * SLACK || length * SLACK + WAYS < this.length) this.rebuild(length);
    this.insert(print | 1);
  }

  /** Says whether `print` is remembered, and forgets it. */
  take(print: number): boolean {
    const words = this.words;
    const ghost = print | 1;
    const bucket = this.bucketOf(ghost);
    for (let word = bucket; word < bucket + WAYS; word++) {
      if (words[word] === ghost) {
        words[word] = EMPTY;
        return true;
      }
    }
    return false;
  }

  /** A ghost is a fingerprint with its lowest bit set, so it is never `EMPTY`. */
  private insert(ghost: number): void {
    const words = this.words;
    const bucket = this.bucketOf(ghost);
    const next = words[bucket + WAYS] as number;
    words[bucket + next] = ghost;
    words[bucket + WAYS] = next === WAYS - 1 ? 0 : next + 1;
  }

  private bucketOf(ghost: number): number {
    return ((ghost >>> 1) % this.buckets) * BUCKET_WORDS;
  }

  /** Moves the ghosts oldest first, so that the newest survive in a smaller table. */
  private rebuild(length: number): void {
    const old = this.words;
    this.length = length;
    this.buckets = Math.ceil(length / WAYS);
    this.words = new Int32Array(this.buckets * BUCKET_WORDS);
    for (let rank = 0; rank < WAYS; rank++) {
      for (let bucket = 0; bucket < old.length; bucket += BUCKET_WORDS) {
        const ghost = old[bucket + (((old[bucket + WAYS] as number) + rank) % WAYS)] as number;
        if (ghost !== EMPTY) this.insert(ghost);
      }
    }
  }
}
