import { messageOf, RingwayError } from '@ringway/contract';

/** The SQLSTATE of an error that PostgreSQL sent. */
export function sqlStateOf(thrown: unknown): string | undefined {
  return thrown instanceof Error && 'severity' in thrown && 'code' in thrown ? String(thrown.code) : undefined;
}

/** Whether the server would not run a statement, which leaves the connection sound. */
export function isRefusal(thrown: unknown): boolean {
  return /^(0A|25|42|55|XX)/.test(sqlStateOf(thrown) ?? '');
}

/** It has no `cause`, since `pg` hangs the client or the connection string on some of its errors. */
export function databaseError(what: string, thrown: unknown): RingwayError {
  const replyCode = sqlStateOf(thrown);
  // A host with several addresses fails with one error for each, and no message of its own.
  const said = messageOf(thrown instanceof AggregateError ? thrown.errors[0] : thrown);
  // These classes quote the data that they are about.
  const reason = /^(22|23|P0)/.test(replyCode ?? '') ? `SQLSTATE ${replyCode}` : said;
  const code = replyCode?.startsWith('28')
    ? 'AUTH_FAILED'
    : replyCode?.startsWith('42')
      ? 'MISCONFIGURED'
      : 'UNAVAILABLE';
  return new RingwayError(code, `${what}: ${reason}`, { replyCode });
}
