import type { Job, Sample } from './job.ts';
import type { Machine } from './rig/machine.ts';
import type { Cost } from './rig/profile.ts';

export const SUITES = ['targets', 'details', 'matrix', 'cluster', 'pages', 'scaling', 'local', 'promises'] as const;
export type Suite = (typeof SUITES)[number];

/** One of Ringway's clients against the best of `peers`. */
export interface Comparison {
  readonly title: string;
  readonly ours: string;
  readonly peers: readonly string[];
  /** The least ratio that is wanted: of CPU in the suite `targets`, and of throughput elsewhere. */
  readonly target?: number | undefined;
}

export interface Entrant {
  readonly job: Job;
  /** One for each round. */
  readonly samples: readonly Sample[];
}

export interface Race {
  readonly kind: 'race';
  readonly inFlight: number;
  readonly durationMs: number;
  readonly entrants: readonly Entrant[];
  readonly comparisons: readonly Comparison[];
}

/** One measurement of Ringway alone. */
export interface Figure {
  readonly kind: 'figure';
  readonly title: string;
  readonly value: number;
  readonly unit: '×' | ' ms' | ' MB' | '';
  readonly atMost?: number | undefined;
  readonly detail: string;
}

/** How one cache library behaved in the races that a read-through cache has to settle. */
export interface Conduct {
  readonly kind: 'conduct';
  readonly client: string;
  readonly processes: number;
  readonly callers: number;
  /** For one cold key, in each round. */
  readonly loads: readonly number[];
  /** In how many rounds a delete during a load left the old value, by where the delete came from. */
  readonly leftOld: { readonly sameProcess: number; readonly otherProcess: number };
}

export interface Profile {
  readonly kind: 'profile';
  readonly title: string;
  readonly file: string;
  readonly costs: readonly Cost[];
}

export interface Failure {
  readonly kind: 'failure';
  readonly message: string;
}

export type Outcome = Race | Figure | Conduct | Profile | Failure;

/** All that a run measured, as it is saved. Every table and the chart are drawn from this alone. */
export interface Results {
  readonly machine: Machine;
  readonly outcomes: readonly (Outcome & { readonly suite: Suite })[];
}

export function outcomesOf<K extends Outcome['kind']>(
  results: Results,
  kind: K,
  suite?: Suite,
): Extract<Outcome, { kind: K }>[] {
  const found = results.outcomes.filter((outcome) => outcome.kind === kind && (!suite || outcome.suite === suite));
  return found as Outcome[] as Extract<Outcome, { kind: K }>[];
}
