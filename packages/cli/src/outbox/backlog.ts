import { messageOf, RingwayError } from '@ringway/contract';
import { type Backlog, type NamespaceBacklog, readBacklog } from '@ringway/postgres';
import type { Context } from '../command.ts';
import { count, counted, duration } from '../terminal/figures.ts';
import type { Column } from '../terminal/terminal.ts';
import { chooseDatabase, type DatabaseFlags, openPool } from './database.ts';

const UNDEFINED_TABLE = '42P01';

export const HOW_TO_INSTALL = 'If the outbox is not installed, run the SQL that ringway outbox-sql prints';

const COLUMNS: readonly Column<NamespaceBacklog>[] = [
  { title: 'Namespace', cell: ({ namespace }) => namespace ?? '(root)' },
  { title: 'Rows', align: 'right', cell: ({ rows }) => count(rows) },
  { title: 'Keys', align: 'right', cell: ({ keys }) => count(keys) },
  { title: 'Tags', align: 'right', cell: ({ tags }) => count(tags) },
  { title: 'Retrying', align: 'right', cell: ({ retrying }) => count(retrying) },
  { title: 'Oldest', align: 'right', cell: ({ oldestAgeMs }) => duration(oldestAgeMs) },
];

export async function backlog(url: string | undefined, flags: DatabaseFlags, context: Context): Promise<void> {
  const { terminal } = context;
  const pool = await openPool(chooseDatabase([url, flags.database], context));
  const waiting = await readBacklog(pool, { outbox: flags.outbox })
    .catch(explain)
    .finally(() => pool.end());
  terminal.report(waiting, () => {
    terminal.line(describeBacklog(waiting));
    if (waiting.rows === 0) return;
    terminal.line();
    terminal.table(waiting.namespaces, COLUMNS);
  });
}

export function describeBacklog({ rows, keys, tags, oldestAgeMs }: Backlog): string {
  if (rows === 0) return 'The backlog is empty.';
  return `The backlog is ${counted(keys, 'key')} and ${counted(tags, 'tag')}, and the oldest has waited ${duration(oldestAgeMs)}.`;
}

function explain(thrown: NodeJS.ErrnoException): never {
  if (thrown instanceof RingwayError) throw thrown;
  // A host with several addresses fails with one error for each, and no message of its own.
  const message = `Cannot read the outbox: ${messageOf(thrown instanceof AggregateError ? thrown.errors[0] : thrown)}`;
  if (thrown.code === UNDEFINED_TABLE) throw new RingwayError('MISCONFIGURED', `${message}. ${HOW_TO_INSTALL}`);
  throw new RingwayError('UNAVAILABLE', message);
}
