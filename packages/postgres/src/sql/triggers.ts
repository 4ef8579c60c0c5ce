import { createHash } from 'node:crypto';
import { migration } from './migration.ts';
import { literal } from './quote.ts';
import { columnsOf, type Link, MERGING, triggerFunction, type Watch } from './trigger-function.ts';

/**
 * A statement fires only the statement triggers of the table that it names, so each partition needs its own, and one
 * with transition tables takes only one event. They leave two gaps in a partitioned table. Row triggers close those,
 * but write a row to the outbox for each change, so they fire only where they must:
 *
 * - A partition that is added later inherits only row triggers. `row` is off where there are statement triggers.
 * - A row that `MERGE` moves to another partition is in no transition table. `move` sees its delete and its insert,
 *   once `merge` has noted the statement.
 */
const TRIGGERS = `(VALUES
    ('insert', 'AFTER INSERT', 'REFERENCING NEW TABLE AS new_rows'),
    ('update', 'AFTER UPDATE', 'REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows'),
    ('delete', 'AFTER DELETE', 'REFERENCING OLD TABLE AS old_rows'),
    ('truncate', 'BEFORE TRUNCATE', ''),
    ('row', 'AFTER INSERT OR UPDATE OR DELETE', 'FOR EACH ROW'),
    ('move', 'AFTER INSERT OR DELETE', 'FOR EACH ROW WHEN (current_setting(''${MERGING}'', true) = ''on'')'),
    ('merge', 'BEFORE UPDATE', '')
  ) AS triggers (suffix, event, clauses)`;

const VARIABLES = '  wanted record;\n  unwanted record;';

/** Leaves a trigger alone that is already right, so that a process which starts takes no lock that stops writers. */
export function createTriggers(watch: Watch, replaces: boolean): string {
  const { outbox, table, keys, tags } = watch;
  const definition = triggerFunction(watch);
  // Named after what it does, so that replacing one watch can never change another.
  const name = `${outbox.schema}.watch_${digest(definition)}()`;
  const prefix = prefixOf(watch) + digest(JSON.stringify([keys, tags].map((some) => some.map(({ text }) => text))));
  // Triggers of an earlier release have no templates in their names. If they make the same keys, they only double the
  // work, which is not worth stopping the table's readers for.
  const earlierNames = [...keys.map(({ cast }) => `(false, ${cast})`), ...tags.map(({ cast }) => `(true, ${cast})`)];
  const isSuperseded = `tgname ~ '^${prefixOf(watch)}[a-z]+$'
    AND strpos(prosrc, ${literal(`(VALUES ${earlierNames.join(', ')}) AS made`)}) > 0`;
  return migration(
    `${refusals(watch)}

CREATE OR REPLACE FUNCTION ${name} ${definition};
REVOKE ALL ON FUNCTION ${name} FROM PUBLIC;
${replaces ? forEachTrigger(watch, `NOT starts_with(tgname, '${prefix}')`, DROP_TRIGGER) : ''}
FOR wanted IN
  ${treeOf(table)}
  SELECT relation, '${prefix}_' || suffix AS name, event, clauses,
    CASE WHEN suffix = 'row' AND relkind <> 'p' THEN 'D' ELSE 'A' END::"char" AS state,
    suffix IN ('row', 'move') AND depth > 0 AS is_inherited
  FROM tree JOIN pg_class ON oid = relation, ${TRIGGERS}
  WHERE relkind = 'p' OR relispartition AND suffix <> 'merge' OR suffix IN ('insert', 'update', 'delete', 'truncate')
  ORDER BY depth
LOOP
  CONTINUE WHEN EXISTS (
    SELECT FROM pg_trigger
    WHERE (tgrelid, tgname, tgenabled, tgfoid) = (wanted.relation, wanted.name, wanted.state, ${literal(name)}::regprocedure)
  );
  IF NOT wanted.is_inherited THEN
    EXECUTE format('CREATE OR REPLACE TRIGGER %I %s ON %s %s EXECUTE FUNCTION %s',
      wanted.name, wanted.event, wanted.relation, wanted.clauses, ${literal(name)});
  END IF;
  EXECUTE format('ALTER TABLE ONLY %s %s TRIGGER %I',
    wanted.relation, CASE wanted.state WHEN 'A' THEN 'ENABLE ALWAYS' ELSE 'DISABLE' END, wanted.name);
END LOOP;
${forEachTrigger(
  watch,
  isSuperseded,
  `BEGIN
    EXECUTE format('LOCK TABLE ONLY %s NOWAIT', unwanted.relation);
    ${DROP_TRIGGER}
  EXCEPTION WHEN lock_not_available THEN NULL;
  END;`,
)}${dropUnusedFunctions(watch)}`,
    VARIABLES,
  );
}

