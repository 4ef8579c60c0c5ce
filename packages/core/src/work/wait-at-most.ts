import type { Clock } from '@ringway/contract';

/** Resolves when `work` does, or after `limitMs` if that comes first. The work goes on, and must never reject. */
export function waitAtMost(clock: Clock, limitMs: number, work: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => void work.then(clock.setTimer(limitMs, resolve)).then(resolve));
}
