import { type Clock, type Item, RingwayError, type Version } from '@ringway/contract';
import type { Origin } from '../../fleet/fences.ts';
import type { Fleet } from '../../fleet/fleet.ts';
import type { Node } from '../../node/node.ts';
import { readAcross, readFirst } from '../../route/read-across.ts';
import type { Context } from '../context.ts';
import { Entry, Kind } from '../entry/entry.ts';
import { describeKey, inNamespace } from '../entry/keyspace.ts';
import { isLeased, isTagList, storeTtlMs } from '../entry/lifetime.ts';
import { manifestIn } from '../entry/manifest.ts';
import { beforeRetry, MAX_CONFLICTS } from './backoff.ts';
import { Backpressure } from './backpressure.ts';
import { Chunks } from './chunks.ts';
import { Clearing } from './clearing.ts';
import { Expiries } from './expiries.ts';
import { Hold } from './hold.ts';
import { Lanes } from './lanes.ts';
import { BRIEF_LEASE_MS, createPlaceholder, createUnleased, Lease } from './lease.ts';
import { Strays } from './strays.ts';

/** No process takes so long a lease. Waiting for one would shut its key for good. */
const LONGEST_LEASE_MS = 24 * 3_600_000;
/** What the lease for copying an entry's chunks allows for. */
const SLOWEST_BYTES_PER_MS = 5000;

/** What one node answered about one key. */
export interface Found {
  readonly node: Node;
  /** `undefined` if the key is empty. */
  readonly version: Version | undefined;
  /** `undefined` if the key is empty, or holds something that must not be used. */
  readonly entry: Entry | undefined;
  /** The entry that was there, if it must not be used. Its tags still pass to the next. */
  readonly rejected?: Entry | undefined;
  /** Set if the key holds bytes that are no entry. */
  readonly isForeign?: boolean;
  /** If the answer is from the old fleet: the lease on the new node, to wait for should the entry be of no use. */
  readonly leased?: Found;
}

export type Finding = Found | undefined | Promise<Found | undefined>;

/** A key is known to be empty only if one of its own nodes says so. The gutter knows nothing of it. */
export function isFromHolder(found: Found | undefined): boolean {
  return found?.node.maxTtlMs === Infinity;
}

/** The same without an entry that is of no use. A lease can still be claimed over it. */
export function withoutEntry(found: Found): Found {
  return { ...found, entry: undefined, rejected: found.entry };
}

/**
 * The entries on the fleet, be they values, marks or filter blocks. It finds one on the first replica that answers,
 * or during a change of the fleet on the node that had it before. It knows nothing of tags, and never rejects.
 */
export class Entries {
  readonly fleet: Fleet;
  readonly clock: Clock;
  readonly chunks: Chunks;
  readonly clearing: Clearing;
  readonly strays: Strays;
  readonly lanes: Lanes;
  readonly expiries = new Expiries();
  readonly #backpressure: Backpressure;
  readonly #context: Context;

  constructor(context: Context) {
    this.fleet = context.fleet;
    this.clock = context.clock;
    this.chunks = new Chunks(context);
    this.clearing = new Clearing(context.fleet.namespaces, context.events.sessionIds);
    this.lanes = new Lanes(context.clock, context.timeoutMs);
    this.strays = new Strays(context.clock);
    this.#backpressure = new Backpressure(context);
    this.#context = context;
  }

  /** Gives `undefined` when no node answers. */
  find(key: string): Promise<Found | undefined> {
    return readAcross(this.fleet, key, this.fromNode, this.fromNoNode, key);
  }

  /** Reads a node's answer, and leaves out an entry that is unreadable or behind a fence. */
  parse(node: Node, key: string, item: Item | undefined): Found {
    const entry = item && this.#entryIn(node, key, item);
    if (item && !entry) return { node, version: item.version, entry, isForeign: true };
    const isAdmitted = entry && this.fleet.fences.admits(node, key, entry);
    return { node, version: item?.version, entry: isAdmitted ? entry : undefined };
  }

  reportUnreadable(node: Node | undefined, key: string, reason: string): void {
    const { events } = this.#context;
    const { namespace, key: name } = describeKey(key);
    const message = `What is stored under a key${inNamespace(namespace)} counts as a miss: ${reason}`;
    events.report(
      new RingwayError('UNREADABLE_ENTRY', message, { node: node?.name, ...events.about(namespace, name) }),
    );
  }

  /** Makes up for a miss from the old fleet, if there is one to ask. */
  orOld(key: string, found: Found | undefined): Finding {
    // A list of tags comes from a load on the new fleet, so it is newer than what the old one has.
    const isMiss = !found?.entry || (found.entry.kind === Kind.placeholder && !isTagList(found.entry));
    return isMiss && this.fleet.phase === 'switch' ? this.#copyOver(key, found) : found;
  }

  /** What the key's old holders have, if that is worth copying. */
  async findOld(key: string, empty: readonly Node[] = []): Promise<Found | undefined> {
    const { fleet, clock } = this;
    const use = (item: Item | undefined, node: Node): Found | Promise<Found | undefined> => {
      const found = this.parse(node, key, item);
      const { entry } = found;
      const isWorthIt = entry && entry.kind !== Kind.placeholder && clock.now() < entry.expiresAt;
      return isWorthIt ? found : this.findOld(key, [...empty, node]);
    };
    const oldHolders = (): readonly Node[] => fleet.route.plan(key).oldHolders;
    return readFirst(fleet, oldHolders, key, use, () => undefined, empty);
  }

