import { inspect } from 'node:util';
import type { Tally } from '../tally.ts';
import type { Hints } from './format.ts';

/** Gives a row's text in a column or a field, if it has that. */
type Row = (column: string) => string | undefined;

/** Counts the keys of the rows that `--where` says are reads, for a table or JSON lines. */
export function rowCounter(tally: Tally, { column = '', where = [] }: Hints): (row: Row, line: number) => void {
  if (where.length === 0) {
    tally.notes.push(
      'Every row counts as a read. If some are writes, name the reads, such as --where method=GET,HEAD.',
    );
  }
  return (row, line) => {
    for (const condition of where) {
      const value = row(condition.column);
      if (value === undefined) return tally.reject(`it has no ${inspect(condition.column)}`, line);
      if (condition.values.includes(value.trim().toLowerCase())) continue;
      return tally.leaveOut(`${condition.column} is ${inspect(value.slice(0, 40))}`, line);
    }
    const key = row(column);
    return key ? tally.count(key, line) : tally.reject(`it has no ${inspect(column)}`, line);
  };
}
