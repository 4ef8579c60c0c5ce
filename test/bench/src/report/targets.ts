import type { Race } from '../results.ts';
import { advantage, duelsOf, METRIC_HEADS, metricCells, paceOf } from './duel.ts';
import { section, table, verdict } from './markdown.ts';

export function targetTable(races: readonly Race[]): string[] {
  const rows = races.flatMap(duelsOf).map((duel) => {
    const { title, peers, target } = duel.comparison;
    const against = `${duel.peer.job.client}${peers.length > 1 ? `, the fastest of ${peers.length}` : ''}`;
    const goal = target === undefined ? '' : `${target}×: ${verdict(advantage(duel).median >= target)}`;
    return [title, against, goal, ...metricCells(duel)];
  });
  return table(['Work', 'Against', 'Target', ...METRIC_HEADS], rows);
}

export function reportTargets(races: readonly Race[]): string[] {
  const note = `100-byte values and 256 in flight, unless stated; ${paceOf(races)}. A target is for throughput.
The ring looks up more keys than hashring's cache of answers holds.`;
  return section('## Targets', note, targetTable(races));
}
