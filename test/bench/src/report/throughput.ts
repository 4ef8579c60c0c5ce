import type { Race } from '../results.ts';
import { advantage, duelsOf, METRIC_HEADS, metricCells, targetCell } from './duel.ts';
import { table } from './markdown.ts';

/** Every figure against the fastest peer. A target here is for throughput. */
export function throughputTable(races: readonly Race[]): string[] {
  const rows = races
    .flatMap((race) => duelsOf(race))
    .map((duel) => {
      const { title, peers } = duel.comparison;
      const against = `${duel.peer.job.client}${peers.length > 1 ? `, the fastest of ${peers.length}` : ''}`;
      return [title, against, targetCell(duel, advantage(duel)), ...metricCells(duel)];
    });
  return table(['Work', 'Against', 'Target', ...METRIC_HEADS], rows);
}
