import { forClient, vouching } from './announce.ts';
import { ENQUEUER, enqueue } from './enqueue.ts';
import type { OutboxObjects } from './objects.ts';
import { block, identifier, literal } from './quote.ts';
import type { Template } from './template.ts';

/** One table's link to one namespace. */
export interface Link {
  readonly outbox: OutboxObjects;
  /** Quoted, with its schema if one was given. */
  readonly table: string;
  /** Empty for the cache's root. */
  readonly namespace: string;
}

/** What a change of a row invalidates there. */
export interface Watch extends Link {
  readonly keys: readonly Template[];
  readonly tags: readonly Template[];
}

/** This setting is `on` once a transaction has updated a partitioned table by what may be a `MERGE`. */
export const MERGING = 'ringway.merging';

/** A trigger is not told of a `MERGE`. One is ruled out only if the client's own text, unnested, is what runs. */
const NOTE_MERGE = `GET DIAGNOSTICS callers = PG_CONTEXT;
    IF strpos(callers, chr(10)) > 0 OR coalesce(current_query() ~* 'merge|execute', true) THEN
      PERFORM set_config('${MERGING}', 'on', true);
    END IF;`;

/** A key must not depend on the settings of the session that writes. Row security must not hide a truncated row. */
const FIXED_SETTINGS = `SET TimeZone = 'UTC' SET DateStyle = 'ISO' SET IntervalStyle = 'postgres'
SET bytea_output = 'hex' SET extra_float_digits = 1 SET row_security = off`;

export function columnsOf({ keys, tags }: Watch): string[] {
  return [...new Set([...keys, ...tags].flatMap((template) => template.columns))];
}

/**
 * Gives `(is_tag, name)` for each template, in both spellings, since an application may build its key from either.
 * Arrays are faster than `VALUES`, whose expressions are compiled again for each row.
 */
function selectNames({ keys, tags }: Watch): string {
  const spellings = (some: readonly Template[]): string[] =>
    some.flatMap(({ cast, received }) => [cast, `nullif(${received}, ${cast})`]);
  const areTags = [...spellings(keys).map(() => false), ...spellings(tags).map(() => true)];
  return `SELECT unnest(ARRAY[${areTags.join(', ')}]), unnest(ARRAY[${spellings([...keys, ...tags]).join(', ')}])`;
}

/** The definition of the function that all of a watch's triggers call. */
export function triggerFunction(watch: Watch): string {
  const columns = columnsOf(watch);
  const select = (prefix: string): string => `SELECT ${columns.map((name) => prefix + identifier(name)).join(', ')}`;
  const enqueueRows = (...queries: string[]): string => {
    const source = `${selectNames(watch)} FROM (${queries.join(' UNION ALL ')}) AS changed`;
    return enqueue(watch.outbox, literal(watch.namespace), source);
  };
  const [oldRows, newRows] = [`${select('')} FROM old_rows`, `${select('')} FROM new_rows`];
  // No user's text holds a NUL, so it can mark the place of the table, which is known only when the trigger fires.
  // A partition with a trigger of its own reads its own rows.
  const truncated = enqueueRows(`${select('')} FROM \0
      WHERE tableoid <> ALL (ARRAY(SELECT tgrelid FROM pg_trigger WHERE tgname = $1 AND tgrelid <> $2))`);
  const truncate = `IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
      RAISE EXCEPTION 'TRUNCATE would remove rows of % that this transaction cannot see, and leave them cached', TG_TABLE_NAME
        USING HINT = 'Use DELETE, or the isolation level READ COMMITTED.', ERRCODE = 'feature_not_supported';
    ELSIF row_security_active(TG_RELID) THEN
      RAISE EXCEPTION 'TRUNCATE would remove rows of % that row security hides from %, and leave them cached', TG_TABLE_NAME, current_user
        USING HINT = 'Use DELETE, or give that role BYPASSRLS.', ERRCODE = 'feature_not_supported';
    END IF;
    EXECUTE ${truncated.split('\0').map(literal).join(' || TG_RELID::regclass::text || ')} USING TG_NAME, TG_RELID`;
  const mayRead = (role: string): string =>
    columns
      .map(
        (name) =>
          `has_column_privilege(${role}, coalesce(pg_partition_root(TG_RELID), TG_RELID), ${literal(name)}, 'SELECT')`,
      )
      .join(' AND ') || 'true';
  // A cascade, a truncate or another role's function changes rows that row security hides from the client.
  const isHarmless = `${forClient(mayRead)}
    AND NOT EXISTS (SELECT FROM pg_class WHERE oid IN (TG_RELID, pg_partition_root(TG_RELID)) AND relrowsecurity)`;
  const insert = `IF TG_LEVEL = 'ROW' THEN
    ${enqueueRows(select('OLD.'), select('NEW.'))};
  ELSIF TG_OP = 'UPDATE' THEN
    ${enqueueRows(oldRows, newRows)};
  ELSIF TG_OP = 'INSERT' THEN
    ${enqueueRows(newRows)};
  ELSIF TG_OP = 'DELETE' THEN
    ${enqueueRows(oldRows)};
  ELSE
    ${columns.length > 0 ? truncate : enqueueRows('SELECT')};
  END IF;`;
  return `RETURNS trigger ${ENQUEUER}\n${FIXED_SETTINGS}\nAS ${block(`#variable_conflict use_column
DECLARE
  stored bigint;
  callers text;
BEGIN
  IF TG_WHEN = 'BEFORE' AND TG_OP = 'UPDATE' THEN
    ${NOTE_MERGE}
    RETURN NULL;
  END IF;
  ${vouching(watch.outbox, isHarmless, insert)}
  RETURN NULL;
END`)}`;
}
