import type { EventEmitter } from 'node:events';
import { detached, RingwayError } from '@ringway/contract';
import { aFunction, readOptions } from '@ringway/options';
import type { Pool } from 'pg';
import { aPool } from '../check-out.ts';
import type { Handle } from '../relay/delivery.ts';
import { aCache, Handles, handleList } from '../relay/handles.ts';
import { Reporter } from '../relay/reporter.ts';
import { OUTBOX_READERS, type OutboxOptions, objectsOf } from '../sql/objects.ts';
import { checkOutboxSoon } from './check-outbox.ts';
import { type Announcement, holdCommits } from './hold-commits.ts';
import { sendRows } from './send-rows.ts';

/** The options of `watchPool`. */
export interface WatchPoolOptions extends OutboxOptions {
  /** Handles for the namespaces that have a `/` in their own name. Any other is opened by its name. */
  readonly namespaces?: readonly Handle[] | undefined;
  /** Called when a commit's rows cannot be given to the cache. By default each kind of failure gets one process warning. */
  readonly onError?: ((error: RingwayError) => unknown) | undefined;
}

/** What `pg`'s types leave out. */
interface PoolInternals {
  readonly Client: { readonly prototype: object } | undefined;
  readonly _clients: readonly { readonly connection: EventEmitter }[];
}

/** Sends rows, as JSON, to one outbox's cache. It never rejects: the commit has happened. */
type Sender = (contents: readonly string[]) => Promise<void>;

const READERS = { ...OUTBOX_READERS, namespaces: handleList, onError: aFunction<(error: RingwayError) => unknown> };

/** On the pool, so that a module which is loaded again, as in development, finds the work of its earlier copy. */
const SENDERS = Symbol.for('ringway.senders');

/**
 * Makes each commit on a pool's connections, implicit or not, resolve only after the cache has been sent what it changed
 * in watched tables. It gives the same pool, for any ORM on `pg`. A relay must run too: it empties the outbox, and sends
 * what the cache did not confirm and what is beyond a transaction's first 10,000 keys and tags.
 *
 * @example
 * ```ts
 * import pg from 'pg';
 * import { watchPool } from 'ringway/postgres';
 *
 * const pool = watchPool(new pg.Pool(), cache);
 * await pool.query('UPDATE products SET price = 12 WHERE id = 7'); // No process reads the old price after this
 * ```
 */
export function watchPool<P extends Pool>(pool: P, cache: Handle, options?: WatchPoolOptions): P {
  const { outbox: name, namespaces = [], onError } = readOptions(READERS, options, 'watchPool');
  const outbox = objectsOf(name);
  const watched: Pool & { [SENDERS]?: Map<string, Sender> } = aPool(pool, "watchPool's first argument");
  const reporter = new Reporter(onError);
  const report = (thrown: unknown): void => reporter.report(thrown);
  const handles = new Handles(aCache(cache, "watchPool's second argument"), namespaces, {}, report);
  const senders = watched[SENDERS] ?? instrument(pool);
  Object.defineProperty(pool, SENDERS, { value: senders });
  if (!senders.has(outbox.name)) checkOutboxSoon(pool, outbox, report);
  senders.set(outbox.name, async (contents) => {
    try {
      const rows = contents.map((row) => JSON.parse(row));
      // Whoever opened the connection may be inside a `cache.transaction`, which would hold these rows back.
      await detached(() => sendRows(handles, rows));
    } catch (error) {
      report(error);
    }
  });
  return pool;
}

/** Holds the commits of every connection that the pool has or will have. Gives the senders to ask, by outbox. */
function instrument(pool: Pool): Map<string, Sender> {
  const { Client, _clients: open } = pool as unknown as PoolInternals;
  if (!Client || !('getStartupConf' in Client.prototype)) {
    throw new RingwayError('INVALID_OPTION', "watchPool needs a pool of pg's JavaScript client, and not of pg-native");
  }
  const senders = new Map<string, Sender>();
  async function send(rows: readonly Announcement[]): Promise<void> {
    const contentsOf = (name: string): string[] =>
      rows.flatMap(({ outbox, contents }) => (outbox === name ? contents : []));
    await Promise.all([...senders].map(([name, sender]) => sender(contentsOf(name))));
  }
  // A client that is still connecting is in the list, and gets its event later.
  const seen = new WeakSet<EventEmitter>();
  function watch({ connection }: { readonly connection: EventEmitter }): void {
    if (!seen.has(connection)) holdCommits(connection, send);
    seen.add(connection);
  }
  open.forEach(watch);
  pool.on('connect', watch);
  return senders;
}
