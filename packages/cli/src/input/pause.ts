import { finiteDuration } from '@ringway/options';
import { UsageError } from '../usage-error.ts';

const DAY_MS = 86_400_000;

/** Reads a flag that says how long a command rests between two rounds. */
export function readPause(text: string, flag: string, leastMs: number): number {
  const pauseMs = finiteDuration(text, flag);
  if (pauseMs < leastMs || pauseMs > DAY_MS)
    throw new UsageError(`${flag} must be from ${leastMs}ms to 1d, such as 5s`);
  return pauseMs;
}
