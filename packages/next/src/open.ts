import { AsyncLocalStorage } from 'node:async_hooks';
import { type Clock, type Duration, kindOf, RingwayError, systemClock } from '@ringway/contract';
import type { Cache } from '@ringway/core';
import { checked, positiveDuration, readOptions } from '@ringway/options';
import { createCache } from '@ringway/wiring';
import { isServing } from './build.ts';
import { Entries, type Settings } from './entries.ts';
import { ProcessNotes } from './process-notes.ts';

/** Opens the cache. It is called for the first request, and never by `next build` or `next dev`. */
export type OpenCache = () => Pick<Cache, 'namespace'> | PromiseLike<Pick<Cache, 'namespace'>>;

/** The options of both handlers. */
export interface HandlerOptions {
  /** The namespace for all that the handler stores. Default `'next'`. */
  readonly namespace?: string | undefined;
  /** The longest that an entry is kept, so that those of old builds leave the fleet. Default 7 days. */
  readonly maxTtl?: Duration | undefined;
}

/** A handler's way to its entries. */
export interface Access<V> extends Settings {
  use<R>(work: (entries: Entries<V>) => Promise<R>): Promise<R>;
}

const READERS = {
  namespace: checked<string>('a name', (name) => typeof name === 'string' && name !== ''),
  maxTtl: positiveDuration,
};
const WEEK_MS = 7 * 86_400_000;

/** Next.js's own clock, by which it says when a cached function began. */
const clock: Clock = { ...systemClock, now: () => performance.timeOrigin + performance.now() };
const notes = new ProcessNotes(clock);
const unopened: (() => Promise<unknown>)[] = [];

/** Next.js sends a route's response before its revalidations end, so they must not wait for a cache to open. */
export function openAll(): void {
  // A failure is reported by the first call that needs the cache.
  for (const open of unopened.splice(0)) open().catch(() => {});
}

export function openAccess<V>(owner: string, open: OpenCache, options: HandlerOptions | undefined): Access<V> {
  if (typeof open !== 'function') {
    const remedy = `${owner}(() => createCache(url)), so that the build opens no cache`;
    throw new RingwayError('INVALID_OPTION', `Write ${remedy}; got ${kindOf(open)}`);
  }
  const { namespace = 'next', maxTtl = WEEK_MS } = readOptions(READERS, options, owner);
  const settings = { namespace, maxTtlMs: maxTtl, clock, notes };
  // Next.js aborts a prerender in whose async context anything reads the date or draws a random number.
  const outsideRender = AsyncLocalStorage.snapshot();
  let opened: Promise<Entries<V>> | undefined;
  const openEntries = async (): Promise<Entries<V>> =>
    new Entries(await (isServing() ? open() : createCache('memory://')), settings);
  const use: Access<V>['use'] = (work) =>
    outsideRender(() => {
      opened ??= openEntries().catch((error: unknown) => {
        opened = undefined;
        throw error;
      });
      return opened.then(work);
    });
  unopened.push(() => use(async () => {}));
  return { ...settings, use };
}
