import type { Origin } from '../../fleet/fences.ts';
import type { Node } from '../../node/node.ts';
import type { Plan } from '../../route/route.ts';
import { type Entry, Kind } from '../entry/entry.ts';
import { storeTtlMs } from '../entry/lifetime.ts';
import { MAX_CONFLICTS } from '../lease/backoff.ts';
import type { Entries } from '../lease/entries.ts';
import { Hold, type Outcome } from '../lease/hold.ts';
import { BRIEF_LEASE_MS, createPlaceholder } from '../lease/lease.ts';
import type { Spread } from '../lease/spread.ts';

/** Makes the entry for one try. `capMs` is the longest life that its nodes allow. */
export type MakeEntry = (origin: Origin, capMs: number) => Entry;

/** Makes a write depend on what the nodes hold. */
export interface Condition {
  /** Sees the holds of each try before any node is written. If it says no, the write ends there and is refused. */
  allows(holds: readonly Hold[], entry: Entry): boolean;
  /** For a `set`: what one node gets in place of `entry`, or `undefined` to leave the node as it is. */
  entryFor?(hold: Hold, entry: Entry): Entry | undefined;
  /** If not, a conflict refuses the write, and its caller starts again from a new read. */
  readonly retries: boolean;
  /** When the value came to be, if that was before the write. */
  readonly origin?: Origin | undefined;
  isRefused: boolean;
}

/** One `set` or `replace`. */
export interface Storing {
  readonly key: string;
  /** A promise is awaited while the versions are read, and gives `undefined` if the key is to be deleted instead. */
  readonly making: MakeEntry | Promise<MakeEntry | undefined>;
  readonly spread?: Spread | undefined;
  /** If it aborts before the versions are taken, the key is deleted instead. */
  readonly signal?: AbortSignal | undefined;
  /** Set for a `replace`, which writes only the nodes whose entry passes this, and empties the others. */
  readonly isReplaceable?: ((hold: Hold) => Promise<boolean>) | undefined;
  readonly condition?: Condition | undefined;
  /** Set if it need not see what it replaces, and its caller stays to its end. It may then go by a deadline. */
  readonly isBlind?: boolean;
  /** The entry, once a node has taken it. */
  stored?: Entry | undefined;
}

/**
 * Puts a new entry in place of the old, with no gap for readers, and says whether every node acknowledged. It takes
 * every node's version before it writes any, and starts again after a conflict, so that rival writes leave the same
 * value everywhere, and one that timed out cannot land after a later delete:
 *
 *     writer: read the version, put (times out)          (the put arrives, and is refused)
 *     other:                                    delete
 *
 * Where the key has one holder and that keeps time, a plain `set` first tries a deadline in place of the version.
 */
export async function store(entries: Entries, write: Storing): Promise<boolean> {
  const { key, spread, condition } = write;
  let isConfirmed = true;
  for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
    if (conflicts > 0) await entries.beforeRetry(conflicts);
    const attempt = new Attempt(entries, write);
    const confirmed = await entries.fleet.write(key, (plan) => attempt.run(plan, conflicts === 0));
    if (attempt.isOvertaken) {
      spread?.discard();
      return entries.fleet.invalidate(key);
    }
    if (attempt.hasConflict && condition?.retries === false) condition.isRefused = true;
    if (condition?.isRefused && !condition.retries) {
      if (!attempt.hasLanded) spread?.discard();
      return true;
    }
    if (!attempt.hasConflict) {
      if (condition?.isRefused || (write.isReplaceable && !write.stored)) spread?.discard();
      return confirmed && isConfirmed;
    }
    if (write.isReplaceable) isConfirmed &&= confirmed;
    // A rival may have replaced the entry where it landed, and let its chunks go. New ones are written before the
    // next versions are taken, or a busy key would change under every try.
    if (attempt.hasLanded) await spread?.cover(spread.restart());
  }
  spread?.discard();
  await entries.fleet.invalidate(key);
  return false;
}

