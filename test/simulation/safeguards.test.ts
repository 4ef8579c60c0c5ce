import { expect, test } from 'vitest';
import { loadSimulation } from './bundle.ts';
import { explain } from './explain.ts';
import { hunt, MUTATIONS, type Mutation } from './mutations.ts';
import { drawScenario } from './scenario.ts';

const MAX_TRIES = 5000;

const intact = await loadSimulation();

/** The simulation of a cache that lacks the safeguard, and a seed that catches it. */
async function catchRemoval(mutation: Mutation) {
  const simulate = await loadSimulation(mutation.edits);
  const seed = await hunt(simulate, mutation, MAX_TRIES);
  if (seed === undefined) expect.fail(`None of ${MAX_TRIES} scenarios failed with "${mutation.breaks}"`);
  if (seed !== mutation.seed) console.info(`To spare this search, record seed ${seed} in mutations.ts`);
  return { simulate, scenario: drawScenario(seed) };
}

test.for(Object.entries(MUTATIONS))('a cache without %s is caught', { timeout: 300_000 }, async ([, mutation]) => {
  const { scenario } = await catchRemoval(mutation);
  expect((await intact(scenario)).violations).toEqual([]);
});

test('an edit that no longer matches the source is an error', async () => {
  await expect(loadSimulation([['cache/lease.ts', 'no such text', '']])).rejects.toThrow('but does 0 times');
});

test('a failure is shown with its seed, a shrunk schedule and the rule that it breaks', async () => {
  const { simulate, scenario } = await catchRemoval(MUTATIONS['conditional-fill'] as Mutation);
  const text = await explain(simulate, scenario);
  expect(text).toMatch(new RegExp(`^Seed ${scenario.seed}, with \\d of its ${scenario.steps.length} steps`));
  expect(text).toMatch(/ loads k\d+ as v\d+/);
  expect(text).toMatch(/fails with "old value after a confirmed write": .* had outdated$/);
});
