import { seededRandom } from './values.ts';

export interface Step {
  readonly call: 'get' | 'set' | 'delete';
  /** The number of the key. */
  readonly key: number;
}

const STEPS = 100_003;
const SET_SHARE = 0.07;
const DELETE_SHARE = 0.03;

/** The same run of calls in every process. A key's share of them is in inverse proportion to its rank. */
export function mixedSteps(keys: number): Step[] {
  const random = seededRandom();
  return Array.from({ length: STEPS }, () => {
    const chance = random();
    const call = chance < DELETE_SHARE ? 'delete' : chance < DELETE_SHARE + SET_SHARE ? 'set' : 'get';
    return { call, key: Math.floor((keys + 1) ** random()) - 1 };
  });
}
