import type { Cache, CacheOptions } from 'ringway';
import type { Edit } from './bundle.ts';
import type { Coverage } from './checks.ts';
import type { Reading, Violation, Write } from './history.ts';
import type { Scenario } from './scenario.ts';
import type { App } from './world/app.ts';
import type { World } from './world/world.ts';

/** What a family adds to one run. It keeps its own state, such as a model of DNS or of a database, in a closure. */
export interface Parts<S extends Scenario = Scenario> {
  /** Starts the processes. By default each slot gets one at once, on the scenario's URL. */
  start?(): Promise<unknown>;
  /** Options for a starting process, which override the usual ones. `stores` swaps the model of the nodes. */
  options?(app: App, usual: CacheOptions): CacheOptions;
  /** Is told of each cache once it has opened. */
  opened?(app: App, cache: Cache<number>): void;
  /** If the process is stopped, resolves when it runs again. */
  thawed?(app: App): Promise<void> | undefined;
  /** Takes a step when it is due. `undefined` leaves the step to the common world. */
  take?(step: S['steps'][number]): Promise<unknown> | undefined;
  /** Whether an exception that docs/promise.md states lets this read ignore this write. */
  excuses?(write: Write, read: Reading): boolean;
  /** Judges the finished run, after the common checks. */
  check?(coverage: Coverage): Iterable<Violation>;
}

/**
 * Scenarios of one kind: the default export of a file in `families`, which gives the family its name. Each family
 * counts its seeds from 0, so a change to one shifts no other's.
 */
export interface Family<S extends Scenario = Scenario> {
  /** Plain data that depends on the seed alone. A failure is shrunk by leaving out any of its steps. */
  draw(seed: number): S;
  parts?(world: World<S>): Parts<S>;
  /** How many seeds `npm run test:long` plays. */
  readonly quickSeeds: number;
  /** The least that those seeds must give each check to judge. A name that the common checks lack starts at 0. */
  readonly floors: Readonly<Record<string, number>>;
  /** Edits that every run needs, such as a smaller constant. */
  readonly edits?: readonly Edit[];
  /** For an import as the source spells it, the file under test/simulation that replaces it. */
  readonly standIns?: Readonly<Record<string, string>>;
}
