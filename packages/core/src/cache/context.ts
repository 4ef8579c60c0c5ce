import type { Clock } from '@ringway/contract';
import type { Emitter } from '../emitter.ts';
import type { Fleet } from '../fleet/fleet.ts';
import type { Shutdown } from '../work/shutdown.ts';
import type { Tally } from './observe/tally.ts';

/** What all the parts of one cache share. */
export interface Context {
  readonly fleet: Fleet;
  readonly events: Emitter;
  readonly tally: Tally;
  readonly shutdown: Shutdown;
  readonly clock: Clock;
  /** From 0 up to 1. */
  readonly random: () => number;
  readonly maxValueBytes: number;
  readonly maxWaiters: number;
  /** How long one request to a node may take. */
  readonly timeoutMs: number;
}
