import type { Watchers } from '../../work/watchers.ts';

/**
 * With no node to grant a lease, nothing tells a late caller whether a running load is still valid. So late
 * callers share the next load, and this keeps a key's loads in single file to spare the database.
 */
export class UnleasedTurns {
  readonly #watchers: Watchers;
  readonly #turns = new Map<string, Promise<void>>();

  constructor(watchers: Watchers) {
    this.#watchers = watchers;
  }

  /** The end of the key's running load, if there is one. */
  running(key: string): Promise<void> | undefined {
    return this.#turns.get(key);
  }

  /**
   * Starts one turn for the keys of a loader call, and gives the function that ends it. So does this process's
   * write of one of the `watched` keys: there is no point in waiting for a load that it has outdated.
   */
  begin(keys: readonly string[], watched: readonly string[]): () => void {
    let resolve = (): void => {};
    const over = new Promise<void>((settle) => {
      resolve = settle;
    });
    const end = (): void => {
      unwatch();
      for (const key of keys) if (this.#turns.get(key) === over) this.#turns.delete(key);
      resolve();
    };
    const unwatch = this.#watchers.watch(watched, end);
    for (const key of keys) this.#turns.set(key, over);
    return end;
  }
}
