import { DEFAULT_POLICY } from '@ringway/local';
import { type Context, EXIT, type ExitCode } from '../command.ts';
import { count, counted, percent } from '../terminal/figures.ts';
import type { Column, Terminal } from '../terminal/terminal.ts';
import { type ReplayResult, readTrace, replay, type TraceProgress } from '../trace/index.ts';
import { UsageError } from '../usage-error.ts';
import { readPolicies, readSizes } from './flags.ts';

const PROGRESS_EVERY_MS = 100;
const FIELD_SEPARATOR = /[,;\s]/;
const WHOLE_LINES = 'Each whole line was read as a key. If the lines hold times or other fields too, cut those off.';

export interface SimulateFlags {
  readonly sizes: readonly string[];
  readonly policies?: string;
}

type Row = ReplayResult['policies'][number];

export async function simulate(
  trace: string | undefined,
  flags: SimulateFlags,
  { terminal }: Context,
): Promise<ExitCode> {
  const lists = [...flags.sizes];
  // --sizes takes every word after it, and so takes a trace that comes last.
  const path = trace ?? (lists.length > 1 ? lists.pop() : undefined);
  if (path === undefined) throw new UsageError('Name the trace: a file with one key per line, or - for standard input');
  const sizes = readSizes(lists);
  const policies = readPolicies(flags.policies);
  let looksLikeTable: boolean | undefined;
  async function* batches(from: string): AsyncGenerator<string[]> {
    for await (const keys of readTrace(from, { onProgress: progressOn(terminal) })) {
      looksLikeTable ??= keys.filter((key) => FIELD_SEPARATOR.test(key)).length > keys.length * 0.9;
      yield keys;
    }
  }
  const result = await replay(batches(path), { policies, sizes });
  const notes = looksLikeTable || result.policies.every(({ hits }) => !hits.some(Boolean)) ? [WHOLE_LINES] : [];
  const { requests } = result;
  const rows = result.policies.map((row) => ({ ...row, hitRatios: row.hits.map((hits) => hits / requests) }));
  terminal.report({ requests, sizes, policies: rows, notes }, () => {
    show(result, sizes, terminal);
    if (notes.length > 0) terminal.line();
    for (const note of notes) terminal.paragraph(note);
  });
  return EXIT.ok;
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
