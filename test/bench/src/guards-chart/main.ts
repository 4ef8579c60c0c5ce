// Draws the queries over time that `examples/catalogue/main.ts --timeline FILE` recorded.
import { readFile, writeFile } from 'node:fs/promises';
import { parseArgs } from 'node:util';
import { drawLineChart, type Series } from '../chart/line-chart.ts';

interface Timeline {
  readonly backend: string;
  readonly requestsPerSecond: number;
  readonly sliceMs: number;
  /** The queries in each slice of time, with the guards off and on. */
  readonly failures: readonly { readonly name: string; readonly off: number[]; readonly on: number[] }[];
}

/** Lays the replays end to end on one time axis. */
function draw({ backend, requestsPerSecond, sliceMs, failures }: Timeline): string {
  const points = (slices: number[], replay: number): Series['points'] =>
    slices.map((queries, slice) => [((replay * slices.length + slice + 0.5) * sliceMs) / 1000, queries]);
  const rate = requestsPerSecond.toLocaleString('en-US');
  return drawLineChart({
    title: 'Queries that reach the database, with the guards off and on',
    note: `Separate replays, end to end, each at ${rate} requests a second on three ${backend} nodes in front of PostgreSQL.`,
    x: { label: 'Seconds', include: 0 },
    y: { label: `Queries per ${sliceMs} ms`, include: 0 },
    series: [
      ...failures.map(({ name, off }, replay) => ({ name: `${name}, off`, points: points(off, replay) })),
      { name: 'Guards on', style: 'bold', points: failures.flatMap(({ on }, replay) => points(on, replay)) },
    ],
  });
}

const [timeline, picture, ...rest] = parseArgs({ allowPositionals: true }).positionals;
if (timeline === undefined || picture === undefined || rest.length > 0) {
  console.error('Usage: guards-chart/main.ts TIMELINE.json PICTURE.svg');
  process.exit(2);
}
await writeFile(picture, draw(JSON.parse(await readFile(timeline, 'utf8'))));
