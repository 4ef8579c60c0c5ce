import type { Origin } from '../../fleet/fences.ts';
import type { Node } from '../../node/node.ts';
import { type Entry, Kind, type Token } from '../entry/entry.ts';
import { isFresh, isLeased } from '../entry/lifetime.ts';
import type { Terms } from '../entry/terms.ts';
import type { Entries } from '../lease/entries.ts';
import { Hold } from '../lease/hold.ts';
import { createUnleased } from '../lease/lease.ts';
import type { Marks } from '../tags/marks.ts';
import type { Condition } from '../write/store.ts';

/** How often a watch that loses a race for a node looks at the key again. */
const MAX_TRIES = 4;
/** With no `loadTimeout`, the placeholder of a key that is never set would stay for good. */
const MAX_PLACEHOLDER_LIFE_MS = 3_600_000;

/**
 * What a key held when a caller missed it, so that its later set can tell whether a delete has come between. Unlike a
 * lease it shuts nobody out. Each set passes on the lineage of the entry that it replaces, and only a delete ends one:
 *
 *     first:  plant lineage 1                     set: still lineage 1
 *     second:                 join, set (lineage 1)
 *
 *     first:  plant lineage 1                                     set: refused
 *     second:                 delete, plant lineage 2, set (lineage 2)
 */
export interface Watch {
  /** Its placeholders last until then. */
  readonly until: number;
  readonly origin: Origin;
  /** Each node has its own, since a delete reaches them at different times. */
  readonly lineages: ReadonlyMap<Node, number>;
  /** `undefined` if a mark did not answer. */
  readonly tokens: readonly Token[] | undefined;
}

/** Plants or joins a placeholder on each node that may store the key. It waits for nobody, and never rejects. */
export async function watch(entries: Entries, marks: Marks, key: string, terms: Terms): Promise<Watch> {
  const { fleet, clock } = entries;
  while (fleet.unready()) await fleet.unready();
  const origin = { startedAt: clock.now(), change: fleet.stamp };
  const until = origin.startedAt + terms.loadTimeoutMs;
  const { targets, oldHolders } = fleet.route.plan(key);
  const nodes = [...new Set([...targets, ...oldHolders])].filter(({ serving }) => serving);
  const lineages = new Map<Node, number>();
  const join = async (node: Node): Promise<void> => {
    const lineage = await lineageOn(entries, node, key, origin, until);
    if (lineage !== undefined) lineages.set(node, lineage);
  };
  const [tokens] = await Promise.all([marks.acquireAll({ ...terms, ttlMs: terms.loadTimeoutMs }), ...nodes.map(join)]);
  return { until, origin, lineages, tokens };
}

async function lineageOn(
  entries: Entries,
  node: Node,
  key: string,
  origin: Origin,
  until: number,
): Promise<number | undefined> {
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const placeholder = unleased(origin, until);
    const hold = await Hold.take(entries, node, key, placeholder);
    if (!hold) break;
    const found = hold.admitted;
    const now = entries.clock.now();
    const lasts =
      found?.kind === Kind.placeholder
        ? isLeased(found, now) || found.expiresAt >= until
        : found && isFresh(found, now);
    if (found && lasts) return found.lineage;
    const successor = found ? placeholder.withLineage(found.lineage) : placeholder;
    if ((await hold.put(successor)) === 'done') return successor.lineage;
  }
  return undefined;
}

/** It lasts twice as long as its watch, so that most who join need not write it again. */
function unleased({ startedAt, change }: Origin, until: number): Entry {
  const expiresAt = Math.min(2 * until - startedAt, startedAt + MAX_PLACEHOLDER_LIFE_MS);
  return createUnleased({ startedAt, change }, expiresAt);
}

/** A set that passes on each node's lineage, and with a watch stores its value only where that is the watched one. */
export class UnlessDeleted implements Condition {
  readonly retries = true;
  readonly origin: Origin | undefined;
  isRefused = false;
  readonly #entries: Entries;
  readonly #watch: Watch | undefined;
  readonly #terms: Terms;

  constructor(entries: Entries, terms: Terms, watched: Watch | undefined) {
    this.origin = watched?.origin;
    this.#entries = entries;
    this.#watch = watched;
    this.#terms = terms;
  }

  allows(holds: readonly Hold[], { tokens }: Entry): boolean {
    const watched = this.#watch;
    if (!watched) return true;
    const known = holds.filter(({ node }) => watched.lineages.has(node));
    const isCleared = !tokens.every(({ mark, value }) =>
      watched.tokens?.some((then) => then.mark === mark && then.value === value),
    );
    this.isRefused = isCleared || known.length === 0 || !known.every((hold) => this.#isUndeleted(hold, watched));
    return true;
  }

  /**
   * A refused set may have been meant to replace a value, so a placeholder takes that value's place. A delete would
   * refuse the sets of the loads that are under way, each of which would delete in turn, and a busy key would stay empty.
   */
  entryFor({ node, entry: found, ours }: Hold, entry: Entry): Entry | undefined {
    const { fleet, clock } = this.#entries;
    const mayStore = !this.isRefused && (this.#watch?.lineages.has(node) ?? true);
    if (!mayStore && found?.kind === Kind.placeholder && !ours) return undefined;
    const now = clock.now();
    const next = mayStore ? entry : unleased({ startedAt: now, change: fleet.stamp }, now + this.#terms.loadTimeoutMs);
    return found ? next.withLineage(found.lineage) : next;
  }

  #isUndeleted({ node, key, entry }: Hold, { lineages, origin }: Watch): boolean {
    return entry?.lineage === lineages.get(node) && this.#entries.fleet.fences.admits(node, key, origin);
  }
}
