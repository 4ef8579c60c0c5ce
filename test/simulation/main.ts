import { Command, InvalidArgumentError, Option } from 'commander';
import { loadSimulation } from './bundle.ts';
import { emptyCoverage } from './checks.ts';
import { explain } from './explain.ts';
import { MUTATIONS } from './mutations.ts';
import { drawScenario } from './scenario.ts';

const SEEDS_SHOWN = 10;

function seedNumber(text: string): number {
  const digits = text.replaceAll(/[_,]/g, '');
  if (!/^\d{1,9}$/.test(digits)) throw new InvalidArgumentError('A seed is a whole number below a billion.');
  return Number(digits);
}

const command = new Command('simulate')
  .description("Runs a range of seeds, or prints one seed's schedule.")
  .argument('<first>', 'the first seed', seedNumber)
  .argument('[last]', 'the last seed', seedNumber)
  .option('--whole', 'do not shrink a failing schedule')
  .addOption(new Option('--without <safeguard>', 'remove a safeguard from the cache').choices(Object.keys(MUTATIONS)))
  .parse();
const [first, last = first] = command.processedArgs as [number, number | undefined];
const { whole, without } = command.opts();
if (last < first) command.error('error: the last seed comes before the first');

const simulate = await loadSimulation(MUTATIONS[without]?.edits);
const coverage = emptyCoverage();
const failures = new Map<string, number[]>();
const startedAt = performance.now();
for (let seed = first; seed <= last; seed++) {
  const scenario = drawScenario(seed);
  const [violation] = (await simulate(scenario, { coverage })).violations;
  if (first === last || (violation && failures.size === 0)) console.log(await explain(simulate, scenario, whole));
  if (violation) failures.set(violation.rule, [...(failures.get(violation.rule) ?? []), seed]);
}
if (last > first) {
  console.log(`Seeds ${first} to ${last} took ${((performance.now() - startedAt) / 1000).toFixed(1)} s.`);
  for (const [name, count] of Object.entries(coverage))
    console.log(`${count.toLocaleString('en').padStart(11)} ${name}`);
  for (const [rule, seeds] of failures) {
    console.log(`${seeds.length} failed with "${rule}", first ${seeds.slice(0, SEEDS_SHOWN).join(' ')}`);
  }
  if (failures.size === 0) console.log('No rule is broken.');
}
process.exitCode = failures.size > 0 ? 1 : 0;