/** One try on all of a key's nodes. */
class Attempt {
  /** A delete came between, and counts as the later write. */
  isOvertaken = false;
  hasConflict = false;
  hasLanded = false;
  readonly #entries: Entries;
  readonly #write: Storing;

  constructor(entries: Entries, write: Storing) {
    this.#entries = entries;
    this.#write = write;
  }

  run(plan: Plan, isFirst: boolean): Promise<boolean> {
    const { making, isReplaceable, isBlind } = this.#write;
    const { fleet, clock } = this.#entries;
    // The old holders store the value too, for a process that is one phase behind.
    const { targets, oldHolders, grantor } = plan;
    const holders = oldHolders.length === 0 ? targets : [...new Set([...targets, ...oldHolders])];
    if (!isFirst || !isBlind || holders.length > 1 || !grantor?.keepsTime)
      return this.#takeAndPut(plan, isReplaceable ? plan.waves.flat() : holders);
    const origin = { startedAt: clock.now(), change: fleet.stamp };
    // The reads of its tokens may find that the server went back in time, and the new floor then hides this origin.
    const { era } = grantor;
    const put = (make: MakeEntry | undefined): Promise<boolean> | false =>
      this.#goesOn(make) && this.#putInTime(plan, grantor, era, make(origin, grantor.maxTtlMs));
    return making instanceof Promise ? making.then(put) : Promise.resolve(put(making));
  }

