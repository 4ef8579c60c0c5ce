import type { Sample } from '../job.ts';
import type { Comparison, Entrant, Race } from '../results.ts';
import { median, pairedRatio, type Spread } from '../statistics.ts';
import { type Row, verdict } from './markdown.ts';
import { formatMicroseconds, formatRange, formatRate, formatRatio } from './numbers.ts';

type Metric = keyof Sample;

/** One of Ringway's clients and its best peer, in one race. */
export interface Duel {
  readonly race: Race;
  readonly comparison: Comparison;
  readonly ours: Entrant;
  readonly peer: Entrant;
}

export const METRIC_HEADS = ['Operations a second', 'CPU per operation', 'p50', 'p99'];
const METRICS = ['perSecond', 'cpuUs', 'p50Us', 'p99Us'] as const;

/** The best peer is the fastest, or the one that needs least CPU. */
export function duelsOf(race: Race, by: 'perSecond' | 'cpuUs' = 'perSecond'): Duel[] {
  const entrant = (name: string): Entrant => race.entrants.find(({ job }) => job.client === name) as Entrant;
  const cost = (peer: Entrant): number => (by === 'perSecond' ? -1 : 1) * medianOf(peer, by);
  return race.comparisons.map((comparison) => {
    const peers = comparison.peers.map(entrant).sort((a, b) => cost(a) - cost(b));
    return { race, comparison, ours: entrant(comparison.ours), peer: peers[0] as Entrant };
  });
}

export function medianOf(entrant: Entrant, metric: Metric): number {
  return median(seriesOf(entrant, metric));
}

/** Above 1 where Ringway does better, whichever way the metric runs. */
export function advantage({ ours, peer }: Duel, metric: Metric = 'perSecond'): Spread {
  const [above, below] = metric === 'perSecond' ? [ours, peer] : [peer, ours];
  return pairedRatio(seriesOf(above, metric), seriesOf(below, metric));
}

/** In bold where the peer wins. */
export function ratioCell(ratio: Spread): string {
  const text = `${formatRatio(ratio.median)}×`;
  return `${ratio.median < 1 ? `**${text}**` : text} (${formatRange(ratio)})`;
}

export function targetCell({ comparison: { target } }: Duel, ratio: Spread): string {
  return target === undefined ? '' : `${target}×: ${verdict(ratio.median >= target)}`;
}

export function metricCells(duel: Duel): Row {
  return METRICS.map((metric) => {
    if (duel.ours.samples[0]?.[metric] === undefined) return '';
    const format = metric === 'perSecond' ? formatRate : formatMicroseconds;
    const [ours, peer] = [duel.ours, duel.peer].map((entrant) => format(medianOf(entrant, metric)));
    return `${ratioCell(advantage(duel, metric))}<br>${ours} vs ${peer}`;
  });
}

/** Such as "3 rounds of 150 ms". */
export function paceOf(races: readonly Race[]): string {
  const paces = races.map(({ entrants, durationMs }) => `${entrants[0]?.samples.length} rounds of ${durationMs} ms`);
  return [...new Set(paces)].join(' or ');
}

function seriesOf({ samples }: Entrant, metric: Metric): number[] {
  return samples.map((sample) => sample[metric] ?? Number.NaN);
}
