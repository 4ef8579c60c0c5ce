import { sleep } from '@ringway/contract';
import { closedError } from '../../refusals.ts';
import type { Context } from '../context.ts';

const RETRY_MS = 100;

/**
 * Waits for the writes that are running, and then offers the nodes their deferred invalidations until none is left.
 * Unlike the replay in the background, it keeps the process alive.
 */
export function whenConfirmed(
  { fleet, clock, shutdown }: Pick<Context, 'fleet' | 'clock' | 'shutdown'>,
  running: Promise<unknown>,
  timeoutMs: number,
): Promise<boolean> {
  const drain = async ({ signal }: AbortController): Promise<boolean> => {
    await running;
    while (!signal.aborted) {
      const { deferred, dropped } = await fleet.flushDeferred();
      if (deferred === 0) return dropped === 0;
      if (!signal.aborted) await sleep(clock, RETRY_MS);
    }
    return false;
  };
  return shutdown.within(timeoutMs, closedError, drain).catch(() => false);
}
