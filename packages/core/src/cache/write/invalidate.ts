import { awaitEach, mapInChunks } from '../../batches.ts';
import { Watchers } from '../../work/watchers.ts';
import type { Token } from '../entry/entry.ts';
import { markKey } from '../entry/keyspace.ts';
import type { Terms } from '../entry/terms.ts';
import type { Entries } from '../lease/entries.ts';
import type { Invalidation, InvalidationStep } from '../scope/invalidation.ts';
import type { Marks } from '../tags/marks.ts';
import type { Lanes } from './lanes.ts';
import { OwedMarks } from './owed-marks.ts';

/** Deletes keys and marks, in an order that leaves nothing to be made again from what is about to go. */
export class Invalidator {
  readonly #entries: Entries;
  readonly #marks: Marks;
  readonly #lanes: Lanes;
  readonly #owedMarks: OwedMarks;
  /** The sets that are waiting for their tokens, by the keys of their marks. */
  readonly #acquiring = new Watchers();

  constructor(entries: Entries, marks: Marks, lanes: Lanes) {
    this.#entries = entries;
    this.#marks = marks;
    this.#lanes = lanes;
    this.#owedMarks = new OwedMarks(entries.fleet);
  }

  /**
   * Each step deletes its keys and adds them to filters, and only then deletes its marks: see `OwedMarks` for the
   * race. The last deletes `allMarks`, so that each mark goes after every key.
   */
  async run(steps: readonly InvalidationStep[], allMarks: readonly string[]): Promise<boolean> {
    let isConfirmed = true;
    for (const step of steps) {
      const { invalidations, keys, blocks } = step;
      const marks = step === steps.at(-1) ? allMarks : step.marks;
      if (keys.length + blocks.length > 0) {
        const confirmed = !(await Promise.all([this.delete(keys), ...invalidations.map(addToFilter)])).includes(false);
        if (!confirmed && allMarks.length > 0) this.#owedMarks.add([...keys, ...blocks], allMarks);
        isConfirmed &&= confirmed;
      }
      if (marks.length > 0 && !(await this.delete(marks))) isConfirmed = false;
    }
    return isConfirmed;
  }

  /** Takes keys and marks alike. */
  async delete(keys: readonly string[]): Promise<boolean> {
    const { fleet, seen } = this.#entries;
    this.#acquiring.notify(keys);
    this.#marks.forget(keys);
    for (const key of keys) seen.forget(key);
    return !(await mapInChunks(keys, (key) => this.#lanes.run(key, () => fleet.invalidate(key)))).includes(false);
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
    await awaitEach(keys, (key) => this.#lanes.settled(key));
    const tokens = await this.#marks.acquireAll(terms);
    unwatch();
    return isOvertaken ? 'overtaken' : (tokens ?? 'unreachable');
  }
}

export async function addToFilter({ scope: { filter }, created = [] }: Invalidation): Promise<boolean> {
  return !filter || !(await mapInChunks(created, (name) => filter.add(name))).includes(false);
}
