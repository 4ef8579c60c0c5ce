import { unlessFound } from './migration.ts';
import { type OutboxObjects, TABLE_NAME } from './objects.ts';
import { block, literal } from './quote.ts';

/** The SQLSTATE of the notice that tells a committing client of one of its outbox rows. */
export const NOTICE_CODE = 'RW001';

/** While this setting is true, the rows that a transaction adds to the outbox tell its client nothing that is hidden from it. */
const VOUCHED = 'ringway.vouched';

/** How many keys and tags one transaction announces. Long ones count once for each `BYTES_PER_NAME`. */
const MOST_NAMES = 10_000;
const BYTES_PER_NAME = 200;

/** Whether `test` holds for the role that the client logged in as, or for the one that it has set. */
export function forClient(test: (role: string) => string): string {
  return `(${test('session_user')} OR ${test("nullif(current_setting('role'), 'none')")}) IS TRUE`;
}

function readsOutbox({ table }: OutboxObjects): string {
  return forClient((role) => `has_table_privilege(${role}, ${literal(table)}::regclass, 'SELECT')`);
}

/**
 * Runs an insert into the outbox, and wakes the relays. Keys show the columns that they are made of, so a client that
 * may not read the outbox is told them only if `isHarmless`. The function must declare `stored bigint`.
 */
export function vouching({ schema }: OutboxObjects, isHarmless: string, insert: string): string {
  return `PERFORM set_config('${VOUCHED}', (${isHarmless})::text, true);
  ${insert}
  GET DIAGNOSTICS stored = ROW_COUNT;
  PERFORM set_config('${VOUCHED}', '', true);
  IF stored > 0 THEN PERFORM ${schema}.wake_relays(); END IF;`;
}

/** Finds the trigger that announces rows. */
export function findAnnouncer({ name }: OutboxObjects): string {
  return `SELECT FROM pg_trigger JOIN pg_class ON pg_class.oid = tgrelid JOIN pg_namespace ON pg_namespace.oid = relnamespace
  WHERE (nspname, relname, tgname) = (${literal(name)}, '${TABLE_NAME}', 'announce')`;
}

/**
 * The trigger that sends a transaction's outbox rows to its client, for `watchPool`. It is deferred, so the notices
 * come with the reply to the commit, and none comes for what was rolled back. It keeps no state beyond the
 * transaction, so a pooler may hand the session on. A client in another encoding gets none, since a key that it
 * cannot represent would fail its commit. The row travels as the notice's column, which psql does not print.
 */
export function createAnnouncer(outbox: OutboxObjects): string {
  const { schema, table } = outbox;
  const body = `DECLARE
  spent bigint := coalesce(nullif(current_setting('ringway.announced', true), ''), '0');
  contents text;
BEGIN
  IF spent >= ${MOST_NAMES} OR pg_client_encoding() <> 'UTF8' THEN RETURN NULL; END IF;
  contents := json_build_object('namespace', NEW.namespace, 'keys', NEW.keys, 'tags', NEW.tags);
  spent := spent + greatest(NEW.key_count + NEW.tag_count, octet_length(contents) / ${BYTES_PER_NAME});
  IF set_config('ringway.announced', spent::text, true)::bigint <= ${MOST_NAMES} THEN
    RAISE INFO 'Cached keys and tags to invalidate: %', NEW.key_count + NEW.tag_count
      USING ERRCODE = '${NOTICE_CODE}', SCHEMA = TG_TABLE_SCHEMA, COLUMN = contents;
  END IF;
  RETURN NULL;
END`;
  return `CREATE OR REPLACE FUNCTION ${schema}.announce() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS ${block(body)};

${unlessFound(
  findAnnouncer(outbox),
  `CREATE CONSTRAINT TRIGGER announce AFTER INSERT ON ${table} DEFERRABLE INITIALLY DEFERRED FOR EACH ROW
    WHEN (current_setting('${VOUCHED}', true) = 'true' OR ${readsOutbox(outbox)}) EXECUTE FUNCTION ${schema}.announce();
  ALTER TABLE ${table} ENABLE ALWAYS TRIGGER announce;`,
)}`;
}
