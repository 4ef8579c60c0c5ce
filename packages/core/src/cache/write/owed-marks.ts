import type { Fleet } from '../../fleet/fleet.ts';

/**
 * The marks to delete again once a key's deferred delete has been replayed. Until then another process can still
 * read the key's old value, and store what it makes from that under a new token:
 *
 *     writer: delete the row (deferred), delete the mark                        replay the row, delete the mark again
 *     reader:                                            make the page from the old row
 */
export class OwedMarks {
  readonly #fleet: Fleet;
  /** The keys of one write share its list. */
  readonly #byKey = new Map<string, readonly string[]>();
  #sizeWhenPruned = 0;

  constructor(fleet: Fleet) {
    this.#fleet = fleet;
  }

  add(keys: readonly string[], marks: readonly string[]): void {
    const isOwed = this.#owing();
    if (this.#byKey.size > 2 * this.#sizeWhenPruned) {
      for (const key of this.#byKey.keys()) if (!isOwed(key)) this.#byKey.delete(key);
      this.#sizeWhenPruned = this.#byKey.size;
    }
    for (const key of keys.filter(isOwed)) {
      const earlier = this.#byKey.get(key);
      this.#byKey.set(key, earlier ? [...new Set([...earlier, ...marks])] : marks);
    }
  }

  /** A key stays listed, since each of its replicas replays it in its own time. */
  after(replayed: readonly string[]): string[] {
    return [...new Set([...new Set(replayed.map((key) => this.#byKey.get(key)))].flatMap((marks) => marks ?? []))];
  }

  #owing(): (key: string) => boolean {
    const debtors = this.#fleet.route.nodes.filter((node) => node.stats().deferred > 0);
    return (key) => debtors.some((node) => node.isOwed(key));
  }
}
