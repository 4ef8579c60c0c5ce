import type { Output } from '@ringway/wire';
import type { Argument, Command, Reply } from './command.ts';
import { writeArgument, writeEnd, writeName } from './encode.ts';
import { MAX_MGET_KEYS } from './read-many.ts';
import { PUT_IF_EQUAL, PUT_IN_TIME, PUT_MANY_IF_EQUAL } from './scripts.ts';
import { isTimedPut } from './server-clock.ts';

/** A way to send a run of like commands as one. */
export interface Fold {
  readonly name: string;
  readonly maxCommands: number;
  takes(command: Command): boolean;
  write(out: Output, commands: readonly Command[]): void;
  /** The list of the replies that the commands would have got alone. */
  unfold(reply: Reply, count: number): Reply;
}

export const READS: Fold = {
  name: 'mget',
  maxCommands: MAX_MGET_KEYS,
  takes: ({ name }) => name === 'get',
  write(out, commands) {
    writeName(out, 'mget', commands.length);
    for (const { args } of commands) writeArgument(out, args[0] as Argument);
    writeEnd(out);
  },
  unfold: (reply) => reply,
};

/** A script holds up every other client, so it gets few values, and small ones. */
const MAX_PUTS = 32;
const MAX_PUT_BYTES = 4096;
const OK = Buffer.from('OK');

/** Starting a script costs Redis more than the comparison and the write in it. */
export const CONDITIONAL_PUTS: Fold = {
  name: 'eval',
  maxCommands: MAX_PUTS,
  takes: ({ name, args, size }) => name === 'eval' && args[0] === PUT_IF_EQUAL && size <= MAX_PUT_BYTES,
  write(out, commands) {
    writeName(out, 'eval', 2 + 4 * commands.length);
    writeArgument(out, PUT_MANY_IF_EQUAL);
    writeArgument(out, String(commands.length));
    for (const { key } of commands) writeArgument(out, key as string);
    for (const { args } of commands) {
      const [, , , expected, value, , ttlMs = ''] = args;
      writeArgument(out, expected as Argument);
      writeArgument(out, value as Argument);
      writeArgument(out, ttlMs);
    }
    writeEnd(out);
  },
  unfold: (reply) =>
    Array.isArray(reply) ? reply.map((done) => (done === 1 ? OK : done === 0 ? null : [done])) : null,
};

/** Those that leave together have the same deadline, and meet or miss it together. */
export const TIMED_PUTS: Fold = {
  name: 'eval',
  maxCommands: MAX_PUTS,
  takes: (command) => isTimedPut(command) && command.size <= MAX_PUT_BYTES,
  write(out, commands) {
    writeName(out, 'eval', 4 + 3 * commands.length);
    writeArgument(out, PUT_IN_TIME);
    writeArgument(out, String(commands.length));
    for (const { key } of commands) writeArgument(out, key as string);
    for (const time of (commands[0] as Command).args.slice(3, 5)) writeArgument(out, time);
    for (const { args } of commands) {
      writeArgument(out, args[5] as Argument);
      writeArgument(out, args[6] as Argument);
    }
    writeEnd(out);
  },
  unfold: (reply, count) => new Array<Reply>(count).fill(reply),
};

/** How many commands from `start` on the fold takes. */
export function runLength(fold: Fold, commands: readonly Command[], start: number): number {
  const limit = Math.min(commands.length, start + fold.maxCommands);
  let end = start;
  while (end < limit && fold.takes(commands[end] as Command)) end++;
  return end - start;
}

/**
 * Sorts mixed commands into runs that can be folded: reads, plain writes, and each kind of put by script. One that
 * would overtake an earlier command of its key goes last. Nothing overtakes any other command, such as a check of the server.
 */
export function intoRuns(commands: readonly Command[]): readonly Command[] {
  const ownRuns = commands.map(runOf);
  const start = ownRuns.lastIndexOf(undefined) + 1;
  const runs: Command[][] = [commands.slice(0, start), [], [], [], []];
  let written: Map<string | undefined, number> | undefined;
  for (let at = start; at < commands.length; at++) {
    const command = commands[at] as Command;
    const own = ownRuns[at] as number;
    const run = own < (written?.get(command.key) ?? 0) ? runs.length - 1 : own;
    if (run > 0) written = (written ?? new Map()).set(command.key, run);
    runs[run]?.push(command);
  }
  return written ? ([] as Command[]).concat(...runs) : commands;
}

function runOf(command: Command): number | undefined {
  const { name, key } = command;
  if (key === undefined) return undefined;
  if (name === 'get') return 0;
  if (name === 'del' || name === 'set') return 1;
  if (TIMED_PUTS.takes(command)) return 2;
  return CONDITIONAL_PUTS.takes(command) ? 3 : undefined;
}
