import { setTimeout as sleep } from 'node:timers/promises';
import { type Duration, networkClock, RingwayError, timeLimit } from '@ringway/contract';
import { abortable } from '@ringway/core';
import { aFunction, CALL_READERS, finiteDuration, readOptions } from '@ringway/options';
import type { Pool, PoolClient } from 'pg';
import { aPool, type CheckedOut, checkOut } from './check-out.ts';
import { databaseError, isRefusal, sqlStateOf } from './database-error.ts';
import { flushSoon, type Position, positionOf } from './log-position.ts';

/** Where `fromReplica` reads, and how long it waits. */
export interface ReplicaOptions {
  /** Connections to the primary. */
  readonly primary: Pool;
  /** Connections to its streaming standbys. They need not all lead to the same one. */
  readonly replica: Pool;
  /** How long to wait for the replica to connect and catch up, before the primary is read. Default 1 s. */
  readonly maxWait?: Duration | undefined;
  /** Ends the wait, and the call rejects. It does not stop a read that has begun. */
  readonly signal?: AbortSignal | undefined;
  /** Called with the reason, each time that the primary is read in the replica's place. */
  readonly onFallback?: ((reason: RingwayError) => void) | undefined;
}

const READERS = {
  primary: aPool,
  replica: aPool,
  maxWait: finiteDuration,
  signal: CALL_READERS.signal,
  onFallback: aFunction<(reason: RingwayError) => void>,
};

const DEFAULT_MAX_WAIT_MS = 1000;
const LONGEST_PAUSE_MS = 25;

const PROGRESS = `
  SELECT CASE WHEN NOT pg_is_in_recovery() THEN 'no standby'
    WHEN pg_last_wal_replay_lsn() >= $1::pg_lsn THEN 'caught up' ELSE 'behind' END AS progress`;

/** A standby ends a query with these when it conflicts with recovery, or shuts down. */
const STANDBY_GAVE_UP = /^(40001|40P01|57P0.)$/;

/**
 * Runs `read` on a replica that has every commit from before this call, or else on the primary. Call it inside the
 * loader. `read` runs a second time, on the primary, if the replica fails under it.
 *
 * @example
 * ```ts
 * import pg from 'pg';
 * import { fromReplica } from 'ringway/postgres';
 *
 * const pools = { primary: new pg.Pool({ host: 'db' }), replica: new pg.Pool({ host: 'db-standby' }) };
 * const product = await cache.getOrLoad('product:7', () =>
 *   fromReplica(pools, async (client) => (await client.query('SELECT * FROM products WHERE id = 7')).rows[0]),
 * );
 * ```
 */
export async function fromReplica<T>(
  options: ReplicaOptions,
  read: (client: PoolClient) => T | PromiseLike<T>,
): Promise<T> {
  const { maxWait = DEFAULT_MAX_WAIT_MS, signal, onFallback, ...pools } = readOptions(READERS, options, 'fromReplica');
  const primary = aPool(pools.primary, 'primary');
  const replica = aPool(pools.replica, 'replica');
  aFunction(read, "fromReplica's second argument");
  signal?.throwIfAborted();

  const position = await abortable(positionOf(primary), signal);
  const standby =
    position instanceof RingwayError ? position : await caughtUp(primary, replica, position, maxWait, signal);
  if (standby instanceof RingwayError) {
    signal?.throwIfAborted();
    onFallback?.(standby);
  } else {
    try {
      return await readOn(standby, read);
    } catch (error) {
      if (!standby.lost && !STANDBY_GAVE_UP.test(sqlStateOf(error) ?? '')) throw error;
      onFallback?.(databaseError('The replica failed during the read', error));
    }
  }
  return readOn(await checkOut(primary, signal), read);
}

/** Asks the very connection that will be read, since the pool's next one may lead to another standby. */
async function caughtUp(
  primary: Pool,
  replica: Pool,
  { position, isFlushed }: Position,
  maxWaitMs: number,
  given: AbortSignal | undefined,
): Promise<CheckedOut | RingwayError> {
  const { signal, lift } = timeLimit(networkClock, maxWaitMs, given);
  let standby: CheckedOut | undefined;
  let isAsking = false;
  let flushFailure: RingwayError | undefined;
  try {
    standby = await checkOut(replica, signal);
    for (let pauseMs = 1; ; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
      isAsking = true;
      const { rows } = await abortable(standby.client.query<{ progress: string }>(PROGRESS, [position]), signal);
      isAsking = false;
      if (rows[0]?.progress === 'caught up') return standby;
      if (rows[0]?.progress === 'no standby') {
        standby.release('reuse');
        return new RingwayError('MISCONFIGURED', 'The replica is not a streaming standby, so its lag cannot be known');
      }
      if (flushFailure) throw flushFailure;
      if (pauseMs === 1 && !isFlushed)
        flushSoon(primary, position).catch((error: RingwayError) => (flushFailure = error));
      await sleep(pauseMs, undefined, { signal });
    }
  } catch (error) {
    standby?.release(isAsking && !isRefusal(error) ? 'close' : 'reuse');
    if (flushFailure) return flushFailure;
    if (signal.aborted) return new RingwayError('TIMEOUT', `The replica did not catch up within ${maxWaitMs} ms`);
    return databaseError('The replica failed', error);
  } finally {
    lift();
  }
}

/** A read that threw may have left a transaction open, whose old snapshot the next read would use. */
async function readOn<T>(connection: CheckedOut, read: (client: PoolClient) => T | PromiseLike<T>): Promise<T> {
  try {
    const result = await read(connection.client);
    connection.release('reuse');
    return result;
  } finally {
    connection.release('close');
  }
}
