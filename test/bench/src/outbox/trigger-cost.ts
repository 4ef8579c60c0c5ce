import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { findProgram } from '@ringway/test-postgres';
import { median, turnOrder } from '../statistics.ts';
import { nowMs } from './relay-process.ts';
import { createProducts, type Shop, type Triggers } from './shop.ts';

export const WRITERS = 8;
const SECONDS = 2;
const VARIANTS: readonly Triggers[] = ['none', 'with notify', 'without notify'];

/** Medians of the rounds. */
export interface TriggerCost {
  readonly triggers: Triggers;
  /** One writer's mean time for an update of one row, with its commit. */
  readonly oneRowMs: number;
  /** Such commits a second, from several writers. */
  readonly commitsPerSecond: number;
  readonly everyRowMs: number;
}

/** No relay runs, so this is what the writer alone pays. The variants take turns. */
export async function measureTriggerCost(shop: Shop, rows: number, rounds: number): Promise<TriggerCost[]> {
  const samples: TriggerCost[] = [];
  for (let round = 0; round < rounds; round++) {
    for (const triggers of turnOrder(VARIANTS, round)) {
      await createProducts(shop, rows, triggers);
      const startedAt = nowMs();
      await shop.pool.query('UPDATE products SET price = price + 1');
      const everyRowMs = nowMs() - startedAt;
      await shop.pool.query('VACUUM products');
      const oneRowMs = 1000 / (await commitRate(shop, rows, 1));
      samples.push({ triggers, everyRowMs, oneRowMs, commitsPerSecond: await commitRate(shop, rows, WRITERS) });
    }
  }
  return VARIANTS.map((triggers) => {
    const middle = (figure: Exclude<keyof TriggerCost, 'triggers'>): number =>
      median(samples.filter((sample) => sample.triggers === triggers).map((sample) => sample[figure]));
    return {
      triggers,
      oneRowMs: middle('oneRowMs'),
      commitsPerSecond: middle('commitsPerSecond'),
      everyRowMs: middle('everyRowMs'),
    };
  });
}

async function commitRate({ databaseUrl }: Shop, rows: number, writers: number): Promise<number> {
  const flags = ['--no-vacuum', '--file=-', '--protocol=prepared', `--client=${writers}`, `--time=${SECONDS}`];
  const running = promisify(execFile)(findProgram('pgbench'), [...flags, databaseUrl]);
  running.child.stdin?.end(`\\set id random(1, ${rows})\nUPDATE products SET price = price + 1 WHERE id = :id;\n`);
  const { stdout } = await running;
  const rate = /^tps = ([\d.]+)/m.exec(stdout)?.[1];
  if (rate === undefined) throw new Error(`pgbench gave no rate:\n${stdout}`);
  return Number(rate);
}
