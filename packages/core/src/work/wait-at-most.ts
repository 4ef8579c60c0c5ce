import type { Clock } from '@ringway/contract';

/** Resolves when `work` ends, or after `limitMs` if that comes first. The work goes on. */
export function waitAtMost(clock: Clock, limitMs: number, work: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const cancelTimer = clock.setTimer(limitMs, resolve);
    const end = (): void => {
      cancelTimer();
      resolve();
    };
    work.then(end, end);
  });
}
