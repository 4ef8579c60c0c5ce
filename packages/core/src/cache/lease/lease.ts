import type { Origin } from '../../fleet/fences.ts';
import type { Fleet } from '../../fleet/fleet.ts';
import type { Node } from '../../node/node.ts';
import type { Plan } from '../../route/route.ts';
import { Entry, Kind, type Token } from '../entry/entry.ts';
import type { Entries, Found } from './entries.ts';
import { Hold, type Outcome } from './hold.ts';

/** The lease for work that takes a round trip or two: a `set`, a copy, a new mark. It is not renewed. */
export const BRIEF_LEASE_MS = 500;

/** How many rivals' placeholders on one replica a lease replaces before it makes do with a version. */
const MAX_TAKEOVERS = 3;
/** The longest that the placeholder of a dead process stays on its node. */
const MAX_LINGERING_MS = 3_600_000;
const NO_HOLDS: readonly Hold[] = [];

export function createPlaceholder(fleet: Fleet, leaseMs: number, tokens?: readonly Token[], complete = false): Entry {
  const startedAt = fleet.clock.now();
  const leaseUntil = startedAt + leaseMs;
  const change = fleet.stamp;
  return Entry.create({ kind: Kind.placeholder, change, startedAt, expiresAt: 0, leaseUntil, tokens, complete });
}

/** A placeholder that nobody waits for. */
export function createUnleased({ startedAt, change }: Origin, expiresAt: number): Entry {
  return Entry.create({ kind: Kind.placeholder, change, startedAt, expiresAt, leaseUntil: startedAt });
}

/** A brief lease that its node keeps for long after it has run out, so that a slow process can still fill it. */
export function createLingering(fleet: Fleet, leaseMs: number, loadTimeoutMs: number): Entry {
  const brief = createPlaceholder(fleet, leaseMs);
  const expiresAt = brief.startedAt + Math.min(loadTimeoutMs, MAX_LINGERING_MS);
  return brief.revise({ expiresAt, leaseUntil: brief.leaseUntil });
}

/**
 * The right to fill a key. Its versions are taken before the load, on the key itself, so an invalidation that
 * comes between cancels the fill:
 *
 *     loader: lease, read the old row                       fill (refused)
 *     writer:                         commit, delete the key
 *
 * Whoever is granted one calls `release` in the end, whether or not it was filled.
 */
export class Lease {
  readonly key: string;
  /** Dates the entry that will fill the key, and holds the tokens that were read before its load. */
  readonly placeholder: Entry;
  readonly #entries: Entries;
  /** The hold on the grantor, and those on the other replicas. */
  #first: Hold | undefined;
  #others = NO_HOLDS;
  /** What readers find on the nodes while the lease is held. */
  #shown: Entry[] = [];
  #renewal: Promise<unknown> | undefined;
  #isEnding = false;
  #isSpent = false;

  constructor(entries: Entries, key: string, placeholder: Entry) {
    this.#entries = entries;
    this.key = key;
    this.placeholder = placeholder;
  }

  /** Once `claim` has ended: why the lease was not granted. After `'lost'` the key must be read again. */
  get refusal(): 'lost' | 'unavailable' | undefined {
    const first = this.#first;
    if (first?.ours) return undefined;
    return !first || (first.outcome === 'failed' && first.node.serving) ? 'unavailable' : 'lost';
  }

  /** Once `fill` has ended: how it went on the grantor. */
  get outcome(): Outcome | undefined {
    return this.#isSpent ? this.#first?.outcome : undefined;
  }

  get isTooLarge(): boolean {
    return this.#first?.isTooLarge === true;
  }

