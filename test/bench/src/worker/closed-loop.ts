import { percentile } from '../statistics.ts';
import { startStopwatch, type Workload } from './workload.ts';

/** Operations are numbered from 0, and the count goes on from turn to turn. */
export interface Operation {
  start(number: number): Promise<unknown>;
  /** Throws if the result is wrong. */
  check(result: unknown, number: number): void;
  /** Runs off the clock, after a turn. */
  audit?(operations: number): Promise<void>;
}

/** Reading the clock for every operation would be a large part of a fast client's time. */
const TIMINGS_PER_SECOND = 20_000;

/** Each of `inFlight` callers starts its next operation when its last has ended. */
export function closedLoop(operation: Operation): Workload {
  let next = 0;
  const lastRates = new Map<number, number>();
  return async ({ durationMs, inFlight }) => {
    // An odd stride does not fall in step with the callers, whose number is a power of two.
    const stride = Math.floor((lastRates.get(inFlight) ?? 0) / TIMINGS_PER_SECOND) | 1;
    const latenciesMs: number[] = [];
    const first = next;
    const read = startStopwatch();
    const endsAt = performance.now() + durationMs;
    let running = true;

    async function call(): Promise<void> {
      while (running) {
        const number = next++;
        const startedAt = number % stride === 0 ? performance.now() : 0;
        const result = await operation.start(number);
        if (startedAt !== 0) {
          const now = performance.now();
          latenciesMs.push(now - startedAt);
          if (now >= endsAt) running = false;
        }
        operation.check(result, number);
      }
    }

    await Promise.all(Array.from({ length: inFlight }, call));
    const sample = read(next - first);
    lastRates.set(inFlight, sample.perSecond);
    await operation.audit?.(next);
    const sorted = Float64Array.from(latenciesMs).sort();
    return { ...sample, p50Us: 1000 * percentile(sorted, 0.5), p99Us: 1000 * percentile(sorted, 0.99) };
  };
}

/** Runs `task` for each number below `count`, `inFlight` at a time. */
export async function forEachNumber(
  count: number,
  inFlight: number,
  task: (number: number) => Promise<unknown>,
): Promise<void> {
  let next = 0;
  async function call(): Promise<void> {
    while (next < count) await task(next++);
  }
  await Promise.all(Array.from({ length: inFlight }, call));
}
