import { RELEASE } from '../job.ts';
import type { Race } from '../results.ts';
import { duelsOf, METRIC_HEADS, metricCells, paceOf } from './duel.ts';
import { section, table } from './markdown.ts';

export function reportRelease(races: readonly Race[]): string[] {
  const note = `One Redis node and 100-byte values; ${paceOf(races)}. Above 1× this build does better.`;
  const rows = races.flatMap(duelsOf).map((duel) => [duel.comparison.title, ...metricCells(duel)]);
  return section(`## Against release ${RELEASE}`, note, table(['Work', ...METRIC_HEADS], rows));
}
