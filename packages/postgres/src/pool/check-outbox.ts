import { RingwayError } from '@ringway/contract';
import type { Pool } from 'pg';
import { findAnnouncer } from '../sql/announce.ts';
import { type OutboxObjects, TABLE_NAME } from '../sql/objects.ts';
import { literal } from '../sql/quote.ts';

/** Time for an application that installs at its start to do so. */
const DELAY_MS = 2000;

/**
 * No commit waits for rows that are not announced. This looks once, soon after the pool's first use, for an outbox that
 * was not installed again after an upgrade, and for row security that keeps keys from the pool's role.
 */
export function checkOutboxSoon(pool: Pool, outbox: OutboxObjects, report: (error: RingwayError) => void): void {
  const refuse = (message: string): void => report(new RingwayError('MISCONFIGURED', message));
  async function check(): Promise<void> {
    if (pool.ending) return;
    const { rows } = await pool.query(`SELECT NOT EXISTS (${findAnnouncer(outbox)}) AS old,
      quote_ident(session_user) AS role,
      NOT has_table_privilege(outbox.oid, 'SELECT') AND NOT has_table_privilege(session_user, outbox.oid, 'SELECT') AND EXISTS (
        SELECT FROM pg_trigger JOIN pg_proc ON pg_proc.oid = tgfoid JOIN pg_class ON pg_class.oid = tgrelid
        WHERE pronamespace = outbox.relnamespace AND relrowsecurity
      ) AS hidden
      FROM pg_class AS outbox JOIN pg_namespace ON pg_namespace.oid = relnamespace
      WHERE (nspname, relname) = (${literal(outbox.name)}, '${TABLE_NAME}')`);
    const { old, hidden, role } = rows[0] ?? {};
    if (old) {
      refuse(
        `The outbox ${outbox.schema} is too old for watchPool. Run installOutbox again, or the SQL of installOutboxSql`,
      );
    } else if (hidden) {
      refuse(
        `No commit waits for the keys of tables with row security. Run GRANT SELECT ON ${outbox.table} TO ${role}`,
      );
    }
  }
  // The application's own queries tell it if the database is out of reach.
  pool.once('acquire', () => setTimeout(() => check().catch(() => {}), DELAY_MS).unref());
}
