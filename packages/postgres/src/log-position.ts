import { setTimeout as sleep } from 'node:timers/promises';
import type { RingwayError } from '@ringway/contract';
import type { Pool } from 'pg';
import { checkOut } from './check-out.ts';
import { databaseError, isRefusal } from './database-error.ts';

export interface Position {
  readonly position: string;
  /** Whether the log is on disk that far. Standbys are sent no more than that. */
  readonly isFlushed: boolean;
}

/**
 * The end of all that the primary has logged. The position that it has written or flushed would miss a commit under
 * `synchronous_commit = off`, which is visible before then. On an empty page the position lies past the page's
 * header, of 40 bytes at the start of a segment and 24 elsewhere, where no standby gets until more is logged.
 */
const POSITION = `
  SELECT position::text, pg_current_wal_flush_lsn() >= position AS "isFlushed" FROM (
    SELECT lsn - CASE
      WHEN (lsn - '0/0') % pg_size_bytes(current_setting('wal_segment_size')) = 40 THEN 40
      WHEN (lsn - '0/0') % current_setting('wal_block_size')::integer = 24 THEN 24
      ELSE 0 END AS position
    FROM pg_current_wal_insert_lsn() AS lsn
  ) AS ends`;

/** Commits an empty message, which changes no table, unless another commit has flushed the log meanwhile. */
const FLUSH = `
  SELECT set_config('synchronous_commit', 'local', true), pg_logical_emit_message(true, 'ringway', '')
  WHERE pg_current_wal_flush_lsn() < ANY ($1::pg_lsn[])`;

/** Long enough for a busy primary to flush by itself, and for callers to share one commit. */
const FLUSH_DELAY_MS = 10;

interface Flush {
  readonly positions: Set<string>;
  readonly done: Promise<unknown>;
}

/** For each primary, the flush that has yet to start. One that has started may be too early for a new position. */
const planned = new WeakMap<Pool, Flush>();

/** Some hosted services refuse the functions that tell it. That is a result, since the primary can still be read. */
export async function positionOf(primary: Pool): Promise<Position | RingwayError> {
  try {
    return (await ask(primary, POSITION)) as Position;
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return databaseError('The primary does not tell the position of its log', error);
  }
}

/** Gets the log flushed as far as `position`. On a quiet primary, nothing else flushes an open transaction's records. */
export function flushSoon(primary: Pool, position: string): Promise<unknown> {
  const flush = planned.get(primary) ?? planFlush(primary);
  planned.set(primary, flush);
  flush.positions.add(position);
  return flush.done;
}

function planFlush(primary: Pool): Flush {
  const positions = new Set<string>();
  const done = sleep(FLUSH_DELAY_MS).then(() => {
    planned.delete(primary);
    return ask(primary, FLUSH, [[...positions]]).catch((error: unknown) => {
      throw databaseError('The primary did not flush its log for the replica', error);
    });
  });
  return { positions, done };
}

/** Gives the first row. Unlike `pool.query`, it keeps the connection if the statement is refused. */
async function ask(pool: Pool, text: string, values?: unknown[]): Promise<unknown> {
  const connection = await checkOut(pool, undefined);
  try {
    const { rows } = await connection.client.query(text, values);
    connection.release('reuse');
    return rows[0];
  } catch (error) {
    connection.release(isRefusal(error) ? 'reuse' : 'close');
    throw error;
  }
}
