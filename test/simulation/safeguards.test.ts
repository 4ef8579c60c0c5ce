import { expect, test } from 'vitest';
import { loadSimulation, type Simulation } from './bundle.ts';
import { PLANTED_FAULTS } from './catalog.ts';
import { explain } from './explain.ts';
import { pinnedScenario, readPins } from './pins.ts';
import { catches } from './planted-fault.ts';

const pins = readPins();
const intact: Record<string, Simulation> = {};

/** The simulation of a cache that lacks the safeguard, and the scenario that is pinned to catch it. */
async function catchRemoval(name: string) {
  const fault = PLANTED_FAULTS[name];
  const simulation = await loadSimulation(fault.family, fault.edits);
  const scenario = pinnedScenario(fault, simulation, pins[name]);
  if (scenario && (await catches(simulation, fault, scenario))) return { ...simulation, scenario };
  expect.fail(
    `Seed ${scenario?.seed} does not fail with "${fault.breaks}". If only the timing has shifted, find another: ` +
      `node --import tsx test/simulation/repin.ts ${name}`,
  );
}

test.for(Object.entries(PLANTED_FAULTS))('a cache without %s is caught', { timeout: 60_000 }, async ([name, fault]) => {
  const { scenario } = await catchRemoval(name);
  intact[fault.family] ??= await loadSimulation(fault.family);
  expect((await intact[fault.family].simulate(scenario)).violations, `seed ${scenario.seed}`).toEqual([]);
});

test('every pin belongs to a planted fault', () => {
  expect(Object.keys(pins).filter((name) => !PLANTED_FAULTS[name])).toEqual([]);
});

test('an edit that no longer matches the source is an error', async () => {
  const edit = ['core/src/index.ts', 'no such text', ''] as const;
  await expect(loadSimulation('general', [edit])).rejects.toThrow('but does 0 times');
});

test('a failure is shown with its seed, a shrunk schedule and the rule that it breaks', async () => {
  const { simulate, scenario } = await catchRemoval('conditional-fill');
  const text = await explain(simulate, scenario);
  expect(text).toMatch(new RegExp(`^Seed ${scenario.seed}, with \\d of its ${scenario.steps.length} steps`));
  expect(text).toMatch(/ loads k\d+ as v\d+/);
  expect(text).toMatch(/fails with "old value after a confirmed write": .* had outdated$/);
});
