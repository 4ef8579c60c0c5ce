import { RingwayError } from '@ringway/contract';
import type { Pool } from 'pg';
import { findAnnouncer } from '../sql/announce.ts';
import type { OutboxObjects } from '../sql/objects.ts';
import { literal } from '../sql/quote.ts';

/** Time for an application that installs at its start to do so. */
const DELAY_MS = 2000;

/**
 * An outbox that was not installed again after an upgrade announces nothing, and no commit would wait. This looks for
 * that once, soon after the pool's first use, unless `isHeard` says that an announcement has come.
 */
export function checkOutboxSoon(
  pool: Pool,
  outbox: OutboxObjects,
  isHeard: () => boolean,
  report: (error: RingwayError) => void,
): void {
  async function check(): Promise<void> {
    if (isHeard() || pool.ending) return;
    const { rowCount } = await pool.query(
      `SELECT FROM pg_namespace WHERE nspname = ${literal(outbox.name)} AND NOT EXISTS (${findAnnouncer(outbox)})`,
    );
    if (rowCount === 0) return;
    const remedy = 'Run installOutbox again, or the SQL of installOutboxSql';
    report(new RingwayError('MISCONFIGURED', `The outbox ${outbox.schema} is too old for watchPool. ${remedy}`));
  }
  // The application's own queries tell it if the database is out of reach.
  pool.once('acquire', () => setTimeout(() => check().catch(() => {}), DELAY_MS).unref());
}
