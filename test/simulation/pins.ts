import { readFileSync, writeFileSync } from 'node:fs';
import type { Simulation } from './bundle.ts';
import { aimedAt, type PlantedFault } from './planted-fault.ts';
import type { Scenario } from './scenario.ts';

/**
 * For each planted fault, the place of the scenario that catches it among those aimed at it; 0 is left out. A seed
 * would not do, since a new plot renumbers the seeds of its family.
 */
export type Pins = Record<string, number>;

const FILE = new URL('pins.json', import.meta.url);

export const readPins = (): Pins => JSON.parse(readFileSync(FILE, 'utf8'));

export function writePins(pins: Pins): void {
  const listed = Object.entries(pins).filter(([, place]) => place > 0);
  listed.sort(([one], [other]) => (one < other ? -1 : 1));
  writeFileSync(FILE, `${JSON.stringify(Object.fromEntries(listed), null, 2)}\n`);
}

export function pinnedScenario(fault: PlantedFault, simulation: Simulation, place = 0): Scenario | undefined {
  return [...aimedAt(fault, simulation, place + 1)][place];
}