  #goesOn(make: MakeEntry | undefined): make is MakeEntry {
    // Once the caller has left, another's write may be confirmed, and versions taken since then would come after it.
    this.isOvertaken = !make || this.#write.signal?.aborted === true;
    return !this.isOvertaken;
  }

  /** With one holder there are no rival writes to order, so a deadline does a version's work. A missed one is a conflict. */
  #putInTime({ waves }: Plan, node: Node, era: number, entry: Entry): Promise<boolean> {
    const { fleet, clock } = this.#entries;
    const { key } = this.#write;
    const note = (isDone: boolean): boolean => {
      if (isDone) this.#entries.noteStored(key, entry);
      if (node.era !== era) this.hasConflict = true;
      return this.#note(isDone ? 'done' : 'replaced', entry);
    };
    const fail = (): Promise<boolean> => node.invalidate(key).then(() => false);
    const put = (): Promise<boolean> => node.putInTime(key, entry.bytes, storeTtlMs(entry, clock.now()), note, fail);
    return fleet.sweep(waves, (holder) => (holder === node ? put() : holder.invalidate(key)));
  }

  async #takeAndPut(plan: Plan, nodes: readonly Node[]): Promise<boolean> {
    const entries = this.#entries;
    const { key, making, spread, isReplaceable, condition } = this.#write;
    // A set's chunks go before its versions are taken, since they may take longer than a placeholder lasts.
    if (spread && !isReplaceable && !(await spread.cover(nodes))) {
      spread.discard();
      await entries.fleet.sweep(plan.waves, (node) => node.invalidate(key));
      return false;
    }
    const placeholder = createPlaceholder(entries.fleet, BRIEF_LEASE_MS);
    const eras = nodes.map(({ era }) => era);
    const holds = await Promise.all(
      nodes.map((node) => {
        if (isReplaceable) return Hold.find(entries, node, key);
        return node.accepting ? Hold.takeToWrite(entries, node, key, placeholder) : undefined;
      }),
    );
    const make = making instanceof Promise ? await making : making;
    if (!this.#goesOn(make)) return false;
    // These requests have found that a server went back in time, so its new floor would hide an entry dated before them.
    if (nodes.some(({ era }, index) => era !== eras[index])) {
      this.hasConflict = true;
      return true;
    }
    const entry = make(condition?.origin ?? placeholder, isReplaceable ? Infinity : (plan.targets[0] as Node).maxTtlMs);
    const taken = condition ? holds.filter((hold) => hold instanceof Hold) : [];
    if (condition && !condition.allows(taken, entry)) {
      condition.isRefused = true;
      return true;
    }
    return entries.fleet.sweep(isReplaceable ? withLeader(plan.waves, holds) : plan.waves, (node) => {
      if (!nodes.includes(node)) return node.invalidate(key);
      const hold = holds[nodes.indexOf(node)];
      if (!isReplaceable) return this.#setOn(node, hold as Hold | undefined, entry, plan);
      const capped = node.maxTtlMs === Infinity ? entry : make(placeholder, node.maxTtlMs);
      return this.#replaceOn(node, hold as Hold | 'gone' | 'failed', capped, nodes.length === 1);
    });
  }

  async #setOn(node: Node, hold: Hold | undefined, wanted: Entry, { targets }: Plan): Promise<boolean> {
    const { clock } = this.#entries;
    const { key, condition } = this.#write;
    const entry = hold && condition?.entryFor ? condition.entryFor(hold, wanted) : wanted;
    if (!entry) return true;
    const outcome = (await hold?.put(entry)) ?? 'failed';
    if (!targets.includes(node)) return outcome === 'done' ? this.#note(outcome, entry) : node.invalidate(key);
    if (outcome === 'failed') await node.invalidate(key);
    if (outcome !== 'gone') return this.#note(outcome, entry);
    // Only an empty first replica proves that a delete happened. Cleanup can empty the others.
    if (node !== targets[0]) return true;
    if (mayHaveLapsed(hold as Hold, clock.now())) this.hasConflict = true;
    else this.isOvertaken = true;
    return false;
  }

  /**
   * Each node decides for itself, since a delete reaches them at different times:
   *
   *     delete:  on the second node                                          on the first
   *     replace:                    finds the value on the first, writes both
   */
  async #replaceOn(node: Node, hold: Hold | 'gone' | 'failed', entry: Entry, isAlone: boolean): Promise<boolean> {
    const { key, spread, isReplaceable } = this.#write;
    if (this.hasConflict) return true;
    let outcome: Outcome;
    let lacksChunks = false;
    if (!(hold instanceof Hold)) {
      // An empty node has no version to write against, so only a second look shows that nothing has come between.
      const again = hold === 'failed' || isAlone ? hold : await Hold.find(this.#entries, node, key);
      outcome = again instanceof Hold ? 'replaced' : again;
    } else if (hold.entry?.kind === Kind.placeholder) {
      outcome = await hold.put(cancelled(hold.entry, this.#entries.clock.now()));
    } else {
      const isWanted = await isReplaceable?.(hold);
      lacksChunks = isWanted === true && spread !== undefined && !(await spread.cover([node]));
      outcome = await (isWanted && !lacksChunks ? hold.put(entry) : hold.remove());
      if (hold.ours) this.#note(outcome, entry);
    }
    this.hasConflict ||= outcome === 'replaced';
    if (outcome === 'failed') await node.invalidate(key);
    return outcome !== 'failed' && !lacksChunks;
  }

  #note(outcome: Outcome, entry: Entry): boolean {
    if (outcome === 'replaced') this.hasConflict = true;
    if (outcome !== 'done') return false;
    this.hasLanded = true;
    this.#write.stored = entry;
    return true;
  }
}

/** Whether what the hold found may have gone by itself: a lease that was given up, or an entry that expired. */
function mayHaveLapsed({ ours, entry }: Hold, now: number): boolean {
  if (!entry) return false;
  return entry.kind === Kind.placeholder ? !ours || now >= entry.leaseUntil : now >= entry.expiresAt;
}

/**
 * A placeholder whose lease is over. If a replace removed it instead, a set that had put it there would take that for
 * a delete, and empty every node. This makes the set try again, and cancels a fill just as well.
 */
function cancelled(placeholder: Entry, now: number): Entry {
  return placeholder.revise({ leaseUntil: now, expiresAt: now + BRIEF_LEASE_MS });
}

/** Writes one node before the others, or rival replaces could each win a node and all have to try again. */
function withLeader(waves: Plan['waves'], holds: readonly unknown[]): Plan['waves'] {
  const [first = [], ...later] = waves;
  const followers = first.filter((_, index) => holds[index] instanceof Hold).slice(1);
  return followers.length === 0 ? waves : [first.filter((node) => !followers.includes(node)), followers, ...later];
}
