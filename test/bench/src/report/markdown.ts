export type Row = readonly string[];

/** Nothing, if there are no rows. */
export function table(head: Row, rows: readonly Row[]): string[] {
  if (rows.length === 0) return [];
  const line = (cells: Row): string => `| ${cells.join(' | ')} |`;
  return [[line(head), `|${'---|'.repeat(head.length)}`, ...rows.map(line)].join('\n')];
}

/** Blocks under a heading and a note, or nothing if there are none. */
export function section(heading: string, note: string, blocks: readonly string[]): string[] {
  return blocks.length === 0 ? [] : [heading, note, ...blocks];
}

export function verdict(met: boolean): string {
  return met ? 'met' : '**missed**';
}

/** Groups in the order of first appearance. */
export function groupBy<T>(items: readonly T[], keyOf: (item: T) => string): [string, T[]][] {
  return [...new Set(items.map(keyOf))].map((key) => [key, items.filter((item) => keyOf(item) === key)]);
}
