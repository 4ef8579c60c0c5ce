import type { Duration } from '@ringway/contract';

/** A URL or a list of them. `undefined` is admitted so that an unset variable gets a clear error. */
export type FleetUrl = string | readonly string[] | undefined;

/** The pace of a change of the fleet. */
export interface SetNodesOptions {
  /** The least time for which writes go to both rings before reads move. Default one `viewLease`, which is enough. */
  readonly announceFor?: Duration | undefined;
  /** How long misses are then copied from the old fleet. Default 5 minutes. */
  readonly switchFor?: Duration | undefined;
}

export const PHASES = ['announce', 'switch', 'drain'] as const;

/** `announce` reads the old fleet. `switch` reads the new one and copies misses. `drain` reads only the new one. */
export type Phase = (typeof PHASES)[number];
