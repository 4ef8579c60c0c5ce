import { Command, InvalidArgumentError, Option } from 'commander';
import { loadSimulation } from './bundle.ts';
import { FAMILIES, PLANTED_FAULTS } from './catalog.ts';
import { emptyCoverage } from './checks.ts';
import { explain } from './explain.ts';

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
  .addOption(new Option('--family <name>', 'play this family, not all').choices(Object.keys(FAMILIES)))
  .addOption(
    new Option('--without <safeguard>', 'remove a safeguard, and play the scenarios that are aimed at it').choices(
      Object.keys(PLANTED_FAULTS),
    ),
  )
  .parse();
const [first, last = first] = command.processedArgs as [number, number | undefined];
const { whole, without, family } = command.opts();
if (last < first) command.error('error: the last seed comes before the first');
const fault = PLANTED_FAULTS[without];

async function run(name: string): Promise<void> {
  const { draw, simulate } = await loadSimulation(name, fault?.edits);
  const coverage = emptyCoverage(FAMILIES[name].floors);
  const failures = new Map<string, number[]>();
  const startedAt = performance.now();
  const cpuBefore = process.cpuUsage();
  let played = 0;
  for (let seed = first; seed <= last; seed++) {
    const scenario = draw(seed);
    if (last > first && fault?.needs?.some((need) => !need(scenario))) continue;
    played++;
    const [violation] = (await simulate(scenario, { coverage })).violations;
    if (first === last || (violation && failures.size === 0)) console.log(await explain(simulate, scenario, whole));
    if (violation) failures.set(violation.rule, [...(failures.get(violation.rule) ?? []), seed]);
  }
  if (failures.size > 0) process.exitCode = 1;
  if (first === last) return;
  const seconds = (performance.now() - startedAt) / 1000;
  const { user, system } = process.cpuUsage(cpuBefore);
  const rate = played / ((user + system) / 1e6);
  console.log(`${played} scenarios of ${name} took ${seconds.toFixed(1)} s: ${rate.toFixed(1)} for each CPU second.`);
  for (const [what, count] of Object.entries(coverage)) {
    if (count > 0) console.log(`${count.toLocaleString('en').padStart(11)} ${what}`);
  }
  for (const [rule, seeds] of failures) {
    console.log(`${seeds.length} failed with "${rule}", first ${seeds.slice(0, SEEDS_SHOWN).join(' ')}`);
  }
  if (failures.size === 0) console.log('No rule is broken.');
}

const only = family ?? fault?.family ?? (first === last ? 'general' : undefined);
for (const name of only ? [only] : Object.keys(FAMILIES)) await run(name);
