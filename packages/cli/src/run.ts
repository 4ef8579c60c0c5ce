import { messageOf, RingwayError } from '@ringway/contract';
import { CommanderError } from 'commander';
import { createProgram } from './program.ts';
import { type Io, Terminal } from './terminal/terminal.ts';
import { UsageError } from './usage-error.ts';

const EXIT = { ok: 0, failed: 1, badInput: 2 } as const;
const MAY_HOLD_PASSWORD = /@|%40|(?:pass\w*|pwd|auth|secret)=/i;

/** Runs the command line `args`, and gives its exit code. It reports every failure itself. */
export async function run(args: readonly string[], io: Io): Promise<number> {
  // Known before parsing, so that a line that cannot be parsed is answered in JSON too.
  const json = args.slice(0, args.includes('--') ? args.indexOf('--') : undefined).includes('--json');
  const terminal = new Terminal(io, json);
  const context = { terminal, io, hasFailed: false };
  const program = createProgram(context);
  for (const command of [program, ...program.commands]) {
    command.exitOverride().configureOutput({
      writeOut: (help) => io.stdout.write(help),
      writeErr: (help) => json || io.stderr.write(help),
      outputError: () => {},
    });
  }
  try {
    await program.parseAsync(args, { from: 'user' });
    return context.hasFailed ? EXIT.failed : EXIT.ok;
  } catch (thrown) {
    if (thrown instanceof CommanderError && thrown.exitCode === 0) return EXIT.ok;
    const error = thrown instanceof CommanderError ? asUsageError(thrown) : thrown;
    const code = error instanceof RingwayError || error instanceof UsageError ? error.code : 'FAILED';
    terminal.fail(code, withoutLogins(messageOf(error), args));
    return code === 'USAGE' || code.startsWith('INVALID_') ? EXIT.badInput : EXIT.failed;
  }
}

function asUsageError({ code, message }: CommanderError): UsageError {
  if (code === 'commander.help') return new UsageError('Name one of the commands that ringway --help lists');
  return new UsageError(message.replace(/^error: /, '').replace('\n(Did you', ' (Did you'));
}

/**
 * A URL in the wrong place gets quoted as an unknown command, a missing file or a bad number, perhaps escaped or cut
 * short. The URL parser's own messages quote no login.
 */
function withoutLogins(message: string, args: readonly string[]): string {
  let safe = message;
  for (const arg of args.filter((text) => MAY_HOLD_PASSWORD.test(text))) {
    // The part that every way of quoting leaves as it is.
    const [start = ''] = /^[^\\'"\p{Cc}]{0,60}/u.exec(arg.replace(/^(?:--[\w-]+=)?['"]*/, '')) ?? [];
    const quoted = new RegExp(`['"\`=]+${start.replace(/[^\w\s]/g, '\\$&')}.*`, 's');
    if (start !== '') safe = safe.replace(quoted, '(an argument that may hold a password)');
  }
  return safe;
}
