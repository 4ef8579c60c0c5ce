import type { Clock, Version } from '@ringway/contract';
import type { Fleet } from '../../fleet/fleet.ts';
import type { Node } from '../../node/node.ts';
import type { Plan } from '../../route/route.ts';
import type { Context } from '../context.ts';
import { Entry, Kind, type Token } from '../entry/entry.ts';
import { Hold, type HoldContext, type Outcome } from './hold.ts';

/** The lease for work that takes a round trip or two: a `set`, a copy, a new mark. It is not renewed. */
export const BRIEF_LEASE_MS = 500;

/** How many rivals' placeholders on one replica a lease replaces before it makes do with a version. */
const MAX_TAKEOVERS = 3;

/** What one node answered about one key. */
export interface Found {
  readonly node: Node;
  /** `undefined` if the key is empty. */
  readonly version: Version | undefined;
  /** `undefined` if the key is empty, or holds something that must not be used. */
  readonly entry: Entry | undefined;
  /** The entry that was there, if it must not be used. Its tags still pass to the next. */
  readonly rejected?: Entry | undefined;
  /** If the answer is from the old fleet: the lease on the new node, to wait for should the entry be of no use. */
  readonly leased?: Found;
}

/** The same without an entry that is of no use. A lease can still be claimed over it. */
export function withoutEntry(found: Found): Found {
  return { ...found, entry: undefined, rejected: found.entry };
}

export type LeaseContext = HoldContext & Pick<Context, 'fleet'>;

export interface Claim {
  /** The lease is granted only if the key is still as this found it. */
  readonly found: Found;
  readonly placeholder: Entry;
  /** For a refresh: the entry that readers go on seeing instead of the placeholder. */
  readonly keep?: Entry | undefined;
}

