import type { Pool } from 'pg';
import type { Context } from '../command.ts';
import { UsageError } from '../usage-error.ts';

const TIMEOUT_MS = 10_000;
const SCHEME = /^[\s"']*(?:jdbc:)?postgres(?:ql)?(?:\+\w+)?:\/\//i;

export interface DatabaseFlags {
  readonly database?: string;
  readonly outbox?: string;
}

export function isDatabaseUrl(text: string): boolean {
  return SCHEME.test(text);
}

/**
 * The URL that was given or is in `DATABASE_URL`, or `undefined` if `pg` is to read libpq's variables. Its messages
 * quote no part of a URL.
 */
export function chooseDatabase(given: readonly (string | undefined)[], { io: { env } }: Context): string | undefined {
  const [typed = env.DATABASE_URL?.trim() || undefined, second] = given.filter((url) => url !== undefined);
  if (second !== undefined) throw new UsageError('Give one database URL');
  if (typed === undefined) {
    if (env.PGHOST || env.PGDATABASE) return undefined;
    throw new UsageError('Give the database with --database postgres://host/name, or set DATABASE_URL');
  }
  if (!isDatabaseUrl(typed)) throw new UsageError("The database's URL must start with postgres://");
  const rest = typed.replace(SCHEME, '').trim();
  const address = /^\s*["']/.test(typed) ? rest.replace(/["']$/, '') : rest;
  // The start of such a password would be taken for a port or a host, and be shown when the connection fails.
  if (/^[^/?#@]*:[^@]*[/?#][^@=]*@/.test(address) || !URL.canParse(`postgres://${address.replace('@/', '@host/')}`)) {
    throw new UsageError(
      "The database's URL is not valid. It takes one host, and a password's /, ? and # as %2F, %3F and %23",
    );
  }
  return `postgres://${address}`;
}

/** It connects when it is first used. */
export async function openPool(connectionString: string | undefined): Promise<Pool> {
  const { default: pg } = await import('pg').catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ERR_MODULE_NOT_FOUND') throw error;
    throw new Error('This command needs the package pg. Install it next to ringway: npm install pg');
  });
  const pool = new pg.Pool({
    connectionString,
    connectionTimeoutMillis: TIMEOUT_MS,
    query_timeout: TIMEOUT_MS,
    fallback_application_name: 'ringway',
  });
  // An idle connection that fails is replaced when one is next needed.
  pool.on('error', () => {});
  return pool;
}
