import { awaitEach, mapInChunks } from '../../batches.ts';
import { ShardNode } from '../../shards/shard-node.ts';
import { Watchers } from '../../work/watchers.ts';
import type { Token } from '../entry/entry.ts';
import { markKey } from '../entry/keyspace.ts';
import type { Terms } from '../entry/terms.ts';
import type { Entries } from '../lease/entries.ts';
import { blockKeys, type Invalidation, type InvalidationStep, markKeys } from '../scope/invalidation.ts';
import type { Marks } from '../tags/marks.ts';
import { OwedMarks } from './owed-marks.ts';

/** What the steps of one call share. */
interface Call {
  readonly allMarks: readonly string[];
  readonly marks: ReadonlySet<string>;
  /** The keys and marks that it has deleted so far. */
  readonly sent: Set<string>;
  readonly confirmations: Promise<boolean>[];
}

/** Deletes keys and marks, in an order that leaves nothing to be made again from what is about to go. */
export class Invalidator {
  readonly #entries: Entries;
  readonly #marks: Marks;
  readonly #owedMarks: OwedMarks;
  /** The sets that are waiting for their tokens, by the keys of their marks. */
  readonly #acquiring = new Watchers();

  constructor(entries: Entries, marks: Marks) {
    this.#entries = entries;
    this.#marks = marks;
    this.#owedMarks = new OwedMarks(entries.fleet);
  }