export function createPlaceholder(
  fleet: Fleet,
  leaseMs: number,
  tokens: readonly Token[] = [],
  complete = false,
): Entry {
  const now = fleet.clock.now();
  const leaseUntil = now + leaseMs;
  return Entry.create({
    kind: Kind.placeholder,
    change: fleet.stamp,
    startedAt: now,
    expiresAt: 0,
    leaseUntil,
    tokens,
    complete,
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
  readonly key: string;
  readonly #clock: Clock;
  /** The hold on the grantor, and those on the other replicas. */
  readonly #first: Hold;
  readonly #others: readonly Hold[];
  #renewal: Promise<unknown> | undefined;
  #ended = false;

  private constructor(key: string, clock: Clock, first: Hold, others: readonly Hold[]) {
    const nonces: string[] = [];
    for (const { ours, entry } of [first, ...others]) if (ours && entry) nonces.push(entry.nonce);
    this.nonces = nonces;
    this.capMs = first.node.maxTtlMs;
    this.key = key;
    this.#clock = clock;
    this.#first = first;
    this.#others = others;
  }

  /** Asks the plan's grantor for the lease. `'lost'` means that the key must be read again. */
  static async take(
    context: LeaseContext,
    key: string,
    { grantor, targets }: Pick<Plan, 'grantor' | 'targets'>,
    { found, placeholder, keep }: Claim,
  ): Promise<Lease | 'lost' | 'unavailable'> {
    if (!grantor) return 'unavailable';
    const rest = targets.filter((node) => node !== grantor && node.serving);
    const seen = found.node === grantor ? found.version : undefined;
    const claimed = seen && keep ? keep.revise({ leaseUntil: placeholder.leaseUntil }) : placeholder;
    const claiming = Hold.claim(context, grantor, key, claimed, seen);
    // Each replica gets its own nonce. A placeholder that timed out can land after a delete, and must not pass for ours.
    const copy = (): Entry => placeholder.revise({ leaseUntil: placeholder.leaseUntil });
    const taking = rest.length > 0 && Promise.all(rest.map((node) => Hold.take(context, node, key, copy())));
    const first = await claiming;
    const taken = taking ? (await taking).filter((hold) => hold !== undefined) : [];
    if (!(first instanceof Hold)) {
      if (taken.length > 0) await release(taken);
      return first === 'failed' && grantor.serving ? 'unavailable' : 'lost';
    }
    if (seen) context.chunks.retire(grantor, key, found.entry ?? found.rejected, claimed);
    if (!taken.some(isRivals)) return new Lease(key, context.clock, first, taken);
    const others = await Promise.all(taken.map((hold) => takeOver(context, key, hold, copy)));
    return new Lease(
      key,
      context.clock,
      first,
      others.filter((hold) => hold !== undefined),
    );
  }

  get nodes(): Node[] {
    return [this.#first, ...this.#others].map(({ node }) => node);
  }

  /** Extends the lease, unless it has ended or the last renewal is still on its way. */
  renew(leaseUntil: number): Promise<unknown> | undefined {
    if (this.#ended) return undefined;
    this.#renewal ??= Promise.all(
      [this.#first, ...this.#others].map(
        (hold) => hold.ours && hold.entry && hold.replace(hold.entry.renew(leaseUntil)),
      ),
    ).finally(() => {
      this.#renewal = undefined;
    });
    return this.#renewal;
  }

  /** Stores the entry, and says how that went on the grantor. */
  async fill(entry: Entry): Promise<Outcome> {
    const renewal = this.#end();
    if (renewal) await renewal;
    const outcome = await this.#first.replace(entry);
    if (outcome === 'done' && this.#others.length === 0) return outcome;
    if (outcome === 'gone' || outcome === 'replaced') {
      await release(this.#others);
      return outcome;
    }
    await Promise.all(
      this.#others.map(async (hold) => {
        // An add leaves a filter's block alone that has its key already, so it could not cancel a copy over one.
        if (entry.kind === Kind.block && !hold.ours) return void (await hold.remove());
        const copied = await hold.replace(entry);
        if (copied === 'failed') hold.abandon();
        // A replica that has moved on would otherwise settle on another value than the first.
        if (copied === 'replaced' && outcome === 'done') await hold.node.delete(this.key, 'always').catch(() => {});
      }),
    );
    // A node that turned the entry down, as too large or for want of memory, still holds the lease.
    if (outcome === 'failed') await (this.#first.node.serving ? this.#first.remove() : this.#first.abandon());
    return outcome;
  }

  /** Gives the lease up after a failed load. A value that was being refreshed stays, and rests for `pauseMs`. */
  async release(pauseMs: number): Promise<void> {
    await this.#end();
    const first = this.#first;
    const claimed = first.entry as Entry;
    const resting = { leaseUntil: this.#clock.now() + pauseMs, paused: true };
    const rest = async (): Promise<void> => {
      if ((await first.replace(claimed.revise(resting))) === 'failed') first.abandon();
    };
    await Promise.all([claimed.kind === Kind.value ? rest() : first.remove(), release(this.#others)]);
  }

  /** Empties the key: the load has outdated what it held, and gave nothing that can be stored. */
  async clear(): Promise<void> {
    await this.#end();
    await Promise.all([this.#first, ...this.#others].map((hold) => hold.remove()));
  }

  #end(): Promise<unknown> | undefined {
    this.#ended = true;
    return this.#renewal;
  }
}

function release(holds: readonly Hold[]): Promise<unknown> {
  return Promise.all(holds.map((hold) => hold.ours && hold.remove()));
}

function isRivals({ ours, entry }: Hold): boolean {
  return !ours && entry?.kind === Kind.placeholder;
}

/**
 * A process that lost the claim may have been first on a replica, and is about to take its placeholder back. The
 * winner puts its own there, or the replica would stay empty.
 */
async function takeOver(context: HoldContext, key: string, first: Hold, copy: () => Entry): Promise<Hold | undefined> {
  let hold: Hold | undefined = first;
  for (let tries = 0; hold && isRivals(hold) && tries < MAX_TAKEOVERS; tries++) {
    const placeholder = copy();
    const outcome = await hold.replace(placeholder);
    if (outcome === 'failed') context.strays.add(hold.node, key, placeholder);
    if (outcome === 'done' || outcome === 'failed') break;
    hold = await Hold.take(context, hold.node, key, copy());
  }
  return hold;
}
