import { plainPayload } from '@ringway/codec';
import { LocalCache } from '@ringway/local';
import type { TierSettings } from '@ringway/options';
import type { SeededHash } from '@ringway/ring';
import type { Entry } from '../entry/entry.ts';
import { markKey } from '../entry/keyspace.ts';

const STRIPES = 16_384;
/** What a copy costs beyond its key and its bytes, roughly. */
const COPY_OVERHEAD_BYTES = 400;

/** Says when a read began: in time, and in the order of this tier's invalidations. */
export interface Ticket {
  readonly at: number;
  readonly sequence: number;
}

interface Copy {
  readonly entry: Entry;
  readonly until: number;
  readonly sequence: number;
  /** The stripes of the entry's marks. */
  readonly stripes: readonly number[];
}

/**
 * Copies of fresh entries inside the process. They stay encoded, so that each hit decodes its own value.
 *
 * Each invalidation is noted on a stripe that its key or mark hashes to. That takes fixed memory, drops a tag's copies
 * without finding them, and keeps out a read that a write has overtaken:
 *
 *     reader: ticket, read the old value                  admit (refused)
 *     writer:                            delete, drop
 */
export class LocalTier {
  /** False while invalidations from other processes may be missed. */
  active = true;
  readonly #copies: LocalCache<string, Copy>;
  readonly #ttlMs: number;
  readonly #hash: SeededHash;
  readonly #droppedAt = new Float64Array(STRIPES);
  #sequence = 0;
  #emptiedAt = 0;

  constructor({ maxEntries, maxBytes, policy, ttlMs }: TierSettings, hash: SeededHash) {
    const sizeOf = ({ entry }: Copy, key: string): number => entry.bytes.length + key.length + COPY_OVERHEAD_BYTES;
    this.#copies = new LocalCache({ maxEntries, maxBytes, policy, sizeOf });
    this.#ttlMs = ttlMs;
    this.#hash = hash;
  }

  get size(): number {
    return this.#copies.size;
  }

  get bytes(): number {
    return this.#copies.bytes;
  }

  get(key: string, now: number): Entry | undefined {
    const copy = this.#copies.get(key);
    if (!copy) return undefined;
    if (now < copy.until && !this.#droppedSince(copy.stripes, copy.sequence)) return copy.entry;
    this.#copies.delete(key);
    return undefined;
  }

  /** Taken before a read of the fleet. */
  ticket(now: number): Ticket {
    return { at: now, sequence: this.#sequence };
  }

  /** Keeps a copy of a fresh entry, unless something it depends on was invalidated since the ticket. */
  admit(key: string, entry: Entry, { at, sequence }: Ticket): void {
    if (!this.active || sequence < this.#emptiedAt) return;
    const stripes = entry.marks().map((mark) => this.#stripeOf(markKey(mark)));
    if (this.#droppedSince([this.#stripeOf(key), ...stripes], sequence)) return;
    const until = Math.min(at + this.#ttlMs, entry.freshUntil);
    const plain = entry.withPayload({ bytes: plainPayload(entry), codec: entry.codec, compressed: false });
    this.#copies.set(key, { entry: plain, until, sequence, stripes });
  }

  /** Takes keys and marks alike. */
  drop(keys: readonly string[]): void {
    this.#sequence++;
    for (const key of keys) {
      this.#droppedAt[this.#stripeOf(key)] = this.#sequence;
      this.#copies.delete(key);
    }
  }

  empty(): void {
    this.#emptiedAt = ++this.#sequence;
    this.#copies.clear();
  }

  #stripeOf(key: string): number {
    return this.#hash(key) % STRIPES;
  }

  #droppedSince(stripes: readonly number[], sequence: number): boolean {
    for (const stripe of stripes) if ((this.#droppedAt[stripe] as number) > sequence) return true;
    return false;
  }
}
