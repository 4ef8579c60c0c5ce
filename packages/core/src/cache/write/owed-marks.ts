import type { Fleet } from '../../fleet/fleet.ts';
import type { Node } from '../../node/node.ts';

/** How many marks are kept for keys that were written more than once. */
const MAX_MERGED_MARKS = 100_000;

/**
 * The marks to delete again once a key's deferred delete has been replayed. Until then another process can still
 * read the key's old value, and store what it makes from that under a new token:
 *
 *     writer: delete the row (deferred), delete the mark                        replay the row, delete the mark again
 *     reader:                                            make the page from the old row
 */
export class OwedMarks {
  readonly #fleet: Fleet;
  /** The keys of one write share its list. A key that is written again gets a set of its own. */
  readonly #byKey = new Map<string, readonly string[] | Set<string>>();
  #merged = 0;
  #addsUntilPruning = 0;

  constructor(fleet: Fleet) {
    this.#fleet = fleet;
  }

  /** Past the limit the marks are given up, which counts as a dropped invalidation on the key's node. */
  add(key: string, marks: readonly string[]): void {
    const debtor = this.#debtorOf(key);
    if (!debtor) return;
    if (--this.#addsUntilPruning < 0) this.#prune();
    const earlier = this.#byKey.get(key) ?? marks;
    if (earlier === marks) {
      this.#byKey.set(key, marks);
    } else if (this.#merged >= MAX_MERGED_MARKS) {
      debtor.deferred.giveUp();
    } else {
      const own = earlier instanceof Set ? earlier : new Set(earlier);
      if (own === earlier) this.#merged -= own.size;
      for (const mark of marks) own.add(mark);
      this.#merged += own.size;
      this.#byKey.set(key, own);
    }
  }

  /** A key stays listed, since each of its replicas replays it in its own time. */
  after(replayed: readonly string[]): string[] {
    const lists = new Set(replayed.map((key) => this.#byKey.get(key) ?? []));
    return [...new Set([...lists].flatMap((marks) => [...marks]))];
  }

  #prune(): void {
    for (const [key, marks] of this.#byKey) {
      if (this.#debtorOf(key)) continue;
      this.#byKey.delete(key);
      if (marks instanceof Set) this.#merged -= marks.size;
    }
    this.#addsUntilPruning = this.#byKey.size;
  }

  #debtorOf(key: string): Node | undefined {
    return this.#fleet.route.nodes.find((node) => node.isOwed(key));
  }
}
