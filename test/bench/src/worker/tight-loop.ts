import { setImmediate } from 'node:timers/promises';
import { startStopwatch, type Workload } from './workload.ts';

/** Does the operations numbered from `first` up to `end`, and throws on a wrong result. */
export type Steps = (first: number, end: number) => void;

const CHUNK = 10_000;

/** Times synchronous work, which repeats after `period` steps. Timers get to run between chunks. */
export function tightLoop(steps: Steps, period: number, start = 0): Workload {
  let position = start;
  return async ({ durationMs }) => {
    const read = startStopwatch();
    const endsAt = performance.now() + durationMs;
    let operations = 0;
    do {
      const end = Math.min(position + CHUNK, period);
      steps(position, end);
      operations += end - position;
      position = end % period;
      await setImmediate();
    } while (performance.now() < endsAt);
    return read(operations);
  };
}
