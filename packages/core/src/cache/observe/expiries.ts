const SLOTS = 32_768;

/**
 * When the entries that this process has stored expire. A node forgets an expired key as it does an evicted one, so
 * only this can tell the two apart. It is a fixed table, in which a key pushes out any other that hashes to its slot.
 */
export class Expiries {
  readonly #hashes = new Int32Array(SLOTS);
  readonly #times = new Float64Array(SLOTS).fill(Infinity);

  /** `Infinity` forgets the key. */
  note(key: string, expiresAt: number): void {
    const hash = hashOf(key);
    const slot = (hash >>> 0) % SLOTS;
    if (expiresAt === Infinity && this.#hashes[slot] !== hash) return;
    this.#hashes[slot] = hash;
    this.#times[slot] = expiresAt;
  }

  hasExpired(key: string, now: number): boolean {
    const hash = hashOf(key);
    const slot = (hash >>> 0) % SLOTS;
    return this.#hashes[slot] === hash && (this.#times[slot] as number) <= now;
  }
}

/** FNV-1a. */
function hashOf(key: string): number {
  let hash = 0x811c9dc5 | 0;
  for (let index = 0; index < key.length; index++) hash = Math.imul(hash ^ key.charCodeAt(index), 0x01000193);
  return hash;
}
