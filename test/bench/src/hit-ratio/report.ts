import { DEFAULT_POLICY } from '@ringway/local';
import { drawLineChart, type Series } from '../chart/line-chart.ts';
import { type Measurement, OPTIMUM } from './measure.ts';

const STYLES: Readonly<Record<string, Series['style']>> = { [DEFAULT_POLICY]: 'bold', [OPTIMUM]: 'dashed' };

/** A Markdown table with a row for each size, of hit ratios in percent or of hit counts. */
export function formatTable({ name, requests, sizes, policies }: Measurement, unit: 'percent' | 'count'): string {
  const cell = (hits: number): string => (unit === 'count' ? grouped(hits) : ((100 * hits) / requests).toFixed(1));
  const row = (cells: readonly string[]): string => `| ${cells.join(' | ')} |`;
  return [
    `${name.replace(/\p{Cc}/gu, '\uFFFD')}, ${grouped(requests)} requests:`,
    '',
    row(['Entries', ...policies.map(({ policy }) => policy)]),
    `|${'--:|'.repeat(policies.length + 1)}`,
    ...sizes.map((size, i) => row([grouped(size), ...policies.map(({ hits }) => cell(hits[i] as number))])),
  ].join('\n');
}

export function drawChart({ name, requests, sizes, policies }: Measurement, credit: string | undefined): string {
  return drawLineChart({
    title: `Hit ratio by cache size: ${name}, ${grouped(requests)} requests`,
    note: credit,
    x: { label: 'Entries (log scale)', scale: 'log' },
    y: { label: 'Hit ratio', format: (percent) => `${percent}%` },
    series: policies.map(({ policy, hits }) => ({
      name: policy === DEFAULT_POLICY ? `${policy} (default)` : policy,
      style: STYLES[policy],
      points: sizes.map((size, i) => [size, (100 * (hits[i] as number)) / requests]),
    })),
  });
}

function grouped(number: number): string {
  return number.toLocaleString('en-US');
}
