import type { Simulate } from './bundle.ts';
import type { Scenario } from './scenario.ts';

/** Leaves out steps, and stray trouble, for as long as the same rule is still broken. */
async function shrink(simulate: Simulate, scenario: Scenario, rule: string): Promise<Scenario> {
  let smallest = scenario;
  const attempt = async (change: Partial<Scenario>) => {
    const smaller = { ...smallest, ...change };
    if ((await simulate(smaller)).violations[0]?.rule === rule) smallest = smaller;
  };
  for (const size of [16, 8, 4, 2, 1, 1, 1]) {
    await attempt({ troubleShare: 0 });
    for (let end = smallest.steps.length; end > 0; end -= size) {
      await attempt({ steps: smallest.steps.filter((_, index) => index < end - size || index >= end) });
    }
  }
  return smallest;
}

/** A scenario's setting, schedule and verdict. A failing one is shrunk first, unless it is wanted whole. */
export async function explain(simulate: Simulate, scenario: Scenario, whole = false): Promise<string> {
  const [first] = (await simulate(scenario)).violations;
  const shown = first && !whole ? await shrink(simulate, scenario, first.rule) : scenario;
  const { violations, schedule } = await simulate(shown, { logged: true });
  const { steps, ...setting } = shown;
  const [violation] = violations;
  return [
    `Seed ${scenario.seed}, with ${steps.length} of its ${scenario.steps.length} steps: ${JSON.stringify(setting)}`,
    ...schedule,
    violation ? `Seed ${scenario.seed} fails with "${violation.rule}": ${violation.detail}` : 'No rule is broken.',
  ].join('\n');
}
