import type { Race } from '../results.ts';
import { duelsOf, METRIC_HEADS, medianOf, metricCells, paceOf } from './duel.ts';
import { section, table } from './markdown.ts';
import { formatNumber } from './numbers.ts';

export function reportPages(races: readonly Race[]): string[] {
  const note = `Each row is a \`getOrLoad\` hit against one on a plain key, in a process that tracks nothing. One Redis node and
100-byte records; ${paceOf(races)}. No two pages share a row or a tag. Requests are counted before the connection merges
them. Async context is switched on by one load of another key with \`trackReads\`.`;
  const rows = races
    .flatMap((race) => duelsOf(race))
    .map((duel) => {
      const requests = [duel.ours, duel.peer].map((entrant) => formatNumber(medianOf(entrant, 'requests')));
      return [duel.comparison.title, String(duel.race.inFlight), requests.join(' vs '), ...metricCells(duel)];
    });
  return section('## Pages', note, table(['Hit on', 'In flight', 'Requests per hit', ...METRIC_HEADS], rows));
}
