-- What 0.2.0 runs at each start, for installOutbox(db) and then
-- watchTable(db, 'products', { keys: 'product:{id}', tags: 'brand:{brand_id}' }). Never edit it.
DO $sql1$
BEGIN
PERFORM pg_advisory_xact_lock(32204070248210809);

IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'ringway') THEN
  CREATE SCHEMA "ringway";
END IF;

IF NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'ringway' AND tablename = 'invalidations') THEN
  CREATE TABLE "ringway".invalidations (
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
  CREATE INDEX ON "ringway".invalidations (due_at, id);
END IF;

CREATE OR REPLACE FUNCTION "ringway".wake_relays() RETURNS void LANGUAGE plpgsql
AS $sql$
BEGIN PERFORM pg_notify('ringway', ''); END
$sql$;

CREATE OR REPLACE FUNCTION "ringway".invalidate(keys text[] DEFAULT '{}', tags text[] DEFAULT '{}', namespace text DEFAULT NULL)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET jit = off SET enable_hashagg = off
AS $sql$
BEGIN
  INSERT INTO "ringway".invalidations (namespace, keys, tags)
    SELECT coalesce(invalidate.namespace, ''),
      coalesce(array_agg(name) FILTER (WHERE NOT is_tag), '{}'), coalesce(array_agg(name) FILTER (WHERE is_tag), '{}')
    FROM (
      SELECT is_tag, name, (row_number() OVER (ORDER BY is_tag) - 1) / 1000 AS part
      FROM (
        SELECT DISTINCT is_tag, name COLLATE "C" FROM (SELECT false, unnest(invalidate.keys) UNION ALL SELECT true, unnest(invalidate.tags)) AS given (is_tag, name)
        WHERE length(name) BETWEEN 1 AND 8192
      ) AS names
    ) AS parts GROUP BY part ORDER BY part;
  IF FOUND THEN PERFORM "ringway".wake_relays(); END IF;
END
$sql$;
END
$sql1$;
DO $sql1$
DECLARE
  wanted record;
  unused regprocedure;
BEGIN
PERFORM pg_advisory_xact_lock(32204070248210809);

PERFORM FROM "ringway".invalidations LIMIT 0;
EXECUTE 'SELECT "id", "brand_id" FROM "products" LIMIT 0';
IF EXISTS (SELECT FROM pg_inherits WHERE inhrelid = '"products"'::regclass) THEN
  RAISE EXCEPTION '% is part of another table, whose statements would pass its triggers by', '"products"'
    USING HINT = 'Watch the parent table.', ERRCODE = 'wrong_object_type';
END IF;
IF EXISTS (
  SELECT FROM pg_attribute
  WHERE attrelid = '"products"'::regclass AND attgenerated = 'v' AND attname = ANY (ARRAY['id', 'brand_id']::name[])
) THEN
  RAISE EXCEPTION 'A trigger cannot read a virtual generated column of %', '"products"'
    USING HINT = 'Make the column STORED.', ERRCODE = 'feature_not_supported';
END IF;

CREATE OR REPLACE FUNCTION "ringway".watch_c4b4a36349a00277() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET jit = off SET enable_hashagg = off
SET TimeZone = 'UTC' SET DateStyle = 'ISO' SET IntervalStyle = 'postgres'
SET bytea_output = 'hex' SET extra_float_digits = 1 SET row_security = off
AS $sql$
#variable_conflict use_column
DECLARE
  stored bigint;
BEGIN
  IF TG_OP = 'UPDATE' THEN
    INSERT INTO "ringway".invalidations (namespace, keys, tags)
    SELECT '',
      coalesce(array_agg(name) FILTER (WHERE NOT is_tag), '{}'), coalesce(array_agg(name) FILTER (WHERE is_tag), '{}')
    FROM (
      SELECT is_tag, name, (row_number() OVER (ORDER BY is_tag) - 1) / 1000 AS part
      FROM (
        SELECT DISTINCT is_tag, name COLLATE "C" FROM (SELECT made.* FROM (SELECT "id", "brand_id" FROM old_rows UNION ALL SELECT "id", "brand_id" FROM new_rows) AS changed, LATERAL (VALUES (false, 'product:' || changed."id"::text COLLATE "C"), (true, 'brand:' || changed."brand_id"::text COLLATE "C")) AS made) AS given (is_tag, name)
        WHERE length(name) BETWEEN 1 AND 8192
      ) AS names
    ) AS parts GROUP BY part ORDER BY part;
  ELSIF TG_OP = 'INSERT' THEN
    INSERT INTO "ringway".invalidations (namespace, keys, tags)
    SELECT '',
      coalesce(array_agg(name) FILTER (WHERE NOT is_tag), '{}'), coalesce(array_agg(name) FILTER (WHERE is_tag), '{}')
    FROM (
      SELECT is_tag, name, (row_number() OVER (ORDER BY is_tag) - 1) / 1000 AS part
      FROM (
        SELECT DISTINCT is_tag, name COLLATE "C" FROM (SELECT made.* FROM (SELECT "id", "brand_id" FROM new_rows) AS changed, LATERAL (VALUES (false, 'product:' || changed."id"::text COLLATE "C"), (true, 'brand:' || changed."brand_id"::text COLLATE "C")) AS made) AS given (is_tag, name)
        WHERE length(name) BETWEEN 1 AND 8192
      ) AS names
    ) AS parts GROUP BY part ORDER BY part;
  ELSIF TG_OP = 'DELETE' THEN
    INSERT INTO "ringway".invalidations (namespace, keys, tags)
    SELECT '',
      coalesce(array_agg(name) FILTER (WHERE NOT is_tag), '{}'), coalesce(array_agg(name) FILTER (WHERE is_tag), '{}')
    FROM (
      SELECT is_tag, name, (row_number() OVER (ORDER BY is_tag) - 1) / 1000 AS part
      FROM (
        SELECT DISTINCT is_tag, name COLLATE "C" FROM (SELECT made.* FROM (SELECT "id", "brand_id" FROM old_rows) AS changed, LATERAL (VALUES (false, 'product:' || changed."id"::text COLLATE "C"), (true, 'brand:' || changed."brand_id"::text COLLATE "C")) AS made) AS given (is_tag, name)
        WHERE length(name) BETWEEN 1 AND 8192
      ) AS names
    ) AS parts GROUP BY part ORDER BY part;
  ELSIF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
    RAISE EXCEPTION 'TRUNCATE would remove rows of % that this transaction cannot see, and leave them cached', TG_TABLE_NAME
      USING HINT = 'Use DELETE, or the isolation level READ COMMITTED.', ERRCODE = 'feature_not_supported';
  ELSE
    EXECUTE 'INSERT INTO "ringway".invalidations (namespace, keys, tags)
    SELECT '''',
      coalesce(array_agg(name) FILTER (WHERE NOT is_tag), ''{}''), coalesce(array_agg(name) FILTER (WHERE is_tag), ''{}'')
    FROM (
      SELECT is_tag, name, (row_number() OVER (ORDER BY is_tag) - 1) / 1000 AS part
      FROM (
        SELECT DISTINCT is_tag, name COLLATE "C" FROM (SELECT made.* FROM (SELECT "id", "brand_id" FROM ONLY ' || TG_RELID::regclass::text || ') AS changed, LATERAL (VALUES (false, ''product:'' || changed."id"::text COLLATE "C"), (true, ''brand:'' || changed."brand_id"::text COLLATE "C")) AS made) AS given (is_tag, name)
        WHERE length(name) BETWEEN 1 AND 8192
      ) AS names
    ) AS parts GROUP BY part ORDER BY part';
  END IF;
  GET DIAGNOSTICS stored = ROW_COUNT;
  IF stored > 0 THEN PERFORM "ringway".wake_relays(); END IF;
  RETURN NULL;
END
$sql$;
REVOKE ALL ON FUNCTION "ringway".watch_c4b4a36349a00277() FROM PUBLIC;

FOR wanted IN
  WITH RECURSIVE tree (relation) AS (
    SELECT '"products"'::regclass UNION SELECT inhrelid::regclass FROM pg_inherits JOIN tree ON inhparent = relation
  )
  SELECT relation, 'ringway_4eea3c3fa886c17a_' || suffix AS name, event, transition
  FROM tree, (VALUES
    ('insert', 'AFTER INSERT', 'REFERENCING NEW TABLE AS new_rows'),
    ('update', 'AFTER UPDATE', 'REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows'),
    ('delete', 'AFTER DELETE', 'REFERENCING OLD TABLE AS old_rows'),
    ('truncate', 'BEFORE TRUNCATE', '')
  ) AS events (suffix, event, transition)
LOOP
  CONTINUE WHEN EXISTS (
    SELECT FROM pg_trigger
    WHERE tgrelid = wanted.relation AND tgname = wanted.name AND tgenabled = 'A' AND tgfoid = '"ringway".watch_c4b4a36349a00277()'::regprocedure
  );
  EXECUTE format('CREATE OR REPLACE TRIGGER %I %s ON %s %s FOR EACH STATEMENT EXECUTE FUNCTION %s',
    wanted.name, wanted.event, wanted.relation, wanted.transition, '"ringway".watch_c4b4a36349a00277()');
  EXECUTE format('ALTER TABLE ONLY %s ENABLE ALWAYS TRIGGER %I', wanted.relation, wanted.name);
END LOOP;

FOR unused IN
  SELECT oid FROM pg_proc
  WHERE pronamespace = to_regnamespace('"ringway"') AND proname ~ '^watch_[0-9a-f]{16}$'
    AND pg_has_role(proowner, 'USAGE') AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgfoid = pg_proc.oid)
LOOP
  EXECUTE format('DROP FUNCTION %s', unused);
END LOOP;
END
$sql1$;
