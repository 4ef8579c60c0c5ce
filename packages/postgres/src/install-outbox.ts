import { flag, readOptions } from '@ringway/options';
import type { Queryable } from './queryable.ts';
import { createAnnouncer, vouching } from './sql/announce.ts';
import { ENQUEUER, enqueue } from './sql/enqueue.ts';
import { migration, unlessFound } from './sql/migration.ts';
import { OUTBOX_READERS, type OutboxOptions, objectsOf, TABLE_NAME } from './sql/objects.ts';
import { block, literal } from './sql/quote.ts';

/** The options of `installOutbox`. */
export interface InstallOptions extends OutboxOptions {
  /**
   * Whether a commit wakes the relays with `NOTIFY`. Without it they only poll, but commits do not queue for the lock
   * that `NOTIFY` takes, and transactions can be prepared. Default true.
   */
  readonly notify?: boolean | undefined;
}

const READERS = { ...OUTBOX_READERS, notify: flag };

/**
 * Creates an outbox: its schema, its table, and the SQL function `invalidate(keys, tags, namespace)`. It is safe to
 * call again, and from several processes at once.
 *
 * @example
 * ```ts
 * import pg from 'pg';
 * import { installOutbox } from 'ringway/postgres';
 *
 * await installOutbox(new pg.Pool());
 * ```
 */
export async function installOutbox(database: Queryable, options?: InstallOptions): Promise<void> {
  await database.query(installOutboxSql(options));
}

/** The statement that `installOutbox` runs, for a migration. */
export function installOutboxSql(options?: InstallOptions): string {
  const { outbox: name, notify = true } = readOptions(READERS, options, 'installOutbox');
  const outbox = objectsOf(name);
  const { schema, table } = outbox;
  const given = 'SELECT false, unnest(invalidate.keys) UNION ALL SELECT true, unnest(invalidate.tags)';
  const isClientsOwnCall = 'strpos(callers, chr(10)) = 0';
  const createTable = `CREATE TABLE ${table} (
    transaction_id xid8 NOT NULL DEFAULT pg_current_xact_id(),
    id bigint GENERATED ALWAYS AS IDENTITY,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    due_at timestamptz NOT NULL DEFAULT '-infinity',
    attempts integer NOT NULL DEFAULT 0,
    key_count integer GENERATED ALWAYS AS (cardinality(keys)) STORED,
    tag_count integer GENERATED ALWAYS AS (cardinality(tags)) STORED,
    namespace text NOT NULL,
    keys text[] NOT NULL,
    tags text[] NOT NULL,
    PRIMARY KEY (transaction_id, id)
  ) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);
  CREATE INDEX ON ${table} (due_at, id);`;
  return migration(`${unlessFound(`SELECT FROM pg_namespace WHERE nspname = ${literal(outbox.name)}`, `CREATE SCHEMA ${schema};`)}

${unlessFound(`SELECT FROM pg_tables WHERE schemaname = ${literal(outbox.name)} AND tablename = '${TABLE_NAME}'`, createTable)}

${createAnnouncer(outbox)}

CREATE OR REPLACE FUNCTION ${schema}.wake_relays() RETURNS void LANGUAGE plpgsql
AS ${block(`BEGIN ${notify ? `PERFORM pg_notify(${literal(outbox.name)}, '')` : 'NULL'}; END`)};

CREATE OR REPLACE FUNCTION ${schema}.invalidate(keys text[] DEFAULT '{}', tags text[] DEFAULT '{}', namespace text DEFAULT NULL)
RETURNS void ${ENQUEUER}
AS ${block(`DECLARE
  stored bigint;
  callers text;
BEGIN
  GET DIAGNOSTICS callers = PG_CONTEXT;
  ${vouching(outbox, isClientsOwnCall, `${enqueue(outbox, "coalesce(invalidate.namespace, '')", given)};`)}
END`)};`);
}
