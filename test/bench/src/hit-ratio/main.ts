import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '@ringway/contract';
import { Command, InvalidArgumentError } from 'commander';
import { measure } from './measure.ts';
import { drawChart, formatTable } from './report.ts';

interface Flags {
  readonly sizes: readonly number[];
  readonly counts?: true;
  readonly charts?: string;
  readonly credit?: string;
}

const DEFAULT_SIZES = [100, 200, 300, 500, 1000, 2000, 3000, 5000];

function parseSizes(list: string): number[] {
  const sizes = list.split(/[\s,]+/).filter(Boolean);
  if (sizes.length === 0 || !sizes.every((size) => /^[1-9]\d*$/.test(size))) {
    throw new InvalidArgumentError('Give whole numbers without thousands separators, such as 500,2000.');
  }
  return [...new Set(sizes.map(Number))].sort((a, b) => a - b);
}

async function run(paths: readonly string[], flags: Flags): Promise<void> {
  for (const path of paths) {
    const measurement = await measure(path, flags.sizes);
    console.log(`${formatTable(measurement, flags.counts ? 'count' : 'percent')}\n`);
    if (flags.charts === undefined) continue;
    await mkdir(flags.charts, { recursive: true });
    await writeFile(join(flags.charts, `hit-ratio-${measurement.name}.svg`), drawChart(measurement, flags.credit));
  }
}

const command = new Command('hit-ratio')
  .description("Replays traces through every eviction policy and Belady's optimum.")
  .argument('<traces...>', 'files with one key per line, plain or gzipped')
  .option('--sizes <list>', 'cache sizes in entries', parseSizes, DEFAULT_SIZES)
  .option('--counts', 'print hits instead of percentages')
  .option('--charts <directory>', 'write hit-ratio-NAME.svg there for each trace')
  .option('--credit <text>', 'a line to put under each chart')
  .action(run);

await command.parseAsync().catch((error: unknown) => command.error(`error: ${messageOf(error)}`));
