type Watcher = () => void;

/** Tells work in progress that this process has written a key that it depends on. A write visits only its own keys. */
export class Watchers {
  readonly #byKey = new Map<string, Set<Watcher>>();

  /** Calls `watcher` on each write of one of the stored keys, until the function that it gives is called. */
  watch(keys: readonly string[], watcher: Watcher): () => void {
    for (const key of keys) this.#byKey.set(key, (this.#byKey.get(key) ?? new Set()).add(watcher));
    return () => {
      for (const key of keys) {
        const watchers = this.#byKey.get(key);
        if (watchers?.delete(watcher) && watchers.size === 0) this.#byKey.delete(key);
      }
    };
  }

  notify(keys: readonly string[]): void {
    if (this.#byKey.size === 0) return;
    for (const key of keys) for (const watcher of this.#byKey.get(key) ?? []) watcher();
  }
}
