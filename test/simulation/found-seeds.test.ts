import { expect, test } from 'vitest';
import { loadSimulation } from './bundle.ts';

test.for([
  ['a change ends although the nodes that were struck in turn are half of the list', 'upkeep', 211],
  ["a veto holds although its writes meet the reporter's", 'upkeep-races', 355, 'brokenRoute'],
])('%s', async ([, family, seed, plot]) => {
  const { draw, simulate } = await loadSimulation(family);
  // A new plot renumbers the seeds of its family.
  if (plot) expect(draw(seed).theme).toBe(plot);
  expect((await simulate(draw(seed))).violations).toEqual([]);
});
