import { beforeAll, describe, expect, test } from 'vitest';
import { loadSimulation, type Simulation } from './bundle.ts';
import { FAMILIES } from './catalog.ts';
import { emptyCoverage } from './checks.ts';
import { explain } from './explain.ts';

const REPEATED_SEEDS = 20;

describe.for(Object.entries(FAMILIES))('the family %s', ([name, { quickSeeds, floors }]) => {
  let simulation: Simulation;

  beforeAll(async () => {
    simulation = await loadSimulation(name);
  });

  test(`breaks no rule in ${quickSeeds} seeds, and gives each check plenty to judge`, async () => {
    const { draw, simulate } = simulation;
    const coverage = emptyCoverage(floors);
    for (let seed = 0; seed < quickSeeds; seed++) {
      const scenario = draw(seed);
      const { violations } = await simulate(scenario, { coverage });
      if (violations.length > 0) expect.fail(await explain(simulate, scenario));
    }
    // Of the old values that the exceptions let through, a few are expected; many would mean that they excuse too much.
    expect(coverage['old values that an exception allows']).toBeLessThan(coverage.hits / 25);
    for (const [what, floor] of Object.entries(floors)) expect(coverage[what], what).toBeGreaterThanOrEqual(floor);
  }, 900_000);

  test('repeats each seed exactly', async () => {
    const { draw, simulate } = simulation;
    for (let seed = 0; seed < REPEATED_SEEDS; seed++) {
      const first = await simulate(draw(seed), { logged: true });
      await simulate(draw(seed + 1));
      expect(first.schedule.length).toBeGreaterThan(10);
      expect(await simulate(draw(seed), { logged: true })).toEqual(first);
    }
  }, 900_000);
});
