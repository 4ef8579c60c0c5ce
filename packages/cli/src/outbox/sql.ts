import { installOutboxSql, watchTableSql } from '@ringway/postgres';
import type { Context } from '../command.ts';
import { printable } from '../terminal/printable.ts';
import { UsageError } from '../usage-error.ts';

export interface SqlFlags {
  readonly outbox?: string;
  readonly notify: boolean;
  readonly key?: readonly string[];
  readonly tag?: readonly string[];
  readonly namespace?: readonly string[];
  readonly schema?: string;
  readonly replace?: boolean;
}

export function outboxSql(table: string | undefined, flags: SqlFlags, { terminal }: Context): void {
  const { outbox, notify, key: keys, tag: tags, namespace, schema, replace } = flags;
  if (table === undefined && (keys ?? tags ?? namespace ?? schema ?? replace) !== undefined) {
    throw new UsageError('Name the table that these flags are for');
  }
  if (table !== undefined && (keys ?? tags) === undefined) {
    throw new UsageError("Say what a change of the table invalidates, such as --key 'product:{id}'");
  }
  if (table !== undefined && !notify) throw new UsageError('--no-notify is for the outbox, and not for a table');
  const sql =
    table === undefined
      ? installOutboxSql({ outbox, notify })
      : watchTableSql(table, { outbox, schema, keys, tags, replace, namespace: namespace?.join('/') });
  terminal.report({ sql }, () => {
    const lines = sql.trimEnd().split('\n');
    if (lines.some((line) => printable(line) !== line)) {
      throw new UsageError('A name holds a control character, which printing would change. Add --json');
    }
    for (const line of lines) terminal.line(line);
  });
}
