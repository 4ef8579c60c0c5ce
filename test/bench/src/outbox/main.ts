import { messageOf } from '@ringway/contract';
import { startPostgres } from '@ringway/test-postgres';
import { Argument, Command, Option } from 'commander';
import pg from 'pg';
import { startFleet } from 'ringway/testing';
import { table, verdict } from '../report/markdown.ts';
import { describeMachine } from '../rig/machine.ts';
import { median, percentile } from '../statistics.ts';
import { measureDrain, measureHeap } from './drain.ts';
import { COMMITS, COMMITS_PER_SECOND, measureLatency } from './latency.ts';
import { measurePoolCost, measurePoolHeap } from './pool-cost.ts';
import type { Shop } from './shop.ts';
import { measureTriggerCost, WRITERS } from './trigger-cost.ts';

const ROWS = 100_000;
const ROUNDS = 3;
const NODES = 3;

const MOST_P99_MS = 50;
const LEAST_ROWS_PER_SECOND = 20_000;
/** Memory is flat if ten times the rows take no more than this much more. */
const MOST_GROWTH = 1.25;
const MOST_POOL_COST = 1.05;

const whole = (value: number): string => Math.round(value).toLocaleString('en-US');
const megabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(1)} MB`;

function judge(figures: string, target: string, met: boolean): string {
  if (!met) process.exitCode = 1;
  return `${figures}. Target, ${target}: ${verdict(met)}.`;
}

const PARTS: Readonly<Record<string, (shop: Shop) => Promise<string>>> = {
  async latency(shop) {
    const { sentAt, answeredAt } = await measureLatency(shop);
    const spread = (sorted: Float64Array): string =>
      [0.5, 0.99].map((share) => `p${share * 100} ${percentile(sorted, share).toFixed(1)} ms`).join(', ');
    const met = percentile(sentAt, 0.99) <= MOST_P99_MS;
    return [
      `Commit to invalidation, ${whole(COMMITS)} commits at ${COMMITS_PER_SECOND} a second.`,
      judge(`From sending COMMIT: ${spread(sentAt)}`, `p99 within ${MOST_P99_MS} ms`, met),
      `From its answer, so without the writer's own wait for the disk: ${spread(answeredAt)}.`,
    ].join('\n');
  },
  async drain(shop) {
    const rates = await measureDrain(shop, ROWS, ROUNDS);
    const figures = `An update of ${whole(ROWS)} rows: ${whole(median(rates))} rows a second (${rates.map(whole).join('; ')})`;
    return judge(figures, `${whole(LEAST_ROWS_PER_SECOND)} or more`, median(rates) >= LEAST_ROWS_PER_SECOND);
  },
  async memory(shop) {
    const [small, large] = [await measureHeap(shop, ROWS), await measureHeap(shop, 10 * ROWS)];
    const peaks = `${megabytes(small.peakBytes)} for ${whole(ROWS)} rows, ${megabytes(large.peakBytes)} for ${whole(10 * ROWS)}`;
    const met = large.peakBytes <= MOST_GROWTH * small.peakBytes;
    return judge(
      `The relay's live heap: ${megabytes(small.idleBytes)} idle, ${peaks}`,
      `at most ${MOST_GROWTH} times`,
      met,
    );
  },
  async pool(shop) {
    const lines = (await measurePoolCost(shop)).map(({ statement, plainMs, ratio }) => {
      const times = `${ratio.median.toFixed(3)} times (${ratio.least.toFixed(2)} to ${ratio.most.toFixed(2)})`;
      const figures = `${statement}: ${plainMs.toFixed(3)} ms, and with watchPool ${times}`;
      return judge(figures, `under ${MOST_POOL_COST} times`, ratio.median < MOST_POOL_COST);
    });
    return lines.join('\n');
  },
  async 'pool-memory'(shop) {
    const [small, large] = [await measurePoolHeap(shop, ROWS), await measurePoolHeap(shop, 10 * ROWS)];
    const peaks = `${megabytes(small.peakBytes)} for ${whole(ROWS)} rows, ${megabytes(large.peakBytes)} for ${whole(10 * ROWS)}`;
    return judge(
      `The live heap of a writer with watchPool: ${peaks}, of which it sent ${whole(large.sent)}`,
      `at most ${MOST_GROWTH} times`,
      large.peakBytes <= MOST_GROWTH * small.peakBytes,
    );
  },
  async triggers(shop) {
    const costs = await measureTriggerCost(shop, ROWS, ROUNDS);
    const head = [
      'Triggers',
      'Update of one row',
      `Commits a second, ${WRITERS} writers`,
      `Update of ${whole(ROWS)} rows`,
    ];
    const rows = costs.map(({ triggers, oneRowMs, commitsPerSecond, everyRowMs }) => [
      triggers,
      `${oneRowMs.toFixed(2)} ms`,
      whole(commitsPerSecond),
      `${whole(everyRowMs)} ms`,
    ]);
    return table(head, rows).join('\n');
  },
};

async function run(names: readonly string[], { backend }: { backend: 'memcached' | 'redis' }): Promise<void> {
  const { hardware, loadAverage, versions } = describeMachine();
  await using postgres = await startPostgres({ fsync: 'on' });
  await using fleet = await startFleet({ backend, nodes: NODES, runtime: 'processes' });
  const pool = new pg.Pool({ connectionString: postgres.url });
  try {
    const { rows } = await pool.query<{ server_version: string }>('SHOW server_version');
    console.log(`${hardware}; load average ${loadAverage.toFixed(2)} before the run.`);
    console.log(`Node ${versions.Node}, PostgreSQL ${rows[0]?.server_version} with fsync, ${NODES} ${backend} nodes.`);
    for (const [name, measure] of Object.entries(PARTS)) {
      if (names.length > 0 && !names.includes(name)) continue;
      console.log(`\n${await measure({ pool, databaseUrl: postgres.url, cacheUrl: fleet.url })}`);
    }
  } finally {
    await pool.end();
  }
}

const command = new Command('outbox')
  .description('Measures the relay and the triggers on servers of its own, and exits with 1 if a target is missed.')
  .addArgument(new Argument('[parts...]', 'by default all').choices(Object.keys(PARTS)))
  .addOption(new Option('--backend <name>', "the cache's servers").choices(['memcached', 'redis']).default('memcached'))
  .action(run);

await command.parseAsync().catch((error: unknown) => command.error(`error: ${messageOf(error)}`));
