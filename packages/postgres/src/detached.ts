import { AsyncResource } from 'node:async_hooks';

const origin = /* @__PURE__ */ new AsyncResource('RingwayOutbox');

/**
 * Runs `work` outside any `cache.transaction`. A connection's events run in the context of whoever opened it, and if
 * that caller's transaction is still open, the cache would hold everybody's invalidations back until it ends.
 */
export function detached<T>(work: () => T): T {
  return origin.runInAsyncScope(work);
}
