import { RingwayError } from '@ringway/contract';
import { checked, flag, type Read, readOptions } from '@ringway/options';
import type { Queryable } from './queryable.ts';
import { OUTBOX_READERS, type OutboxOptions, objectsOf } from './sql/objects.ts';
import { identifier, isStorable, sqlName } from './sql/quote.ts';
import { templates } from './sql/template.ts';
import type { Link } from './sql/trigger-function.ts';
import { createTriggers, dropTriggers } from './sql/triggers.ts';

/** Says which of a table's watches are meant: those of one outbox and namespace. */
export interface UnwatchOptions extends OutboxOptions {
  /** The table's schema. By default the table is found on the `search_path`. */
  readonly schema?: string | undefined;
  /** The namespace of the keys, as its handle's `name` gives it: `'shop/products'`. Default the cache's root. */
  readonly namespace?: string | undefined;
}

/** What a change of a row invalidates. `{column}` stands for the column as text, in the old row and in the new. */
export interface WatchOptions extends UnwatchOptions {
  /** Keys, such as `'product:{id}'`. One that names a NULL column is left out. */
  readonly keys?: string | readonly string[] | undefined;
  /** Tags, such as `'brand:{brand_id}'`. One that names a NULL column is left out. */
  readonly tags?: string | readonly string[] | undefined;
  /** Removes the table's other watches of this outbox and namespace. By default they stay. */
  readonly replace?: boolean | undefined;
}

const UNWATCH_READERS = {
  ...OUTBOX_READERS,
  schema: sqlName,
  namespace: checked<string>("a namespace's name, such as 'products' or 'shop/products'", isStorable),
};
const WATCH_READERS = { ...UNWATCH_READERS, keys: templates, tags: templates, replace: flag };

/**
 * Makes every insert, update, delete and truncate of a table write its keys and tags to the outbox, in the writer's
 * own transaction. A call with other keys or tags adds to this one.
 *
 * @example
 * ```ts
 * import pg from 'pg';
 * import { watchTable } from 'ringway/postgres';
 *
 * await watchTable(new pg.Pool(), 'products', { keys: ['product:{id}'], tags: ['brand:{brand_id}'] });
 * ```
 */
export async function watchTable(database: Queryable, table: string, options: WatchOptions): Promise<void> {
  await database.query(watchTableSql(table, options));
}

/** The statement that `watchTable` runs, for a migration. */
export function watchTableSql(table: string, options: WatchOptions): string {
  const { keys = [], tags = [], replace = false, ...place } = readOptions(WATCH_READERS, options, 'watchTable');
  if (keys.length + tags.length === 0) {
    throw new RingwayError('INVALID_OPTION', "watchTable needs keys or tags, such as { keys: ['product:{id}'] }");
  }
  return createTriggers({ ...linkOf(table, place), keys, tags }, replace);
}

/** Removes a table's watches of one namespace, if there are any. What they have written is still relayed. */
export async function unwatchTable(database: Queryable, table: string, options?: UnwatchOptions): Promise<void> {
  await database.query(unwatchTableSql(table, options));
}

/** The statement that `unwatchTable` runs, for a migration. */
export function unwatchTableSql(table: string, options?: UnwatchOptions): string {
  return dropTriggers(linkOf(table, readOptions(UNWATCH_READERS, options, 'unwatchTable')));
}

function linkOf(table: string, { outbox, schema, namespace = '' }: Read<typeof UNWATCH_READERS>): Link {
  const path = [...(schema === undefined ? [] : [schema]), sqlName(table, 'The table')];
  return { outbox: objectsOf(outbox), table: path.map(identifier).join('.'), namespace };
}
