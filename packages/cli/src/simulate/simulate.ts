import { DEFAULT_POLICY } from '@ringway/local';
import type { Context } from '../command.ts';
import { count, counted, percent } from '../terminal/figures.ts';
import type { Column, Terminal } from '../terminal/terminal.ts';
import { readTrace, type TraceProgress } from '../trace/read-trace.ts';
import { type ReplayResult, replay } from '../trace/replay.ts';
import { Tally } from '../trace/tally.ts';
import { UsageError } from '../usage-error.ts';
import { type HintFlags, readHints, readPolicies, readSizes } from './flags.ts';

const PROGRESS_EVERY_MS = 100;

export interface SimulateFlags extends HintFlags {
  readonly sizes: readonly string[];
  readonly policies?: string;
}

type Row = ReplayResult['policies'][number];

export async function simulate(
  trace: string | undefined,
  flags: SimulateFlags,
  { terminal, io }: Context,
): Promise<void> {
  const lists = [...flags.sizes];
  // --sizes takes every word after it, and so takes a trace that comes last.
  const path = trace ?? (lists.length > 1 ? lists.pop() : undefined);
  if (path === undefined) throw new UsageError('Name the trace: a file of keys or a log, or - for standard input');
  const sizes = readSizes(lists);
  const policies = readPolicies(flags.policies);
  const tally = new Tally();
  const batches = readTrace(path, {
    ...readHints(flags),
    stdin: () => io.stdin,
    tally,
    onProgress: progressOn(terminal),
  });
  const result = await replay(batches, { policies, sizes });
  const { format, source, lines, requests, leftOut, notes } = tally;
  if (!result.policies.some(({ hits }) => hits.some(Boolean))) {
    notes.push('No request was a hit. If the keys hold a time or an ID too, name the key with --column.');
  }
  const rows = result.policies.map((row) => ({ ...row, hitRatios: row.hits.map((hits) => hits / requests) }));
  terminal.report({ requests, sizes, policies: rows, notes, format, source, lines, leftOut }, () => {
    terminal.paragraph(`The keys are ${source}, from ${counted(lines, 'line')}. ${tally.describeLeftOut()}`.trim());
    show(result, sizes, terminal);
    if (notes.length > 0) terminal.line();
    for (const note of notes) terminal.paragraph(note);
  });
}

function progressOn(terminal: Terminal): (progress: TraceProgress) => void {
  let shownAt = -Infinity;
  return ({ requests, bytesRead, totalBytes }) => {
    if (performance.now() - shownAt < PROGRESS_EVERY_MS) return;
    shownAt = performance.now();
    const share = totalBytes ? `, ${Math.floor((100 * bytesRead) / totalBytes)}% of the file` : '';
    terminal.progress(`Read ${counted(requests, 'request')}${share}`);
  };
}

function show({ requests, policies }: ReplayResult, sizes: readonly number[], terminal: Terminal): void {
  const columns = sizes.map((size, index): Column<Row> => {
    const best = Math.max(...policies.map(({ hits }) => hits[index] as number));
    const cell: Column<Row>['cell'] = ({ hits }) => {
      const text = percent((hits[index] as number) / requests);
      return hits[index] === best ? { text, style: 'green' } : text;
    };
    return { title: count(size), align: 'right', cell };
  });
  terminal.line(`Hit ratio over ${counted(requests, 'request')}, by cache size in entries`);
  terminal.line();
  terminal.table(policies, [
    { title: 'Policy', cell: ({ policy }) => (policy === DEFAULT_POLICY ? `${policy} (default)` : policy) },
    ...columns,
  ]);
}
