import { inspect } from 'node:util';
import { type Item, RingwayError } from '@ringway/contract';
import type { Origin } from '../../fleet/fences.ts';
import type { Node } from '../../node/node.ts';
import { readAcross, readFirst } from '../../route/read-across.ts';
import type { Context } from '../context.ts';
import { Entry, Kind } from '../entry/entry.ts';
import { isLeased, isTagList } from '../entry/lifetime.ts';
import { isChunked, manifestIn } from '../entry/manifest.ts';
import { BRIEF_LEASE_MS, createPlaceholder, type Found, Lease, type LeaseContext } from './lease.ts';

/** No process takes so long a lease. Waiting for one would shut its key for good. */
const LONGEST_LEASE_MS = 24 * 3_600_000;
/** What the lease for copying an entry's chunks allows for. */
const SLOWEST_BYTES_PER_MS = 5000;

type Finding = Found | undefined | Promise<Found | undefined>;

/**
 * Finds a key's entry, be it a value, a mark or a filter block: on the first replica that answers, or during a
 * change of the fleet on the node that had it before. It knows nothing of tags, and never rejects.
 */
export class Finder {
  readonly #context: LeaseContext & Pick<Context, 'events'>;

  constructor(context: LeaseContext & Pick<Context, 'events'>) {
    this.#context = context;
  }

  /** Gives `undefined` when no node answers. */
  find(key: string): Promise<Found | undefined> {
    return readAcross(this.#context.fleet, key, this.#fromNode, this.#fromNoNode, key);
  }

  /** Reads a node's answer, and leaves out an entry that is unreadable or behind a fence. */
  inspect(node: Node, key: string, item: Item | undefined): Found {
    const entry = item && this.#parse(node, key, item);
    if (entry) this.#context.seen.note(key, node, item.version, entry);
    const isAdmitted = entry && this.#context.fleet.fences.admits(node, key, entry);
    return { node, version: item?.version, entry: isAdmitted ? entry : undefined };
  }

  reportUnreadable(node: Node | undefined, key: string, reason: string): void {
    const message = `What is stored under ${inspect(key, { maxStringLength: 200 })} counts as a miss: ${reason}`;
    this.#context.events.report(new RingwayError('UNREADABLE_ENTRY', message, { node: node?.name }));
  }

  /** Makes up for a miss from the old fleet, if there is one to ask. */
  orOld(key: string, found: Found | undefined): Finding {
    // A list of tags comes from a load on the new fleet, so it is newer than what the old one has.
    const isMiss = !found?.entry || (found.entry.kind === Kind.placeholder && !isTagList(found.entry));
    return isMiss && this.#context.fleet.phase === 'switch' ? this.#copyOver(key, found) : found;
  }

  /** What the key's old holders have, if that is worth copying. */
  async findOld(key: string, empty: readonly Node[] = []): Promise<Found | undefined> {
    const { fleet, clock } = this.#context;
    const use = (item: Item | undefined, node: Node): Found | Promise<Found | undefined> => {
      const found = this.inspect(node, key, item);
      const { entry } = found;
      const isWorthIt = entry && entry.kind !== Kind.placeholder && clock.now() < entry.expiresAt;
      return isWorthIt ? found : this.findOld(key, [...empty, node]);
    };
    return readFirst(
      fleet,
      () => fleet.route.plan(key).oldHolders,
      key,
      use,
      () => undefined,
      empty,
    );
  }

  readonly #fromNode = (item: Item | undefined, node: Node, key: string): Finding =>
    this.orOld(key, this.inspect(node, key, item));

  readonly #fromNoNode = (_: unknown, key: string): Finding => this.orOld(key, undefined);

  #parse(node: Node, key: string, { bytes }: Item): Entry | undefined {
    const entry = Entry.parse(bytes);
    if (entry && (!entry.hasLeaseTime || entry.leaseUntil < this.#context.clock.now() + LONGEST_LEASE_MS)) return entry;
    const reason = entry ? 'its lease lasts over a day' : 'it is not an entry of a format that this version knows';
    this.reportUnreadable(node, key, reason);
    return undefined;
  }

  /**
   * The first look at the old holder only spares true misses a lease. What is copied is read after the lease is
   * taken, as with any load. A caller that cannot copy still gets the old entry, since every write reaches it.
   */
  async #copyOver(key: string, found: Found | undefined): Promise<Found | undefined> {
    const { fleet, clock, chunks } = this.#context;
    const { targets, oldHolders } = fleet.route.plan(key);
    // A node that is in both rings gets no copies: a write visits it in the same wave as the old holders.
    if (found && oldHolders.includes(found.node)) return found;
    const peeked = await this.findOld(key);
    if (!peeked) return found;
    if (!found) return peeked;
    if (found.entry && isLeased(found.entry, clock.now())) return { ...peeked, leased: found };
    const copyMs = (manifestIn(peeked.entry)?.bytes ?? 0) / SLOWEST_BYTES_PER_MS;
    const placeholder = createPlaceholder(fleet, BRIEF_LEASE_MS + copyMs);
    const gained = targets.filter((node) => !oldHolders.includes(node));
    const plan = { targets: gained, grantor: gained.find(({ serving }) => serving) };
    const lease = await Lease.take(this.#context, key, plan, { found, placeholder });
    if (!(lease instanceof Lease)) return peeked;
    const old = await this.findOld(key);
    const isReady =
      old?.entry &&
      (!isChunked(old.entry) || (await chunks.copy(old.node, key, old.entry, lease.nodes).catch(() => false)));
    await (old?.entry && isReady ? lease.fill(copyOf(old.entry, placeholder)) : lease.release(0));
    return old ?? peeked;
  }
}

/** An old holder's entry as it is stored on its new node: the same expiry and tokens, dated by the lease. */
export function copyOf(entry: Entry, { startedAt, change }: Origin): Entry {
  return entry.revise({ startedAt, change });
}
