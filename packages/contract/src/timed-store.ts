import type { Store } from './store.ts';

/**
 * The store of a server that can turn a write down for coming late. Such a write needs no version to keep it from
 * landing after a later delete, so it takes one round trip.
 */
export interface TimedStore extends Store {
  /** Whether it knows the server's clock well enough for `putInTime`. */
  keepsTime(): boolean;
  /** A `put` whose only condition is a deadline on the server. It gives false if it missed that. */
  putInTime(key: string, bytes: Buffer, ttlMs: number): Promise<boolean>;
  /** Resolves once the `putInTime` that was sent with this buffer can no longer take effect. */
  outlastPut(bytes: Buffer): Promise<void>;
}

export function isTimed(store: Store): store is TimedStore {
  return 'putInTime' in store;
}
