import { type Duration, detached, networkClock, RingwayError } from '@ringway/contract';
import { ANY_FILTER, aFunction, finiteDuration, flag, readOptions } from '@ringway/options';
import type { Pool } from 'pg';
import { type Backlog, readBacklog } from '../backlog.ts';
import { aPool } from '../check-out.ts';
import { OUTBOX_READERS, type OutboxOptions, objectsOf } from '../sql/objects.ts';
import type { Handle } from './delivery.ts';
import { aCache, Handles, handleList } from './handles.ts';
import { Pump, type RelayCounts } from './pump.ts';
import { isRingwayError, Reporter } from './reporter.ts';
import { Session } from './session.ts';
import { TableOutbox } from './table-outbox.ts';
import { watchUnserved } from './unserved.ts';

/** The options of `startRelay`. */
export interface RelayOptions extends OutboxOptions {
  /** The handles of the namespaces that rows may name. Rows of any other are kept for another relay, and reported. */
  readonly namespaces?: readonly Handle[] | undefined;
  /**
   * Opens any other namespace by its name, split at each `/`. Each is taken to have a filter, which costs up to one
   * more read for each key. Default false.
   */
  readonly openByName?: boolean | undefined;
  /** How often to look for rows when no notification comes. Default 1 s. */
  readonly pollInterval?: Duration | undefined;
  /** How long other relays leave a batch to this one, and so how long it waits if this one dies. Default 5 s. */
  readonly claimFor?: Duration | undefined;
  /** How long a connection to the database, or a statement, may take. Default 10 s. */
  readonly timeout?: Duration | undefined;
  /** Called with each failure that the relay works around. By default each kind gets one process warning. */
  readonly onError?: ((error: RingwayError) => unknown) | undefined;
}

/** A relay's counts and its state. */
export interface RelayStats extends RelayCounts {
  /** Whether it has a connection to the database. */
  readonly connected: boolean;
  /** The failures that it has reported. */
  readonly errors: number;
}

/** A running relay. It keeps the process alive, and holds one of the pool's connections, until it stops. */
export interface Relay extends AsyncDisposable {
  /** Asks the database what waits in the outbox, for any relay, and how old the oldest row is. */
  backlog(): Promise<Backlog>;
  /** What this relay has done. No I/O. */
  stats(): RelayStats;
  /** Finishes the batches that it has begun, and closes its connection. Closing its cache or ending its pool stops it too. */
  stop(): Promise<void>;
}

const MAX_TIMEOUT_MS = 2 ** 31 - 1;

const LIFE_CHECK_MS = 250;

/** How many of each pool's connections are held by relays. */
const held = new WeakMap<Pool, number>();

const READERS = {
  ...OUTBOX_READERS,
  namespaces: handleList,
  openByName: flag,
  pollInterval: finiteDuration,
  claimFor: finiteDuration,
  timeout: (value: unknown, name: string): number => Math.min(Math.ceil(finiteDuration(value, name)), MAX_TIMEOUT_MS),
  onError: aFunction<(error: RingwayError) => unknown>,
};

/**
 * Invalidates what the outbox holds, and removes each row once the cache has confirmed it. Any number of processes
 * may run one. It rejects if the database cannot be reached or has no outbox; once started, it outlasts both.
 *
 * @example
 * ```ts
 * import pg from 'pg';
 * import { startRelay } from 'ringway/postgres';
 *
 * const products = cache.namespace<Product>('products');
 * const relay = await startRelay(cache, new pg.Pool(), { namespaces: [products] });
 * await relay.stop();
 * ```
 */
export async function startRelay(cache: Handle, pool: Pool, options?: RelayOptions): Promise<Relay> {
  const settings = readOptions(READERS, options, 'startRelay');
  const { namespaces = [], openByName = false, pollInterval = 1000, claimFor = 5000, timeout = 10_000 } = settings;
  const { name, table } = objectsOf(settings.outbox);
  const reporter = new Reporter(settings.onError);
  const report = (thrown: unknown): void => {
    const isClosed = isRingwayError(thrown) && thrown.code === 'CLOSED';
    if (!(isClosed && stopping)) reporter.report(thrown);
    // With a closed cache, it would only keep rows from the relays that can send them.
    if (isClosed) void stop();
  };
  const handles = new Handles(
    aCache(cache, "startRelay's first argument"),
    namespaces,
    openByName ? ANY_FILTER : undefined,
    report,
  );
  let isStarted = false;
  // A connection's events run in the context of whoever opened it. If that caller's `cache.transaction` is still open,
  // the cache would hold everybody's invalidations back until it ends.
  const wake = (): void => detached(() => pump.wake());
  const session = new Session(aPool(pool, "startRelay's second argument"), {
    channel: name,
    timeoutMs: timeout,
    onWake: () => isStarted && wake(),
    onLost: report,
  });
  const outbox = new TableOutbox(session, { table, namespaces: handles.names, claimForMs: claimFor });
  const pump = new Pump(outbox, handles, { clock: networkClock, pollIntervalMs: pollInterval, onError: report });

  const relays = (held.get(pool) ?? 0) + 1;
  if (relays >= pool.options?.max) {
    const message = `A relay holds a connection, and would leave this pool none for queries. Give the pool a max of ${relays + 1} or more`;
    throw new RingwayError('INVALID_OPTION', message);
  }
  held.set(pool, relays);
  const close = async (): Promise<void> => {
    await session.close();
    held.set(pool, (held.get(pool) as number) - 1);
  };
  await outbox.check().catch(async (error: unknown) => {
    await close();
    throw error;
  });
  isStarted = true;
  wake();
  const stopWatching = openByName ? undefined : watchUnserved(outbox, claimFor, report);
  // Neither tells when it closes, and `pool.end()` waits for the relay's connection. An empty read does no I/O.
  const lifeCheck = setInterval(() => (pool.ending ? stop() : cache.getMany?.([]).catch(report)), LIFE_CHECK_MS);

  let stopping: Promise<void> | undefined;
  function stop(): Promise<void> {
    clearInterval(lifeCheck);
    stopWatching?.();
    stopping ??= pump.stop().then(close);
    return stopping;
  }
  return {
    backlog: () => readBacklog(session, { outbox: name }),
    stats: () => ({ ...pump.counts, connected: session.connected, errors: reporter.errors }),
    stop,
    [Symbol.asyncDispose]: stop,
  };
}
