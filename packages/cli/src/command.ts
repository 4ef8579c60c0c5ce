import type { Io, Terminal } from './terminal/terminal.ts';

/** What every command works with. */
export interface Context {
  readonly terminal: Terminal;
  readonly io: Io;
  /** A command sets this when it has a result to print, but its work failed. */
  hasFailed: boolean;
}

/** What went wrong, or may have, as a result's JSON gives it. */
export interface Fault {
  readonly code: string;
  readonly message: string;
}
