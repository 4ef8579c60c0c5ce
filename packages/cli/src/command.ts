import type { Io, Terminal } from './terminal/terminal.ts';

/** What every command works with. */
export interface Context {
  readonly terminal: Terminal;
  readonly env: Io['env'];
  /** A function, since merely opening standard input can keep a process alive. */
  stdin(): Io['stdin'];
  /** Takes over the first SIGTERM or SIGINT from now on, and aborts on it. A second one ends the process. */
  stopSignal(): AbortSignal;
  /** A command sets this when it has a result to print, but its work failed. */
  hasFailed: boolean;
}
