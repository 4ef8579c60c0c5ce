import { Argument, Command } from 'commander';
import { loadSimulation } from './bundle.ts';
import { PLANTED_FAULTS } from './catalog.ts';
import { pinnedScenario, readPins, writePins } from './pins.ts';
import { aimedAt, catches } from './planted-fault.ts';

const TRIES = 1000;

const command = new Command('repin')
  .description('Checks the pins of planted faults, and replaces those that no longer catch.')
  .addArgument(new Argument('[safeguards...]', 'by default all').choices(Object.keys(PLANTED_FAULTS)))
  .parse();

const pins = Object.fromEntries(Object.entries(readPins()).filter(([name]) => PLANTED_FAULTS[name]));

async function repin(name: string): Promise<void> {
  const fault = PLANTED_FAULTS[name];
  const simulation = await loadSimulation(fault.family, fault.edits);
  const pinned = pinnedScenario(fault, simulation, pins[name]);
  if (pinned && (await catches(simulation, fault, pinned))) return;
  let place = 0;
  for (const scenario of aimedAt(fault, simulation, TRIES)) {
    if (await catches(simulation, fault, scenario)) {
      pins[name] = place;
      return console.log(`${name}: now seed ${scenario.seed} of ${fault.family}`);
    }
    place++;
  }
  throw new Error(`none of ${place} scenarios fails with "${fault.breaks}"`);
}

for (const name of command.args.length > 0 ? command.args : Object.keys(PLANTED_FAULTS)) {
  try {
    await repin(name);
  } catch (error) {
    console.error(`${name}: ${(error as Error).message}`);
    process.exitCode = 1;
  }
  writePins(pins);
}
