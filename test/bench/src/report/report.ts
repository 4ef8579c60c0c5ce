import { type Conduct, type Figure, outcomesOf, type Profile, type Results } from '../results.ts';
import { reportCluster } from './cluster.ts';
import { reportDetails } from './details.ts';
import { reportLocal } from './local.ts';
import { section, table, verdict } from './markdown.ts';
import { reportMatrix } from './matrix.ts';
import { formatNumber } from './numbers.ts';
import { reportPages } from './pages.ts';
import { reportTargets } from './targets.ts';

const METHOD = `- Each library runs in its own process, Ringway as its built package. After a warm-up they take turns against one
  server on loopback. Every result is checked, and a miss or a wrong value fails the case.
- A ratio is the median of the rounds' ratios, with their range. Above 1× Ringway does better; **bold** marks a peer's
  win. Under a ratio stand the two medians, Ringway's first. CPU is the client process's plus the servers', by their own statistics.
- Bare clients store random text. Ringway and memjs return Buffers, memcache strings, and the Redis clients strings
  below 10 KB and Buffers from there.
- Caches store product records, sized by their JSON, unless stated. Ringway compresses those of 500 KB, and no peer compresses.
- ioredis, also under bentocache and layered-loader, has auto-pipelining on. node-redis, also under cachified, has its command timeout
  off. cache-manager runs on @keyv/redis. layered-loader has its Redis tier alone, with JSON.
- Every value lives for an hour. memcache and memjs have a 30 s timeout. Ringway has its default options in the targets,
  the details and the pages. Elsewhere its timeout and its leases are 30 s too, and it takes values of up to 8 MB.`;

function reportScaling(figures: readonly Figure[]): string[] {
  const rows = figures.map(({ title, value, unit, atMost, detail }) => [
    title,
    `${formatNumber(value)}${unit}`,
    atMost === undefined ? '' : `${formatNumber(atMost)}${unit}: ${verdict(value <= atMost)}`,
    detail,
  ]);
  const note = `Ten times the size takes 10× the time if time is linear, and 100× if it is quadratic. The heap is what survives a full
collection, buffers included; its long runs are 98% hits, 1% sets and 1% cold fills.`;
  return section('## Scaling', note, table(['Measure', 'Result', 'Limit', 'Detail'], rows));
}

function reportPromises(conducts: readonly Conduct[]): string[] {
  const rows = conducts.map(({ client, loads, leftOld }) => [
    client,
    [...new Set([Math.min(...loads), Math.max(...loads)])].join('–'),
    ...[leftOld.sameProcess, leftOld.otherProcess].map((count) =>
      count === 0 ? `no (0 of ${loads.length})` : `yes (${count} of ${loads.length})`,
    ),
  ]);
  const note = `On one Redis node, with no local tier. ${conducts[0]?.processes} processes read a cold key, each from ${conducts[0]?.callers} callers at once. Then a key
is deleted while its loader holds the old row, and another process reads it after that load has ended.`;
  const head = [
    'Library',
    'Loads of one cold key',
    'Old value stays: delete in the same process',
    'In another process',
  ];
  return section('## Races', note, table(head, rows));
}

function reportProfile({ title, file, costs }: Profile): string[] {
  const rows = costs.map(({ name, place, share }) => [`${(100 * share).toFixed(1)}%`, `\`${name}\``, place]);
  return section(`## Profile of ${title}`, `Saved as ${file}.`, table(['Self time', 'Function', 'Where'], rows));
}

/** The results as Markdown. */
export function formatReport(results: Results): string {
  const { hardware, loadAverage, versions } = results.machine;
  const races = outcomesOf(results, 'race');
  const failures = outcomesOf(results, 'failure').map(({ message }) => `- ${message}`);
  return [
    ...reportTargets(outcomesOf(results, 'race', 'targets')),
    ...reportDetails(outcomesOf(results, 'race', 'details')),
    ...reportMatrix(outcomesOf(results, 'race', 'matrix')),
    ...reportCluster(outcomesOf(results, 'race', 'cluster')),
    ...reportPages(outcomesOf(results, 'race', 'pages')),
    ...reportScaling(outcomesOf(results, 'figure')),
    ...reportLocal(outcomesOf(results, 'race', 'local')),
    ...reportPromises(outcomesOf(results, 'conduct')),
    ...outcomesOf(results, 'profile').flatMap(reportProfile),
    '## Method',
    ...(races.length > 0 ? [METHOD] : []),
    `${hardware}, Node ${versions.Node}; load average ${loadAverage.toFixed(2)} before the run.`,
    `${Object.entries(versions)
      .filter(([name]) => name !== 'Node')
      .map((pair) => pair.join(' '))
      .join(', ')}.`,
    ...(failures.length > 0 ? ['## Failed cases', failures.join('\n')] : []),
  ].join('\n\n');
}
