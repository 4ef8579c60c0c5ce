/**
 * Decides which entry leaves a full cache.
 *
 * An entry is known by its slot: a small whole number, counted from 0 and reused once the entry is gone, so a
 * policy can keep its state in arrays. The cache makes room before it adds, so a policy never turns a key away.
 * A policy must not call back into its cache.
 */
export interface EvictionPolicy<K = unknown> {
  /** A new entry has taken `slot`. */
  add(slot: number, key: K): void;
  /** The entry was read or overwritten. */
  hit(slot: number): void;
  /** The entry was deleted or has expired. */
  remove(slot: number): void;
  /** Picks an entry, forgets it and gives its slot; no `remove` follows. Called only while there is an entry. */
  evict(): number;
}

/** Makes an empty policy: once for a new cache, and again on each `clear()`. */
export type PolicyFactory<K = unknown> = () => EvictionPolicy<K>;