  /** Names the lease to other processes. */
  get nonce(): string {
    return (this.#shown[0] as Entry).nonce;
  }

  /** The longest that the filled entry may live. */
  get capMs(): number {
    return this.#first?.node.maxTtlMs ?? Infinity;
  }

  get nodes(): Node[] {
    return this.#holds.map(({ node }) => node);
  }

  /**
   * Asks the grantor for the lease, which it grants only if the key is still as it was `found`. For a refresh,
   * readers go on seeing `keep` instead of the placeholder.
   */
  claim(
    { grantor, targets }: Pick<Plan, 'grantor' | 'targets'>,
    found: Found,
    keep?: Entry,
  ): Promise<unknown> | undefined {
    if (!grantor) return undefined;
    const seen = found.node === grantor ? found.version : undefined;
    const shown = seen && keep ? keep.revise({ leaseUntil: this.placeholder.leaseUntil }) : this.placeholder;
    this.#shown = [shown];
    this.#first = new Hold(this.#entries, grantor, this.key, seen, seen && (found.entry ?? found.rejected));
    const claiming = this.#first.claim(shown);
    const replicas = targets.filter((node) => node !== grantor && node.serving);
    return replicas.length === 0 ? claiming : this.#holdReplicas(replicas, claiming);
  }

  /** Whether a reader that has found `entry` has seen this lease. */
  isShownBy({ nonce }: Pick<Entry, 'nonce'>): boolean {
    return this.#shown.some((shown) => shown.nonce === nonce);
  }

  /** Extends the lease, unless it is ending or the last renewal is still on its way. */
  renew(leaseUntil: number): Promise<unknown> | undefined {
    if (this.#isEnding || this.refusal) return undefined;
    this.#renewal ??= Promise.all(
      this.#holds.map((hold) => hold.ours && hold.entry && hold.put(hold.entry.renew(leaseUntil))),
    ).finally(() => {
      this.#renewal = undefined;
    });
    return this.#renewal;
  }

  /** Stores the entry on the grantor and then on the other replicas, and says how that went on the grantor. */
  fill(entry: Entry): Promise<Outcome> {
    this.#isEnding = true;
    if (this.#renewal) return this.#renewal.then(() => this.fill(entry));
    this.#isSpent = true;
    const filling = (this.#first as Hold).put(entry);
    return this.#others.length === 0 ? filling : this.#fillReplicas(entry, filling);
  }

  /** Empties the key: the load has outdated what it held, and gave nothing that can be stored. */
  async clear(): Promise<void> {
    this.#isEnding = true;
    await this.#renewal;
    await Promise.all(this.#holds.map((hold) => hold.remove()));
  }

  /** Gives up what is left of the lease. A value that was being refreshed stays, and rests for `pauseMs`. */
  release(pauseMs = 0): Promise<unknown> | undefined {
    const first = this.#first as Hold;
    if (!this.#isEnding) return this.#releaseUnused(first, pauseMs);
    if (this.outcome !== 'failed') return undefined;
    // A node that turned the entry down, as too large or for want of memory, still holds the lease.
    return first.node.serving ? first.remove() : void first.abandon();
  }

  get #holds(): Hold[] {
    return [this.#first as Hold, ...this.#others];
  }

  async #holdReplicas(replicas: readonly Node[], claiming: Promise<Outcome>): Promise<void> {
    const taking = replicas.map((node) => Hold.take(this.#entries, node, this.key, this.#copy()));
    const taken = (await Promise.all(taking)).filter((hold) => hold !== undefined);
    if ((await claiming) !== 'done') return void (await removeOurs(taken));
    this.#others = (await Promise.all(taken.map((hold) => this.#takeOver(hold)))).filter((hold) => hold !== undefined);
    for (const { ours, entry } of this.#others) if (ours && entry) this.#shown.push(entry);
  }

  /** Each replica gets its own nonce. A placeholder that timed out can land after a delete, and must not pass for ours. */
  #copy(): Entry {
    return this.placeholder.revise({ leaseUntil: this.placeholder.leaseUntil });
  }

  /**
   * A process that lost the claim may have been first on a replica, and is about to take its placeholder back. The
   * winner puts its own there, or the replica would stay empty.
   */
  async #takeOver(taken: Hold): Promise<Hold | undefined> {
    let hold: Hold | undefined = taken;
    for (let tries = 0; hold?.entry?.kind === Kind.placeholder && !hold.ours && tries < MAX_TAKEOVERS; tries++) {
      const copy = this.#copy();
      const outcome = await hold.put(copy);
      if (outcome === 'failed') this.#entries.strays.add(hold.node, this.key, copy);
      if (outcome === 'done' || outcome === 'failed') break;
      hold = await Hold.take(this.#entries, hold.node, this.key, this.#copy());
    }
    return hold;
  }

  async #fillReplicas(entry: Entry, filling: Promise<Outcome>): Promise<Outcome> {
    const outcome = await filling;
    const fillReplica = async (hold: Hold): Promise<unknown> => {
      // An add leaves a filter's block alone that has its key already, so it could not cancel a copy over one.
      if (entry.kind === Kind.block && !hold.ours) return hold.remove();
      const copied = await hold.put(entry);
      if (copied === 'failed') hold.abandon();
      // A replica that has moved on would otherwise settle on another value than the first.
      return copied === 'replaced' && outcome === 'done' && hold.node.delete(this.key, 'always').catch(() => {});
    };
    const isCancelled = outcome === 'gone' || outcome === 'replaced';
    await (isCancelled ? removeOurs(this.#others) : Promise.all(this.#others.map(fillReplica)));
    return outcome;
  }

  async #releaseUnused(first: Hold, pauseMs: number): Promise<void> {
    this.#isEnding = true;
    await this.#renewal;
    const shown = first.entry as Entry;
    const rest = async (): Promise<void> => {
      const resting = shown.revise({ leaseUntil: this.#entries.clock.now() + pauseMs, paused: true });
      if ((await first.put(resting)) === 'failed') first.abandon();
    };
    await Promise.all([shown.kind === Kind.value ? rest() : first.remove(), removeOurs(this.#others)]);
  }
}

function removeOurs(holds: readonly Hold[]): Promise<unknown> {
  return Promise.all(holds.map((hold) => hold.ours && hold.remove()));
}
