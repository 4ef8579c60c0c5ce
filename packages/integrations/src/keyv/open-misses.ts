import type { Clock } from '@ringway/contract';
import type { LookupLease, Watch } from '@ringway/core';
import { LocalCache } from '@ringway/local';

/** Past this the oldest misses are forgotten, as they would be at `loadTimeout`. */
const MAX_OPEN = 200_000;
const SWEEP_MS = 1000;

/** How much sooner than its entry a value may expire for Keyv, which stamps it earlier and checks it later. */
const EXPIRY_MARGIN_MS = 250;

interface Misses {
  readonly key: string;
  /** One for each miss that no set has answered, oldest first. */
  readonly watches: Watch[];
  /** They keep other readers waiting until a value is stored or no miss is left. */
  readonly leases: LookupLease<unknown>[];
}

/**
 * The misses that this process has been given and has yet to answer with a set. Keyv cannot say which miss a set
 * answers, so its value may be stored only if no delete has followed the oldest of them:
 *
 *     first request:  miss, read the old row                        set (the old row)
 *     writer:                                commit, delete
 *     second request:                                       miss
 */
export class OpenMisses {
  readonly #clock: Clock;
  readonly #byKey = new Map<string, Misses>();
  /** The open misses of all keys, oldest first. */
  readonly #all = new Map<Watch, Misses>();
  /** For each key, how many recent hits Keyv may have found expired. */
  readonly #expiring: LocalCache<string, number>;
  #sweepAt = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#expiring = new LocalCache({ maxEntries: 10_000, ttl: EXPIRY_MARGIN_MS, policy: 'lru', clock });
  }

  add(key: string, watch: Watch, lease?: LookupLease<unknown>): void {
    const misses = this.#byKey.get(key) ?? { key, watches: [], leases: [] };
    this.#byKey.set(key, misses);
    this.#all.set(watch, misses);
    misses.watches.push(watch);
    if (lease?.held) misses.leases.push(lease);
    else void lease?.release();
    if (this.#all.size > MAX_OPEN || this.#clock.now() >= this.#sweepAt) this.#sweep();
  }

  /** Runs a set's `store` with the watch that it must pass, if there is one. */
  async answer<R extends { readonly refused?: boolean }>(
    key: string,
    store: (watch?: Watch) => Promise<R>,
  ): Promise<R> {
    const misses = this.#byKey.get(key);
    while (misses?.watches[0] && misses.watches[0].until <= this.#clock.now()) this.#forgetOldest(misses);
    if (!misses?.watches[0]) return store();
    const [oldest] = misses.watches;
    // The set counts as the newest miss's answer. Otherwise one that is never answered would spoil every later one.
    this.#all.delete(misses.watches.pop() as Watch);
    if (misses.watches.length === 0) this.#byKey.delete(key);
    let refused: boolean | undefined;
    try {
      const result = await store(oldest);
      refused = result.refused;
      return result;
    } finally {
      if (!refused || misses.watches.length === 0) await release(misses);
    }
  }

  noteHit(key: string, ttlMs: number): void {
    if (ttlMs < EXPIRY_MARGIN_MS) this.#expiring.set(key, (this.#expiring.get(key) ?? 0) + 1);
  }

  /** Keyv deletes a value that it finds expired, and gives its caller a miss. This says whether a delete may be that. */
  wasExpiring(key: string): boolean {
    const hits = this.#expiring.get(key) ?? 0;
    if (hits > 0) this.#expiring.set(key, hits - 1);
    return hits > 0;
  }

  #sweep(): void {
    const now = this.#clock.now();
    this.#sweepAt = now + SWEEP_MS;
    const most = this.#all.size > MAX_OPEN ? 0.9 * MAX_OPEN : MAX_OPEN;
    for (const [watch, misses] of this.#all) {
      if (watch.until > now && this.#all.size <= most) return;
      this.#forgetOldest(misses);
    }
  }

  #forgetOldest(misses: Misses): void {
    this.#all.delete(misses.watches.shift() as Watch);
    if (misses.watches.length > 0) return;
    this.#byKey.delete(misses.key);
    void release(misses);
  }
}

function release({ leases }: Misses): Promise<unknown> {
  return Promise.all(leases.splice(0).map((lease) => lease.release()));
}
