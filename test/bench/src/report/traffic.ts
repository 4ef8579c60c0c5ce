import type { Race } from '../results.ts';
import { duelsOf, METRIC_HEADS, metricCells, paceOf } from './duel.ts';
import { section, table } from './markdown.ts';

export function reportTraffic(races: readonly Race[]): string[] {
  const note = `The caches on one Redis node, with 100-byte records; ${paceOf(races)}. Mixed work is 90% read-through, 7% sets and
3% deletes on Zipf-distributed keys, so about 3% of its reads miss. For "1 ms away", a relay holds requests on a 1 ms timer.`;
  const rows = races
    .flatMap(duelsOf)
    .map((duel) => [duel.comparison.title, duel.peer.job.client, ...metricCells(duel)]);
  return section("## An application's traffic", note, table(['Work', 'Fastest peer', ...METRIC_HEADS], rows));
}
