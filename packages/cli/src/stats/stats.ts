import { setTimeout as sleep } from 'node:timers/promises';
import { RingwayError } from '@ringway/contract';
import { wholeNumber } from '@ringway/options';
import type { Context } from '../command.ts';
import { urlOrDefault } from '../fleet/arguments.ts';
import { type ConnectionFlags, withConnection } from '../fleet/connection.ts';
import { expandGroups } from '../fleet/groups.ts';
import { readUrl } from '../fleet/read-url.ts';
import { readRecord } from '../fleet/record.ts';
import { showRecord } from '../fleet/record-report.ts';
import { labelOf, listServers, type Server, visitAll } from '../fleet/servers.ts';
import { readPause } from '../input/pause.ts';
import { bytes, count, percent, timeOfDay, UNKNOWN } from '../terminal/figures.ts';
import type { Column, Terminal, Text } from '../terminal/terminal.ts';
import { type Figures, type NodeFigures, type Round, readsOf, summarize } from './round.ts';
import { type Sample, takeSample } from './sample.ts';

const LEAST_INTERVAL_MS = 100;
/** From here on, a skew is highlighted. */
const HIGH_SKEW = 1.5;

export interface StatsFlags extends ConnectionFlags {
  readonly watch?: boolean;
  readonly interval?: string;
  readonly rounds?: string;
}

type Row = Figures & Partial<Pick<NodeFigures, 'readSkew' | 'itemSkew'>> & { readonly label: Text };

const COLUMNS: readonly Column<Row>[] = [
  { title: 'Node', cell: ({ label }) => label },
  { title: 'Hits', align: 'right', cell: ({ hitRatio }) => percent(hitRatio) },
  { title: 'Reads', align: 'right', cell: (row) => count(readsOf(row)) },
  { title: 'Skew', align: 'right', cell: ({ readSkew }) => skew(readSkew) },
  { title: 'Items', align: 'right', cell: ({ items }) => count(items) },
  { title: 'Skew', align: 'right', cell: ({ itemSkew }) => skew(itemSkew) },
  { title: 'Memory', align: 'right', cell: ({ memoryBytes }) => bytes(memoryBytes) },
  { title: 'Limit', align: 'right', cell: ({ memoryLimitBytes }) => bytes(memoryLimitBytes) },
  { title: 'Evictions', align: 'right', cell: ({ evictions }) => count(evictions) },
];

export async function stats(url: string | undefined, flags: StatsFlags, context: Context): Promise<void> {
  const { terminal } = context;
  const { rounds, intervalMs } = readPace(flags);
  const configuration = await withConnection(readUrl(urlOrDefault(url, context)), flags, context);
  const everyServer = await listServers(configuration);
  const servers = everyServer.filter(({ role, address }) => role !== 'bus' && address.backend !== 'memory');
  if (servers.length === 0) {
    throw new RingwayError('INVALID_URL', 'memory:// lives inside each process; call cache.stats() there instead');
  }
  const sampleAll = async (): Promise<Sample[]> =>
    visitAll((await expandGroups(servers)).filter(takesReads), takeSample);
  let earlier: { samples: Sample[]; at: number } | undefined;
  for (let done = 1; ; done++) {
    const at = Date.now();
    const samples = await sampleAll();
    const round = summarize(samples, earlier?.samples);
    const record = await readRecord(configuration, everyServer);
    const ok = samples.every(({ error }) => !error);
    const time = new Date(at).toISOString();
    const periodMs = earlier && at - earlier.at;
    terminal.report({ ok, time, periodMs, ...round, ...(record && { record }) }, () => {
      if (rounds > 1) terminal.turnPage();
      const period =
        periodMs === undefined ? 'since each server started' : `in the last ${(periodMs / 1000).toFixed(1)} s`;
      terminal.line(`${timeOfDay(at)} UTC. Hits, reads and evictions ${period}.`);
      show(round, terminal);
      if (record) showRecord(record, terminal);
    });
    context.hasFailed = !ok;
    if (done >= rounds) return;
    // The reads of the record are not the application's.
    earlier = record ? { at: Date.now(), samples: await sampleAll() } : { samples, at };
    await sleep(intervalMs);
  }
}

function takesReads({ membership }: Server): boolean {
  return !membership || membership.part === 'primary' || membership.part === 'group';
}

function readPace({ watch, interval, rounds }: StatsFlags): { rounds: number; intervalMs: number } {
  const intervalMs = readPause(interval ?? '2s', '--interval', LEAST_INTERVAL_MS);
  if (rounds !== undefined) return { rounds: wholeNumber(1)(rounds, '--rounds'), intervalMs };
  return { rounds: watch || interval !== undefined ? Infinity : 1, intervalMs };
}

function show({ nodes, total }: Round, terminal: Terminal): void {
  const rows = nodes.map(
    (node): Row => ({ ...node, label: node.error ? { text: labelOf(node), style: 'red' } : labelOf(node) }),
  );
  if (nodes.length > 1) rows.push({ ...total, label: { text: 'Total', style: 'bold' } });
  terminal.line();
  terminal.table(rows, COLUMNS);
  const failed = nodes.filter(({ error }) => error);
  if (failed.length === 0) return;
  terminal.line();
  for (const node of failed) terminal.line({ text: labelOf(node), style: 'red' }, `: ${node.error?.message}`);
  terminal.line('Run ringway doctor for remedies.');
}

function skew(value: number | undefined): Text {
  if (value === undefined) return UNKNOWN;
  return value >= HIGH_SKEW ? { text: value.toFixed(2), style: 'yellow' } : value.toFixed(2);
}
