import { drawBarChart } from '../chart/bar-chart.ts';
import { type ClientName, isRingway } from '../job.ts';
import { outcomesOf, type Results } from '../results.ts';
import { medianOf } from './duel.ts';
import { formatRate, formatSize } from './numbers.ts';

const IN_FLIGHT = 32;

const GROUPS: Readonly<Record<string, readonly ClientName[]>> = {
  'memcached clients': ['Ringway meta', 'Ringway memjs', 'memcache', 'memjs'],
  'Redis clients': ['Ringway Redis', 'node-redis', 'ioredis'],
  'Caches on Redis': [
    'Ringway cache',
    'Ringway uncompressed',
    'cache-manager',
    'bentocache',
    'cachified',
    'layered-loader',
  ],
};

/** Every library's hits a second at each value size, at the matrix's middle concurrency. */
export function drawChart(results: Results): string {
  const rates = outcomesOf(results, 'race', 'matrix')
    .filter((race) => race.inFlight === IN_FLIGHT)
    .flatMap((race) => race.entrants)
    .flatMap((entrant) => {
      const { job } = entrant;
      return job.kind === 'requests' && job.work === 'get' ? [{ ...job, rate: medianOf(entrant, 'perSecond') }] : [];
    });
  if (rates.length === 0) throw new Error(`The chart needs the results of "matrix get ${IN_FLIGHT}"`);
  const sizes = [...new Set(rates.map(({ valueBytes }) => valueBytes))];
  const groups = Object.entries(GROUPS).map(([name, clients]) => ({
    name,
    rows: clients
      .filter((client) => rates.some((rate) => rate.client === client))
      .map((client) => ({
        name: client,
        bold: isRingway(client),
        values: sizes.map((size) => rates.find((rate) => rate.client === client && rate.valueBytes === size)?.rate),
      })),
  }));
  return drawBarChart({
    title: `Hits a second from one process, ${IN_FLIGHT} in flight`,
    note: `Each panel has its own scale. ${results.machine.hardware}, Node ${results.machine.versions.Node}.`,
    columns: sizes.map((size) => `${formatSize(size)} values`),
    groups: groups.filter(({ rows }) => rows.length > 0),
    format: formatRate,
  });
}
