import type { Edit, Simulation } from './bundle.ts';
import type { CallName, Scenario } from './scenario.ts';

export type Need = (scenario: Scenario) => boolean;

/** The removal of one safeguard, which the simulation must notice. */
export interface PlantedFault {
  /** The family that catches it. */
  readonly family: string;
  /** The rule that it breaks. */
  readonly breaks: string;
  /** Narrows the search to the scenarios that are worth playing. */
  readonly needs?: readonly Need[];
  readonly edits: readonly Edit[];
}

/** The default export of a file in `planted`: one area's faults, by the name of the safeguard. */
export type PlantedFaults = Readonly<Record<string, PlantedFault>>;

export const CONFIRMED = 'old value after a confirmed write';
export const OLD_PAGE = 'old page after a confirmed write';
export const OWN = "old value after the reader's unconfirmed write";

export const theme =
  (name: string): Need =>
  (scenario) =>
    scenario.theme === name;
export const calls =
  (name: CallName): Need =>
  ({ steps }) =>
    steps.filter((step) => step.kind === 'call' && step.name === name).length > 2;
export const partitions: Need = ({ steps }) => steps.filter(({ kind }) => kind === 'partition').length > 2;
export const calm: Need = (scenario) => scenario.calm;
export const lasting: Need = ({ policy }) => policy.ttl > 1000;
export const untagged: Need = ({ keys, clearable }) => !clearable && keys.every(({ tags }) => tags.length === 0);
export const lateRequests: Need = ({ troubleShare, troubles }) => troubleShare > 0 && troubles.includes('late');
export const failingRefreshes: Need = ({ failShare, policy }) => failShare > 0.1 && policy.ttl < 1000;
export const slowChange: Need = ({ change, announceForMs }) => change !== undefined && announceForMs > 500;
export const oneSlow: Need = ({ slowShares: [first = 0, second = 0] }) => Math.abs(first - second) > 0.5;

/** Source text that stores an entry whatever the key holds. */
export const blindPut = (node: string, key: string, entry: string) =>
  `${node}.put(${key}, ${entry}.bytes, 60000, 'always').then(() => 'done', () => 'failed')`;

/** Needs that no scenario meets must not make the search endless. */
const DRAWS_PER_TRY = 500;

/** The first `count` scenarios that meet the fault's needs, in the order of their seeds. */
export function* aimedAt({ needs = [] }: PlantedFault, { draw }: Simulation, count: number): Generator<Scenario> {
  for (let seed = 0, left = count; left > 0 && seed < count * DRAWS_PER_TRY; seed++) {
    const scenario = draw(seed);
    if (!needs.every((need) => need(scenario))) continue;
    left--;
    yield scenario;
  }
}

/** Whether the scenario breaks the fault's rule, in a simulation that lacks the safeguard. */
export async function catches({ simulate }: Simulation, fault: PlantedFault, scenario: Scenario): Promise<boolean> {
  return (await simulate(scenario)).violations.some(({ rule }) => rule === fault.breaks);
}
