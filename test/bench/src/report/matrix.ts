import type { RequestJob } from '../job.ts';
import type { Race } from '../results.ts';
import { MAX_BYTES_IN_FLIGHT } from '../suites/matrix.ts';
import { advantage, type Duel, duelsOf, METRIC_HEADS, metricCells, paceOf, ratioCell } from './duel.ts';
import { groupBy, section, table } from './markdown.ts';
import { formatSize } from './numbers.ts';

function workOf({ ours }: Duel): string {
  const { work, batch, valueBytes } = ours.job as RequestJob;
  const name = {
    get: 'Get',
    set: 'Set',
    insert: 'Set of a new key',
    batch: `Batch of ${batch}`,
    fill: 'Cold fill',
    mixed: 'Mixed',
  }[work];
  return `${name}, ${formatSize(valueBytes)}`;
}

/** A grid of throughput ratios, and under it every figure, folded away. */
function reportComparison([title, duels]: [string, Duel[]]): string[] {
  const levels = [...new Set(duels.map(({ race }) => race.inFlight))].sort((a, b) => a - b);
  const works = groupBy(duels, workOf);
  const grid = works.map(([work, cells]) => [
    work,
    ...levels.map((level) => {
      const duel = cells.find(({ race }) => race.inFlight === level);
      return duel ? ratioCell(advantage(duel)) : '';
    }),
  ]);
  const details = works.flatMap(([work, cells]) =>
    cells
      .toSorted((a, b) => a.race.inFlight - b.race.inFlight)
      .map((duel) => [work, String(duel.race.inFlight), duel.peer.job.client, ...metricCells(duel)]),
  );
  const lost = duels.filter((duel) => advantage(duel).median < 1).length;
  const peers = duels[0]?.comparison.peers.join(', ');
  return [
    `### ${title}`,
    `Throughput against the fastest of ${peers}. A peer wins ${lost} of ${duels.length} cases.`,
    ...table(['Work', ...levels.map((level) => `${level} in flight`)], grid),
    '<details><summary>All figures</summary>',
    ...table(['Work', 'In flight', 'Fastest peer', ...METRIC_HEADS], details),
    '</details>',
  ];
}

export function reportMatrix(races: readonly Race[]): string[] {
  const note = `One node; ${paceOf(races)}. A batch of reads counts as one operation. A cold fill misses and then stores.
Cases that would hold more than ${MAX_BYTES_IN_FLIGHT / 1e6} MB in flight are left out.`;
  const comparisons = groupBy(
    races.flatMap((race) => duelsOf(race)),
    ({ comparison }) => comparison.title,
  );
  return section('## Work, value size and concurrency', note, comparisons.flatMap(reportComparison));
}