  /** A `clear()` must also reach the processes that do not carry its mark, which takes a view lease. */
  send(
    all: readonly Invalidation[],
    steps: readonly InvalidationStep[],
    allMarks: readonly string[],
  ): Promise<boolean> {
    const clears = all.filter(({ clears, isKnownToAll }) => clears && !isKnownToAll);
    if (clears.length === 0) return this.#run(steps, allMarks);
    const told = clears.map((clear) => this.#tell(clear));
    return Promise.all([this.#run(steps, allMarks), ...told]).then(async (confirmations) => {
      // Until every process had been told, what the other steps deleted could be made again from what was cleared.
      const again = all.length > clears.length ? await this.#run(steps, allMarks) : true;
      return isAllTrue(confirmations) && again;
    });
  }

  /** A write that began on a lapsed view lease may have learnt only since that its namespace has a filter. */
  async catchUp(all: readonly Invalidation[]): Promise<boolean> {
    const unfiltered = all.filter(({ scope, created }) => created && !scope.filter && scope.filterToFill);
    if (unfiltered.length === 0) return true;
    const isAdded = isAllTrue(await Promise.all(unfiltered.map(addToFilter)));
    return (await this.delete([...new Set(all.flatMap(markKeys))])) && isAdded;
  }

  /**
   * Each step deletes its keys, and only then its marks: see `OwedMarks` for the race. The last deletes `allMarks`, so
   * that each mark goes after every key. Keys are added to filters first of all, since their rows are committed.
   */
  async #run(steps: readonly InvalidationStep[], allMarks: readonly string[]): Promise<boolean> {
    const hasBlocks = steps.some(({ blocks }) => blocks.length > 0);
    const parts = steps.flatMap((step) => [step.keys, step === steps.at(-1) ? allMarks : step.marks]);
    const [first = [], ...later] = parts.filter((keys, index) => keys.length > 0 || (index === 0 && hasBlocks));
    if (later.length === 0 && !hasBlocks) return this.delete(first);
    const adding = steps.flatMap(({ invalidations }) => invalidations.map((each) => this.#add(each, allMarks)));
    const call: Call = { marks: new Set(allMarks), allMarks, sent: new Set(), confirmations: [...adding] };
    await Promise.all([this.#deleteInOrder(first, call), ...adding]);
    for (const keys of later) await this.#deleteInOrder(keys, call);
    return isAllTrue(await Promise.all(call.confirmations));
  }

  /** Takes keys and marks alike. */
  delete(keys: readonly string[]): Promise<boolean> {
    const { fleet, lanes } = this.#entries;
    this.#forget(keys);
    const deleteOne = (key: string): Promise<boolean> => lanes.run(key, () => fleet.invalidate(key));
    return keys.length === 1 ? deleteOne(keys[0] as string) : mapInChunks(keys, deleteOne).then(isAllTrue);
  }

  /** Deletes again the marks that went with keys whose deferred deletes have landed, and gives those marks. */
  async afterReplay(keys: readonly string[]): Promise<string[]> {
    const marks = this.#owedMarks.after(keys);
    if (marks.length > 0) await this.delete(marks);
    return marks;
  }

  /**
   * A set takes its tokens after this process's earlier invalidations of its tags. A later one overtakes it, or the
   * value would outlive it under a new mark:
   *
   *     set:                       read the mark (missing), make it, store
   *     clear(): delete the mark
   */
  async tokensFor(terms: Terms): Promise<readonly Token[] | 'overtaken' | 'unreachable'> {
    const keys = terms.marks.map(markKey);
    let isOvertaken = false;
    const unwatch = this.#acquiring.watch(keys, () => {
      isOvertaken = true;
    });
    await awaitEach(keys, (key) => this.#entries.lanes.settled(key));
    const tokens = isOvertaken ? undefined : await this.#marks.acquireAll(terms);
    unwatch();
    return isOvertaken ? 'overtaken' : (tokens ?? 'unreachable');
  }

  /**
   * Ends once the nodes have taken the deletes, so that the next may follow. It does not wait for a group's replicas,
   * or one that lags would cost the call a timeout for each step. A delete that they miss is owed, and its marks too.
   */
  #deleteInOrder(keys: readonly string[], { marks, allMarks, sent, confirmations }: Call): Promise<unknown> {
    const { fleet } = this.#entries;
    this.#forget(keys);
    const deleteOne = (key: string, taken: (ignored?: unknown) => void): void => {
      const send = (): Promise<boolean> => {
        const { route } = fleet;
        return fleet.write(key, async ({ waves }) => {
          // During a change of the fleet, an old holder must be past undoing before a new one is visited.
          const isTaken = await fleet.sweep(waves, (node) =>
            waves.length === 1 && node instanceof ShardNode ? node.invalidateOnPrimary(key) : node.invalidate(key),
          );
          // On another route, the fleet has yet to delete the key from the nodes that have gained it.
          if (isTaken && fleet.route === route && !fleet.unready()) taken();
          return isTaken;
        });
      };
      // In its lane, a key that the call deletes again would wait for the replicas to confirm the first delete.
      const confirmation = (sent.has(key) ? send() : this.#entries.lanes.run(key, send)).then((confirmed) => {
        if (!confirmed && allMarks.length > 0 && !marks.has(key)) this.#owedMarks.add(key, allMarks);
        return confirmed;
      });
      sent.add(key);
      confirmations.push(confirmation);
      confirmation.then(taken, taken);
    };
    return mapInChunks(keys, (key) => new Promise((taken) => deleteOne(key, taken)));
  }

  async #add(invalidation: Invalidation, allMarks: readonly string[]): Promise<boolean> {
    const confirmed = await addToFilter(invalidation);
    if (!confirmed && allMarks.length > 0)
      for (const key of blockKeys(invalidation)) this.#owedMarks.add(key, allMarks);
    return confirmed;
  }

  async #tell({ scope }: Invalidation): Promise<boolean> {
    const { fleet, lanes } = this.#entries;
    if (scope.clearable) return fleet.share('clearable', scope.keyspace.path);
    // A set that was called earlier must not come to date its entry after the floor.
    const earlier = lanes.all();
    if (earlier.length > 0) await Promise.all(earlier);
    return fleet.clear(scope.keyspace.path);
  }

  #forget(keys: readonly string[]): void {
    this.#acquiring.notify(keys);
    this.#marks.forget(keys);
    for (const key of keys) this.#entries.expiries.forget(key);
  }
}

export async function addToFilter({ scope: { filterToFill: filter }, created = [] }: Invalidation): Promise<boolean> {
  return !filter || isAllTrue(await mapInChunks(created, (name) => filter.add(name)));
}

function isAllTrue(confirmations: readonly boolean[]): boolean {
  return !confirmations.includes(false);
}
