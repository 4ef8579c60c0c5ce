import type { Clock, Version } from '@ringway/contract';
import type { Fleet } from '../fleet/fleet.ts';
import type { Node } from '../node/node.ts';
import { Entry, Kind, type Token } from './entry/entry.ts';
import { Hold } from './hold.ts';

/** The lease for work that takes a round trip or two: a `set`, a copy, a new mark. It is not renewed. */
export const BRIEF_LEASE_MS = 500;

/** What one node answered about one key. */
export interface Sighting {
  readonly node: Node;
  /** `undefined` if the key is empty. */
  readonly version: Version | undefined;
  /** `undefined` if the key is empty, or holds something that must not be used. */
  readonly entry: Entry | undefined;
  /** If the answer is from the old fleet: the lease on the new node, to wait for should the entry be of no use. */
  readonly leased?: Sighting;
}

export interface Bid {
  /** The lease is granted only if the key is still as this found it. */
  readonly sighting: Sighting;
  readonly placeholder: Entry;
  /** For a refresh: the entry that readers go on seeing instead of the placeholder. */
  readonly keep?: Entry | undefined;
}

export function createPlaceholder(fleet: Fleet, leaseMs: number, tokens: readonly Token[] = []): Entry {
  const now = fleet.clock.now();
  const leaseUntil = now + leaseMs;
  return Entry.create({
    kind: Kind.placeholder,
    change: fleet.stamp,
    startedAt: now,
    expiresAt: 0,
    leaseUntil,
    tokens,
  });
}

/**
 * The right to fill a key. Its versions are taken before the load, on the key itself, so an invalidation that
 * comes between cancels the fill:
 *
 *     loader: lease, read the old row                       fill (refused)
 *     writer:                         commit, delete the key
 */
export class Lease {
  /** What readers see on the nodes while the lease is held. */
  readonly nonces: readonly string[];
  /** The longest that the filled entry may live. */
  readonly capMs: number;
  readonly #key: string;
  readonly #clock: Clock;
  /** The hold on the node that elected this loader, and those on the other replicas. */
  readonly #first: Hold;
  readonly #others: readonly Hold[];
  #renewal: Promise<unknown> | undefined;

  private constructor(key: string, clock: Clock, first: Hold, others: readonly Hold[]) {
    this.nonces = [first, ...others].flatMap(({ ours, entry }) => (ours && entry ? [entry.nonce] : []));
    this.capMs = first.node.maxTtlMs;
    this.#key = key;
    this.#clock = clock;
    this.#first = first;
    this.#others = others;
  }

  /** Asks the first serving target for the lease. `'lost'` means that the key must be read again. */
  static async take(
    key: string,
    targets: readonly Node[],
    clock: Clock,
    { sighting, placeholder, keep }: Bid,
  ): Promise<Lease | 'lost' | 'unavailable'> {
    const [elector, ...rest] = targets.filter((node) => node.serving);
    if (!elector) return 'unavailable';
    const seen = sighting.node === elector ? sighting.version : undefined;
    const claim = seen && keep ? keep.revise({ leaseUntil: placeholder.leaseUntil }) : placeholder;
    const first = await Hold.claim(elector, key, clock, claim, seen);
    if (first === 'failed') return elector.serving ? 'unavailable' : 'lost';
    if (first === 'replaced') return 'lost';
    // Each replica gets its own nonce. A placeholder that timed out can land after a delete, and must not pass for ours.
    const { leaseUntil } = placeholder;
    const gripped = await Promise.all(
      rest.map((node) => Hold.grip(node, key, clock, placeholder.revise({ leaseUntil }))),
    );
    const others = gripped.filter((hold) => hold !== undefined);
    return new Lease(key, clock, first, others);
  }

  /** Extends the lease, unless the last renewal is still on its way. */
  renew(leaseUntil: number): void {
    this.#renewal ??= Promise.all(
      [this.#first, ...this.#others].map(
        (hold) => hold.ours && hold.entry && hold.replace(hold.entry.renew(leaseUntil)),
      ),
    ).finally(() => {
      this.#renewal = undefined;
    });
  }

  /** Stores the entry, and says whether the electing node took it. */
  async fill(entry: Entry): Promise<boolean> {
    await this.#renewal;
    const outcome = await this.#first.replace(entry);
    if (outcome === 'gone' || outcome === 'replaced') {
      await this.#releaseOthers();
      return false;
    }
    await Promise.all(
      this.#others.map(async (hold) => {
        // A replica that has moved on would otherwise settle on another value than the first.
        if ((await hold.replace(entry)) === 'replaced' && outcome === 'done') {
          await hold.node.delete(this.#key, 'always').catch(() => {});
        }
      }),
    );
    // A node that turned the entry down, as too large or for want of memory, still holds the lease.
    if (outcome === 'failed' && this.#first.node.serving) await this.#first.remove();
    return outcome === 'done';
  }

  /** Gives the lease up after a failed load. A value that was being refreshed stays, and rests for `pauseMs`. */
  async release(pauseMs: number): Promise<void> {
    await this.#renewal;
    const claimed = this.#first.entry as Entry;
    const resting = { leaseUntil: this.#clock.now() + pauseMs, paused: true };
    await Promise.all([
      claimed.kind === Kind.value ? this.#first.replace(claimed.revise(resting)) : this.#first.remove(),
      this.#releaseOthers(),
    ]);
  }

  /** Empties the key: the load has outdated what it held, and gave nothing that can be stored. */
  async clear(): Promise<void> {
    await this.#renewal;
    await Promise.all([this.#first, ...this.#others].map((hold) => hold.remove()));
  }

  #releaseOthers(): Promise<unknown> {
    return Promise.all(this.#others.map((hold) => hold.ours && hold.remove()));
  }
}
