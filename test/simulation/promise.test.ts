import { beforeAll, expect, test } from 'vitest';
import { loadSimulation, type Simulate } from './bundle.ts';
import { emptyCoverage } from './checks.ts';
import { explain } from './explain.ts';
import { drawScenario, THEMES } from './scenario.ts';

const QUICK_SEEDS = 2000;

let simulate: Simulate;

beforeAll(async () => {
  simulate = await loadSimulation();
});

test(`the first ${QUICK_SEEDS} seeds break no rule, and give each check plenty to judge`, async () => {
  const coverage = emptyCoverage();
  for (let seed = 0; seed < QUICK_SEEDS; seed++) {
    const scenario = drawScenario(seed);
    const { violations } = await simulate(scenario, { coverage });
    if (violations.length > 0) expect.fail(await explain(simulate, scenario));
  }
  expect(coverage['hits after a confirmed write']).toBeGreaterThan(5 * QUICK_SEEDS);
  expect(coverage['confirmed writes']).toBeGreaterThan(2 * QUICK_SEEDS);
  // Of the old values that the exceptions let through, a few are expected; many would mean that they excuse too much.
  expect(coverage['old values that an exception allows']).toBeLessThan(coverage.hits / 25);
  for (const [name, count] of Object.entries(coverage)) expect(count, name).toBeGreaterThan(10);
}, 300_000);

test.for(THEMES.map((theme, seed) => ({ theme, seed })))(
  'a seed of the theme $theme repeats exactly',
  async ({ seed }) => {
    const first = await simulate(drawScenario(seed), { logged: true });
    await simulate(drawScenario(seed + 1));
    const again = await simulate(drawScenario(seed), { logged: true });
    expect(first.schedule.length).toBeGreaterThan(50);
    expect(again).toEqual(first);
  },
);
