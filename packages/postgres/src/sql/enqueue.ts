import { MAX_KEY_LENGTH } from '@ringway/options';
import type { OutboxObjects } from './objects.ts';

/** How many keys and tags share one row of the outbox. */
const NAMES_PER_ROW = 1000;

/**
 * The settings of a function that enqueues. It runs as its owner, so writers need no grant. Its plan is made for the
 * first statement's size and kept, so it must be one that suits any size.
 */
export const ENQUEUER = `LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET jit = off SET enable_hashagg = off`;

/**
 * The statement that stores what `source` gives as `(is_tag, name)`: without repeats, and the keys first. The cache
 * refuses a name that is empty or too long, so such a name has nothing to invalidate.
 */
export function enqueue({ table }: OutboxObjects, namespace: string, source: string): string {
  return `INSERT INTO ${table} (namespace, keys, tags)
    SELECT ${namespace},
      coalesce(array_agg(name) FILTER (WHERE NOT is_tag), '{}'), coalesce(array_agg(name) FILTER (WHERE is_tag), '{}')
    FROM (
      SELECT is_tag, name, (row_number() OVER (ORDER BY is_tag) - 1) / ${NAMES_PER_ROW} AS part
      FROM (
        SELECT DISTINCT is_tag, name COLLATE "C" FROM (${source}) AS given (is_tag, name)
        WHERE length(name) BETWEEN 1 AND ${MAX_KEY_LENGTH}
      ) AS names
    ) AS parts GROUP BY part ORDER BY part`;
}