export function dropTriggers(link: Link): string {
  return migration(forEachTrigger(link, 'true', DROP_TRIGGER) + dropUnusedFunctions(link), VARIABLES);
}

/** It asks the catalog about the table, since a query would run its row security policies. */
function refusals(watch: Watch): string {
  const table = literal(watch.table);
  return `PERFORM FROM ${watch.outbox.table} LIMIT 0;
IF EXISTS (SELECT FROM pg_inherits WHERE inhrelid = ${table}::regclass) THEN
  RAISE EXCEPTION '% is part of another table, whose statements would pass its triggers by', ${table}
    USING HINT = 'Watch the parent table.', ERRCODE = 'wrong_object_type';
END IF;
FOR wanted IN
  SELECT name, attgenerated FROM unnest(ARRAY[${columnsOf(watch).map(literal).join(', ')}]::name[]) AS name
  LEFT JOIN pg_attribute ON attrelid = ${table}::regclass AND attname = name AND attnum > 0
LOOP
  IF wanted.attgenerated IS NULL THEN
    RAISE EXCEPTION 'column "%" does not exist in %', wanted.name, ${table} USING ERRCODE = 'undefined_column';
  ELSIF wanted.attgenerated = 'v' THEN
    RAISE EXCEPTION 'A trigger cannot read the virtual generated column "%" of %', wanted.name, ${table}
      USING HINT = 'Make the column STORED.', ERRCODE = 'feature_not_supported';
  END IF;
END LOOP;`;
}

const DROP_TRIGGER = `EXECUTE format('DROP TRIGGER IF EXISTS %I ON %s', unwanted.name, unwanted.relation);`;

/** Goes through the link's triggers that meet the condition, except those that a partition inherits. */
function forEachTrigger(link: Link, condition: string, statements: string): string {
  return `
FOR unwanted IN
  ${treeOf(link.table)}
  SELECT relation, tgname AS name FROM tree JOIN pg_trigger ON tgrelid = relation JOIN pg_proc ON pg_proc.oid = tgfoid
  WHERE starts_with(tgname, '${prefixOf(link)}') AND tgparentid = 0 AND ${condition}
  ORDER BY depth
LOOP
  ${statements}
END LOOP;
`;
}

function dropUnusedFunctions({ outbox }: Link): string {
  return `
FOR unwanted IN
  SELECT proname AS name FROM pg_proc
  WHERE pronamespace = to_regnamespace(${literal(outbox.schema)}) AND proname ~ '^watch_[0-9a-f]{16}$'
    AND pg_has_role(proowner, 'USAGE') AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgfoid = pg_proc.oid)
LOOP BEGIN
  EXECUTE format('DROP FUNCTION IF EXISTS %I.%I()', ${literal(outbox.name)}, unwanted.name);
EXCEPTION WHEN dependent_objects_still_exist THEN NULL;
END; END LOOP;`;
}

/** The table and its partitions, at any depth. */
function treeOf(table: string): string {
  return `WITH RECURSIVE tree (relation, depth) AS (
    SELECT ${literal(table)}::regclass, 0
    UNION SELECT inhrelid::regclass, depth + 1 FROM pg_inherits JOIN tree ON inhparent = relation
  )`;
}

/** How the names of all the link's triggers start. */
function prefixOf({ outbox, namespace }: Link): string {
  return `ringway_${digest(JSON.stringify([outbox.name, namespace]))}_`;
}

function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 16);
}
