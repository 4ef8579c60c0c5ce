import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { messageOf, parseDuration } from '@ringway/contract';
import { Command, InvalidArgumentError } from 'commander';
import { nameOf, selectCases } from './case.ts';
import { drawChart } from './report/chart.ts';
import { formatReport } from './report/report.ts';
import { outcomesOf, type Results, SUITES } from './results.ts';
import { runCases } from './run.ts';
import { CASES } from './suites/index.ts';

interface Flags {
  readonly rounds?: number;
  readonly duration?: number;
  readonly scale: number;
  readonly profile?: string;
  readonly json?: string;
  readonly from?: string[];
  readonly chart?: string;
  readonly list?: true;
}

function within(least: number, most: number, expected: string, read: (text: string) => number) {
  return (text: string): number => {
    const value = read(text);
    if (value >= least && value <= most) return value;
    throw new InvalidArgumentError(`Give ${expected}.`);
  };
}

async function save(file: string, text: string): Promise<void> {
  await mkdir(dirname(file), { recursive: true });
  await writeFile(file, text);
}

async function load(files: readonly string[]): Promise<Results> {
  const runs: Results[] = [];
  for (const file of files) {
    const run: Results | null = JSON.parse(await readFile(file, 'utf8'));
    if (!run?.machine || !Array.isArray(run.outcomes)) throw new Error(`${file} was not written by --json`);
    runs.push(run);
  }
  return { machine: (runs[0] as Results).machine, outcomes: runs.flatMap((run) => run.outcomes) };
}

function measure(terms: readonly string[], flags: Flags): Promise<Results> {
  const cases = selectCases(CASES, terms);
  const { rounds, duration: durationMs, scale, profile: profileDirectory, json } = flags;
  return runCases(cases, { rounds, durationMs, scale, profileDirectory }, async (done, soFar) => {
    console.error(`${cases.indexOf(done) + 1}/${cases.length} ${nameOf(done)} (${Math.round(process.uptime())} s)`);
    if (json !== undefined) await save(json, JSON.stringify(soFar));
  });
}

async function main(terms: readonly string[], flags: Flags): Promise<void> {
  if (flags.list) {
    for (const each of selectCases(CASES, terms)) console.log(`${nameOf(each)} ${each.inFlight ?? ''}`.trim());
    return;
  }
  if (flags.from && terms.length > 0) throw new Error('--from prints whole files; it takes no suites or filters');
  const results = await (flags.from ? load(flags.from) : measure(terms, flags));
  console.log(formatReport(results));
  if (flags.chart !== undefined) await save(flags.chart, drawChart(results));
  if (outcomesOf(results, 'failure').length > 0) process.exitCode = 1;
}

// Dying of the signal would skip the exit handlers, which remove the scratch build.
process.once('SIGINT', () => process.exit(130));

const command = new Command('npm run bench --')
  .description('Runs Ringway and its peers against real servers, and prints Markdown tables.')
  .argument(
    '[terms...]',
    `suites (${SUITES.join(', ')}), and words that a case must have: matrix redis get,set 100B 256`,
  )
  .option('--list', 'print the words of each case, and run nothing')
  .option(
    '--rounds <count>',
    'turns for each library',
    within(1, 1000, 'a whole number from 1 to 1000', (text) => (/^\d+$/.test(text) ? Number(text) : Number.NaN)),
  )
  .option(
    '--duration <time>',
    'the length of a turn, such as 500ms or 2s',
    within(1, 60_000, 'a time from 1ms to 60s', (text) => parseDuration(text, '--duration')),
  )
  .option('--scale <share>', "shrink the scaling suite's long runs", within(0.001, 1, '0.001 to 1', Number), 1)
  .option('--profile <directory>', "write CPU profiles of Ringway's workers there, and print their top functions")
  .option('--json <file>', 'save the results, after each case')
  .option('--from <files...>', 'print saved results instead of measuring')
  .option('--chart <file>', 'draw the gets of the matrix as SVG')
  .action(main);

await command.parseAsync().catch((error: unknown) => command.error(`error: ${messageOf(error)}`));
