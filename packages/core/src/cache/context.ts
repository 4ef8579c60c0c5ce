import type { Clock } from '@ringway/contract';
import type { Emitter } from '../emitter.ts';
import type { Fleet } from '../fleet/fleet.ts';
import type { Finder } from './finder.ts';
import type { Shutdown } from './shutdown.ts';
import type { Tally } from './tally.ts';

/** What every part of one cache works with. */
export interface Context {
  readonly fleet: Fleet;
  readonly finder: Finder;
  readonly events: Emitter;
  readonly tally: Tally;
  readonly shutdown: Shutdown;
  readonly clock: Clock;
  /** From 0 up to 1. */
  readonly random: () => number;
  readonly maxValueBytes: number;
}
