import { block } from './quote.ts';

/** 'ringway' in ASCII. */
const ADVISORY_LOCK = 0x72696e67776179n;

/**
 * Makes one statement of several, so that they take effect together wherever they are run. Processes that start at
 * the same moment take turns, since concurrent DDL fails even with `IF NOT EXISTS`.
 *
 * Above READ COMMITTED, the snapshot is older than the wait for that turn, so a query of the catalog misses what the
 * previous process did. Each statement must therefore succeed if its work has been done meanwhile.
 */
export function migration(statements: string, variables = ''): string {
  const declarations = variables && `DECLARE\n${variables}\n`;
  return `DO ${block(`${declarations}BEGIN\nPERFORM pg_advisory_xact_lock(${ADVISORY_LOCK});\n\n${statements}\nEND`)};\n`;
}

/** Creates an object unless `query` finds it. Unlike `IF NOT EXISTS`, a repeat needs no lock and no right to create. */
export function unlessFound(query: string, statements: string): string {
  return `IF NOT EXISTS (${query}) THEN BEGIN
  ${statements}
EXCEPTION WHEN duplicate_schema OR duplicate_table OR duplicate_object OR unique_violation THEN NULL;
END; END IF;`;
}
