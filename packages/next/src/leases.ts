import { randomUUID } from 'node:crypto';
import type { CancelTimer, Clock } from '@ringway/contract';
import type { Cache, LookupLease } from '@ringway/core';

/** Next.js does not say when a render has failed, or its result is not to be cached. So a lease ends by itself. */
const RENDER_MS = 30_000;
const REFRESH_MS = 10_000;
const PAUSE_MS = 3000;

/** How long latecomers are told which entry a render stored, and how long nobody waits after one that stored none. */
const STORED_MS = 10_000;
const NOT_STORED_MS = 300_000;

const NOBODY = '';

/** Who refreshes which entry. */
type Claim = readonly [entry: string, owner: string];

/** Chooses the one caller in the fleet who renders a key. It only saves work: the table keeps old values out. */
export class Leases {
  readonly #renders: Cache<string>;
  readonly #refreshes: Cache<Claim>;
  readonly #clock: Clock;
  readonly #process = randomUUID();
  readonly #held = new Map<string, { readonly lease: LookupLease<string>; readonly cancel: CancelTimer }>();

  constructor(cache: Pick<Cache, 'namespace'>, clock: Clock) {
    this.#renders = cache.namespace('renders', { loadTimeout: 2 * RENDER_MS });
    this.#refreshes = cache.namespace('refreshes', { ttl: REFRESH_MS, strict: true });
    this.#clock = clock;
  }

  isRendering(key: string): boolean {
    return this.#held.has(key);
  }

  /**
   * Waits for the render that replaces the entry `after`, and gives the id of what it stored. Without one, the caller
   * renders. The lease has a key of its own, since to the cache an entry that the table has outdated is still a hit.
   */
  async awaitRender(key: string, after: string): Promise<string | undefined> {
    const { value, lease } = await this.#renders.lookup(`${key}:${after}`, { waitFor: 'leaseTtl' });
    if (lease?.held) {
      void this.release(key);
      const cancel = this.#clock.setTimer(RENDER_MS, () => void this.finish(key, undefined), { background: true });
      this.#held.set(key, { lease, cancel });
    } else await lease?.release();
    return value || undefined;
  }

  /** Wakes those who wait. If nothing was stored, as for a `fetch` that gave 404, nobody waits again for a while. */
  async finish(key: string, stored: string | undefined): Promise<void> {
    const filled = this.#take(key)?.fill(stored ?? NOBODY, { ttl: stored ? STORED_MS : NOT_STORED_MS });
    // Only a closed cache rejects, and closing has released the lease.
    await filled?.catch(() => {});
  }

  /** Hands the lease to one of those who wait. */
  async release(key: string): Promise<void> {
    await this.#take(key)?.release();
  }

  /**
   * Whether the caller is to refresh the entry. Where Next.js runs one refresh at a time in each process, the claim is
   * the `process`'s: the caller who won it may be a prefetch, which refreshes nothing.
   */
  async claimRefresh(key: string, entry: string, owner: 'process' | 'caller'): Promise<boolean> {
    const own: Claim = [entry, owner === 'process' ? this.#process : randomUUID()];
    try {
      let claim = await this.#refreshes.get(key);
      if (claim?.[0] !== entry) {
        claim = (await this.#refreshes.update<Claim>(key, (current) => (current?.[0] === entry ? current : own))).value;
      }
      return claim[1] === own[1];
    } catch {
      // With nobody to choose, each refreshes. Otherwise the entry would stay stale for as long as the node is down.
      return true;
    }
  }

  /** After a failed refresh, nobody tries again at once. */
  async pauseRefresh(key: string, entry: string): Promise<void> {
    await this.#refreshes.set(key, [entry, NOBODY], { ttl: PAUSE_MS });
  }

  #take(key: string): LookupLease<string> | undefined {
    const held = this.#held.get(key);
    this.#held.delete(key);
    held?.cancel();
    return held?.lease;
  }
}
