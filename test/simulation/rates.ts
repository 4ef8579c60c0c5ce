import { Argument, Command } from 'commander';
import { loadSimulation } from './bundle.ts';
import { PLANTED_FAULTS } from './catalog.ts';
import { aimedAt, catches } from './planted-fault.ts';

const TRIES = 200;

const command = new Command('rates')
  .description(`Says how many of ${TRIES} scenarios catch each planted fault.`)
  .addArgument(new Argument('[safeguards...]', 'by default all').choices(Object.keys(PLANTED_FAULTS)))
  .parse();

for (const name of command.args.length > 0 ? command.args : Object.keys(PLANTED_FAULTS)) {
  const fault = PLANTED_FAULTS[name];
  const seeds: number[] = [];
  let note = '';
  try {
    const simulation = await loadSimulation(fault.family, fault.edits);
    for (const scenario of aimedAt(fault, simulation, TRIES)) {
      if (await catches(simulation, fault, scenario)) seeds.push(scenario.seed);
    }
    if (seeds.length > 0) note = `first ${fault.family} ${seeds[0]}`;
  } catch (error) {
    note = (error as Error).message;
  }
  console.log(`${name.padEnd(40)}${`${seeds.length}`.padStart(4)}  ${note}`);
  if (seeds.length === 0) process.exitCode = 1;
}
