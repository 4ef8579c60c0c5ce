import type { Sample } from '../job.ts';

export interface Turn {
  readonly durationMs: number;
  readonly inFlight: number;
}

/** Runs one turn. It rejects on any wrong result, so that no figure comes from misses or errors. */
export type Workload = (turn: Turn) => Promise<Sample>;

/** Starts the clocks. The result reads them, given how many operations were done. */
export function startStopwatch(): (operations: number) => Sample {
  const cpuBefore = process.cpuUsage();
  const startedAt = performance.now();
  return (operations) => {
    const elapsedMs = performance.now() - startedAt;
    const { user, system } = process.cpuUsage(cpuBefore);
    return { operations, perSecond: (1000 * operations) / elapsedMs, cpuUs: (user + system) / operations };
  };
}
