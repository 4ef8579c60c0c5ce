import type { Phase } from '@ringway/options';
import type { Layout } from '../route/layout.ts';
import type { History } from './fences.ts';

/** The fleet's record, as one process last read it. */
export interface RecordStats {
  /** Grows when processes are found to disagree about the fleet. Each new generation starts cold. */
  readonly generation: number;
  /** How many changes this generation has begun. */
  readonly epoch: number;
  /** For how long one reading of the record is trusted. */
  readonly viewLeaseMs: number;
  /** The names of the nodes whose keys the others have taken, if there are any. */
  readonly ejected?: readonly string[];
  /** Why the process does not use the nodes at the moment, if it does not. */
  readonly problem: string | undefined;
}

/** A process's leased knowledge of the record. */
export interface View {
  /** Until this time, a read of the local tier need not ask `isCurrent`, which would cost it two more clock readings. */
  readonly checkAt: number;
  /** Also starts a renewal, once half of the lease has passed. */
  isCurrent(): boolean;
  /** Never rejects. When it resolves, the view is current or the fleet is suspended. */
  renew(): Promise<void>;
  stats(): RecordStats | undefined;
  close(): void;
}

/** A layout, and the ids of those of its nodes that are gone. */
export interface Placed {
  readonly layout: Layout;
  readonly gone: readonly string[];
}

/** All that a record says about where keys go. */
export interface Arrangement {
  /** Set during a change, like `phase`. */
  readonly from: Placed | undefined;
  readonly to: Placed;
  readonly phase: Phase | undefined;
  /** The ids of the nodes that must not be read. */
  readonly struck: readonly string[];
  readonly stamp: number;
  readonly history: History;
  /** How many changes have begun since the arrangement before. */
  readonly changesBegun: number;
}
