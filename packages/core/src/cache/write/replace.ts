import type { Origin } from '../../fleet/fences.ts';
import type { Node } from '../../node/node.ts';
import type { Plan } from '../../route/route.ts';
import type { ReplaceResult } from '../api.ts';
import type { Context } from '../context.ts';
import { type Entry, Kind } from '../entry/entry.ts';
import { isFresh } from '../entry/lifetime.ts';
import type { Terms } from '../entry/terms.ts';
import { beforeRetry, MAX_CONFLICTS } from '../lease/backoff.ts';
import { Hold, type Outcome } from '../lease/hold.ts';
import { BRIEF_LEASE_MS, type LeaseContext } from '../lease/lease.ts';
import type { Spread } from '../lease/spread.ts';
import { needsOfWrite, type Validity } from '../tags/validity.ts';
import type { MakeEntry } from './store.ts';

type ReplaceContext = LeaseContext & Pick<Context, 'random'> & { readonly validity: Validity };

export interface Replacement {
  readonly key: string;
  readonly terms: Terms;
  readonly makeEntry: MakeEntry;
  readonly spread: Spread | undefined;
}

/** How one try went, on all nodes. */
interface Try extends ReplaceResult {
  readonly hasConflict: boolean;
}

/**
 * Replaces a fresh value on each node that holds one, and leaves the other nodes empty. Each node decides for
 * itself, since a delete reaches them at different times:
 *
 *     delete:  on the second node                                          on the first
 *     replace:                    finds the value on the first, writes both
 */
export async function replace(context: ReplaceContext, replacement: Replacement): Promise<ReplaceResult> {
  const { fleet, clock, random } = context;
  const { key, spread } = replacement;
  let replaced = false;
  const confirmed = await fleet.write(key, async ({ waves }) => {
    const origin = { startedAt: clock.now(), change: fleet.stamp };
    let isConfirmed = true;
    for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
      await beforeRetry(clock, random, conflicts);
      const tried = await tryOnce(context, replacement, waves, origin);
      replaced ||= tried.replaced;
      isConfirmed &&= tried.confirmed;
      if (!tried.hasConflict) return isConfirmed;
      // The chunks go before the next versions are taken, or a busy key would change under every try.
      if (tried.replaced) await spread?.cover(spread.restart());
    }
    await fleet.sweep(waves, (node) => node.invalidate(key));
    return false;
  });
  if (!replaced) spread?.discard();
  return { replaced, confirmed };
}

/**
 * Takes every version before it writes any node, so that a write which comes between is a conflict. The nodes would
 * otherwise settle on different values:
 *
 *     replace: read and write the first node                      read and write the second
 *     set:                                    write both nodes
 */
async function tryOnce(
  context: ReplaceContext,
  { key, terms, makeEntry, spread }: Replacement,
  waves: Plan['waves'],
  origin: Origin,
): Promise<Try> {
  const { fleet, clock, validity } = context;
  const nodes = waves.flat();
  const holds = await Promise.all(nodes.map((node) => Hold.find(context, node, key)));
  const entry = makeEntry(origin, Infinity);
  let replaced = false;
  let hasConflict = false;
  let lacksChunks = false;

  async function write(hold: Hold): Promise<Outcome> {
    const { node } = hold;
    const old = hold.entry as Entry;
    if (old.kind === Kind.placeholder) return hold.replace(cancelled(old, clock.now()));
    const isUsable =
      old.kind === Kind.value &&
      isFresh(old, clock.now()) &&
      (await validity.allows(node, key, old, needsOfWrite(terms)));
    if (!isUsable) return hold.remove();
    if (spread && !(await spread.cover([node]))) {
      lacksChunks = true;
      return hold.remove();
    }
    const outcome = await hold.replace(node.maxTtlMs === Infinity ? entry : makeEntry(origin, node.maxTtlMs));
    replaced ||= outcome === 'done';
    return outcome;
  }

  /** An empty node has no version to write against, so only a second look shows that nothing has come between. */
  async function lookAgain(node: Node): Promise<Outcome> {
    const found = nodes.length === 1 ? 'gone' : await Hold.find(context, node, key);
    return found instanceof Hold ? 'replaced' : found;
  }

  const isSwept = await fleet.sweep(withLeader(waves, holds), async (node) => {
    if (hasConflict) return true;
    const hold = holds[nodes.indexOf(node)];
    const outcome = hold instanceof Hold ? await write(hold) : hold === 'gone' ? await lookAgain(node) : 'failed';
    hasConflict ||= outcome === 'replaced';
    if (outcome === 'failed') await node.invalidate(key);
    return outcome !== 'failed';
  });
  return { replaced, confirmed: isSwept && !lacksChunks, hasConflict };
}

/**
 * A placeholder whose lease is over. A set would take the loss of its own for a delete, and empty every node.
 * This makes it try again, and cancels a fill just as well.
 */
function cancelled(placeholder: Entry, now: number): Entry {
  return placeholder.revise({ leaseUntil: now, expiresAt: now + BRIEF_LEASE_MS });
}

/** Writes one node before the others, or rivals could each win a node and all have to try again. */
function withLeader(waves: Plan['waves'], holds: readonly unknown[]): Plan['waves'] {
  const [first = [], ...later] = waves;
  const followers = first.filter((_, index) => holds[index] instanceof Hold).slice(1);
  return followers.length === 0 ? waves : [first.filter((node) => !followers.includes(node)), followers, ...later];
}