  /**
   * Edits an existing entry on one node by compare-and-swap, and never creates one. `edit` gives `undefined` to
   * leave it as it is. Gives `'failed'` also if rivals kept winning.
   */
  async rewrite(
    node: Node,
    key: string,
    edit: (entry: Entry) => Entry | undefined,
  ): Promise<'written' | 'left' | 'failed'> {
    try {
      for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
        await this.beforeRetry(conflicts);
        const item = await node.get(key);
        const entry = item && Entry.parse(item.bytes);
        const edited = entry && edit(entry);
        if (!item || !edited) return 'left';
        if (!(await node.put(key, edited.bytes, storeTtlMs(edited, this.clock.now()), item.version))) continue;
        this.noteStored(key, edited);
        return 'written';
      }
      return 'failed';
    } catch {
      return 'failed';
    }
  }

  /**
   * What a key that was found without a value holds. If that is nothing, it adds a placeholder without a lease, which
   * others share and any write removes. It gives `undefined` after a race with a write, or if the node fails.
   */
  async holdOpen(key: string, found: Found, lifeMs: number): Promise<Entry | undefined> {
    const held = found.entry ?? found.rejected;
    if (found.node !== this.fleet.route.plan(key).grantor) return undefined;
    // An entry that eludes a `clear()` passes no check of a token, so it is replaced.
    if (held && !this.clearing.eludes(key, held)) return held;
    const startedAt = this.clock.now();
    const placeholder = createUnleased({ startedAt, change: this.fleet.stamp }, startedAt + lifeMs);
    if ((await new Hold(this, found.node, key, found.version).claim(placeholder)) === 'done') return placeholder;
    const rivals = (await this.find(key))?.entry;
    return rivals?.kind === Kind.placeholder ? rivals : undefined;
  }

  /** This process has written a value, or "does not exist". */
  noteStored(key: string, entry: Entry): void {
    if (entry.kind <= Kind.absent) this.expiries.note(key, entry.expiresAt);
  }

  beforeRetry(conflicts: number): Promise<void> {
    return beforeRetry(this.clock, this.#context.random, conflicts);
  }

  readonly fromNode = (item: Item | undefined, node: Node, key: string): Finding =>
    this.orOld(key, this.parse(node, key, item));

  /** A read that this process's own queue has refused is sent again when there is room. */
  readonly fromNoNode = (error: RingwayError | undefined, key: string): Finding => {
    const gotThrough = (item: Item | undefined, node: Node): Finding => {
      this.#backpressure.gotThrough();
      return this.fromNode(item, node, key);
    };
    const room = this.#backpressure.after(error);
    return (
      room?.then(() => readAcross(this.fleet, key, gotThrough, this.fromNoNode, key)) ?? this.orOld(key, undefined)
    );
  };

  #entryIn(node: Node, key: string, { bytes }: Item): Entry | undefined {
    const entry = Entry.parse(bytes);
    if (entry && (!entry.hasLeaseTime || entry.leaseUntil < this.clock.now() + LONGEST_LEASE_MS)) return entry;
    const reason = entry ? 'its lease lasts over a day' : 'it is not an entry of a format that this version knows';
    this.reportUnreadable(node, key, reason);
    return undefined;
  }

  /**
   * The first look at the old holder only spares true misses a lease. What is copied is read after the lease is
   * taken, as with any load. A caller that cannot copy still gets the old entry, since every write reaches it.
   */
  async #copyOver(key: string, found: Found | undefined): Promise<Found | undefined> {
    const { fleet, clock, chunks } = this;
    const { targets, oldHolders } = fleet.route.plan(key);
    // A node that is in both rings gets no copies: a write visits it in the same wave as the old holders.
    if (found && oldHolders.includes(found.node)) return found;
    const peeked = await this.findOld(key);
    if (!peeked) return found;
    if (!found) return peeked;
    if (found.entry && isLeased(found.entry, clock.now())) return { ...peeked, leased: found };
    const copyMs = (manifestIn(peeked.entry)?.bytes ?? 0) / SLOWEST_BYTES_PER_MS;
    const lease = new Lease(this, key, createPlaceholder(fleet, BRIEF_LEASE_MS + copyMs));
    const gained = targets.filter((node) => !oldHolders.includes(node));
    await lease.claim({ targets: gained, grantor: gained.find(({ serving }) => serving) }, found);
    if (lease.refusal) return peeked;
    const old = await this.findOld(key);
    if (old?.entry && (await chunks.copy(old.node, key, old.entry, lease.nodes).catch(() => false))) {
      await lease.fill(copyOf(old.entry, lease.placeholder));
    }
    await lease.release();
    return old ?? peeked;
  }
}

/** An old holder's entry as it is stored on its new node: the same expiry and tokens, dated by the lease. */
export function copyOf(entry: Entry, { startedAt, change }: Origin): Entry {
  return entry.revise({ startedAt, change });
}
