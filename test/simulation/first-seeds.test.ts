import { expect, test } from 'vitest';
import { applyEdits, loadSimulation } from './bundle.ts';
import { FAMILIES, PLANTED_FAULTS } from './catalog.ts';
import { explain } from './explain.ts';

const SEEDS = 5;

test.for(Object.keys(FAMILIES))(
  `the family %s breaks no rule in ${SEEDS} seeds`,
  { timeout: 120_000 },
  async (name) => {
    const { draw, simulate } = await loadSimulation(name);
    for (let seed = 0; seed < SEEDS; seed++) {
      const { violations } = await simulate(draw(seed));
      if (violations.length > 0) expect.fail(await explain(simulate, draw(seed)));
    }
  },
);

test('each planted fault still finds the text that it edits', async () => {
  const lost: string[] = [];
  for (const [name, { edits }] of Object.entries(PLANTED_FAULTS)) {
    await applyEdits(edits).catch(({ message }) => lost.push(`${name}: ${message}`));
  }
  expect(lost).toEqual([]);
});
