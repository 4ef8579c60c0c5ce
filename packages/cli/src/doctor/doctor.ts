import { DEFAULTS, formatFleetUrl } from '@ringway/options';
import { storeSettingsOf } from '@ringway/wiring';
import type { Context } from '../command.ts';
import { urlOrDefault } from '../fleet/arguments.ts';
import { type ConnectionFlags, withConnection } from '../fleet/connection.ts';
import { expandGroups } from '../fleet/groups.ts';
import { readUrl } from '../fleet/read-url.ts';
import { readRecord } from '../fleet/record.ts';
import { showRecord } from '../fleet/record-report.ts';
import { labelOf, listServers, visitAll } from '../fleet/servers.ts';
import { bytes, count, counted, UNKNOWN } from '../terminal/figures.ts';
import type { Column, Terminal, Text } from '../terminal/terminal.ts';
import { type Examination, examine } from './examine.ts';
import type { Problem } from './problem.ts';

export interface DoctorFlags extends ConnectionFlags {
  readonly readOnly?: boolean;
}

const STATUS: Record<Examination['status'], Text> = {
  ok: { text: 'ok', style: 'green' },
  warning: { text: 'warning', style: 'yellow' },
  failure: { text: 'FAILED', style: 'red' },
};

const COLUMNS: readonly Column<Examination>[] = [
  { title: 'Node', cell: labelOf },
  { title: 'Status', cell: ({ status }) => STATUS[status] },
  { title: 'Login', cell: ({ login }) => login ?? UNKNOWN },
  { title: 'Version', cell: ({ version }) => version?.slice(0, 40) ?? UNKNOWN },
  { title: 'Latency', align: 'right', cell: ({ latencyMs }) => (latencyMs ? `${latencyMs.toFixed(2)} ms` : UNKNOWN) },
  { title: 'CAS', cell: ({ cas }) => yesOrNo(cas) },
  { title: 'Item limit', align: 'right', cell: ({ itemLimitBytes }) => bytes(itemLimitBytes) },
];

const REDIS_COLUMNS: readonly Column<Examination>[] = [
  { title: 'Node', cell: labelOf },
  { title: 'Eviction', cell: ({ settings }) => String(settings.evictionPolicy ?? UNKNOWN) },
  { title: 'Snapshots', cell: ({ settings }) => yesOrNo(settings.snapshots) },
  { title: 'Append-only', cell: ({ settings }) => yesOrNo(settings.appendOnly) },
  { title: 'Cluster', cell: ({ settings }) => yesOrNo(settings.cluster) },
];

export async function doctor(url: string | undefined, flags: DoctorFlags, context: Context): Promise<void> {
  const { terminal } = context;
  const inUrl = readUrl(urlOrDefault(url, context));
  const configuration = await withConnection(inUrl, flags, context);
  const listed = await listServers(configuration);
  const servers = await expandGroups(listed);
  // The nodes are judged by the application's timeout, and not by this command's.
  const { settings } = inUrl;
  const demands = {
    timeoutMs: storeSettingsOf(settings).timeoutMs,
    maxValueBytes: Math.min(settings.maxValueBytes ?? DEFAULTS.maxValueBytes, settings.chunkBytes ?? Infinity),
    readOnly: flags.readOnly === true,
  };
  const nodes = await visitAll(servers, (server) => examine(server, demands));
  const record = await readRecord(configuration, listed);
  const ok = nodes.every(({ status }) => status !== 'failure');
  const addresses = servers.filter(({ role }) => role === 'fleet').map(({ address }) => address);
  const discovered = settings.discover && formatFleetUrl(addresses);
  terminal.report({ ok, discovered, nodes, ...(record && { record }) }, () => {
    if (discovered) terminal.line(`Discovered ${discovered}`);
    show(nodes, terminal);
    if (record) showRecord(record, terminal);
  });
  context.hasFailed = !ok;
}

function show(nodes: readonly Examination[], terminal: Terminal): void {
  terminal.table(nodes, COLUMNS);
  const redisNodes = nodes.filter(({ backend, latencyMs }) => backend === 'redis' && latencyMs !== undefined);
  if (redisNodes.length > 0) {
    terminal.line();
    terminal.table(redisNodes, REDIS_COLUMNS);
  }
  for (const { problem, labels } of groupProblems(nodes)) {
    const where = labels.length > 1 && labels.length === nodes.length ? 'every node' : labels.join(', ');
    terminal.line();
    terminal.line(STATUS[problem.level], ` on ${where}`);
    terminal.paragraph(`${problem.message}.`, '  ');
    terminal.paragraph(`Remedy: ${problem.remedy}.`, '  ');
  }
  const failed = nodes.filter(({ status }) => status === 'failure').length;
  const answering = nodes.filter(({ reachable }) => reachable).length;
  const all = counted(nodes.length, 'node');
  terminal.line();
  terminal.line(failed > 0 ? `${count(failed)} of ${all} cannot serve.` : `${count(answering)} of ${all} can serve.`);
}

/** Each problem once, with the nodes that have it. Failures come last, where they stay on the screen. */
function groupProblems(nodes: readonly Examination[]): { problem: Problem; labels: string[] }[] {
  const groups = new Map<string, { problem: Problem; labels: string[] }>();
  for (const node of nodes) {
    for (const problem of node.problems) {
      const group = groups.get(problem.message) ?? { problem, labels: [] };
      group.labels.push(labelOf(node));
      groups.set(problem.message, group);
    }
  }
  return [...groups.values()].sort((a, b) => b.problem.level.localeCompare(a.problem.level));
}

function yesOrNo(value: unknown): string {
  if (value === undefined) return UNKNOWN;
  return value ? 'yes' : 'no';
}
