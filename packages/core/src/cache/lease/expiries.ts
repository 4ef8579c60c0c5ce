import { quickHash } from '@ringway/contract';

const SLOTS = 32_768;

/**
 * When the entries that this process has stored expire. A node forgets an expired key as it does an evicted one, so
 * only this can tell the two apart. It is a fixed table, in which a key pushes out any other that hashes to its slot,
 * and it hears of no other process's writes. So it explains misses and saves requests, but vouches for nothing.
 */
export class Expiries {
  readonly #hashes = new Int32Array(SLOTS);
  /** 0 in an empty slot. */
  readonly #times = new Float64Array(SLOTS);

  note(key: string, expiresAt: number): void {
    const hash = quickHash(key);
    this.#hashes[slotOf(hash)] = hash;
    this.#times[slotOf(hash)] = expiresAt;
  }

  forget(key: string): void {
    const hash = quickHash(key);
    if (this.#hashes[slotOf(hash)] === hash) this.#times[slotOf(hash)] = 0;
  }

  stateOf(key: string, now: number): 'stored' | 'expired' | 'unknown' {
    const hash = quickHash(key);
    const expiresAt = this.#hashes[slotOf(hash)] === hash && this.#times[slotOf(hash)];
    if (!expiresAt) return 'unknown';
    return now < expiresAt ? 'stored' : 'expired';
  }
}

function slotOf(hash: number): number {
  return hash & (SLOTS - 1);
}
