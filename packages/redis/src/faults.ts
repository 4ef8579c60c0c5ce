import { type ErrorCode, RingwayError } from '@ringway/contract';

/** Before Redis 7, an error raised inside a script comes wrapped in this. */
const SCRIPT_WRAPPER = /^ERR Error running script .*?:( @user_script: ?\d+:)+ -?/;
/** An unknown command's arguments are echoed, and may be a password or a value. */
const ECHOED_ARGUMENTS = /,? with args beginning with.*/s;

/** Servers put a key in quotes, as in a refusal by an ACL. The key may have quotes of its own. */
const QUOTED = /['"`].*['"`]/s;

/** How Redis and the proxies in front of it say that they do not know a command. */
const UNKNOWN_COMMAND = /^(ERR )?(unknown|unsupported) command\b/i;
const EVAL_FORBIDDEN = /^NOPERM .* to run the 'eval' command/;

const RULES: readonly [pattern: RegExp, code: ErrorCode][] = [
  [/^(READONLY|LOADING|BUSY|MASTERDOWN|MISCONF|NOREPLICAS|ERR max number of clients)\b/, 'UNAVAILABLE'],
  [/^DENIED\b/, 'MISCONFIGURED'],
  [/^ERR (Protocol error: invalid bulk length|string exceeds maximum|max request size exceeded)/, 'VALUE_TOO_LARGE'],
  [/^ERR Protocol error/, 'PROTOCOL_ERROR'],
  [/^(OOM|WRONGTYPE|NOPERM)\b/, 'REFUSED'],
  [/^(ERR )?(The user executing the script|ACL failure in script|invalid expire time)\b/, 'REFUSED'],
  [UNKNOWN_COMMAND, 'REFUSED'],
];

/** These concern no key, and each server has its own words for turning them down. */
const KEYLESS_COMMANDS: ReadonlySet<string> = new Set([
  'auth',
  'select',
  'info',
  'config',
  'ping',
  'subscribe',
  'hello',
  'cluster',
  'sentinel',
]);

/**
 * What an error reply to `command` means. A refusal is final, so a refused delete is given up. Only the errors listed
 * here count as one: a proxy that has lost its server, or a hosted service over its quota, answers in words of its own.
 */
export function replyFault(message: string, command = ''): RingwayError {
  const text = message.replace(SCRIPT_WRAPPER, '').replace(ECHOED_ARGUMENTS, '');
  const fault = meaningOf(text, command);
  return new RingwayError(fault.code, fault.message, { replyCode: /^[A-Z]{2,20}\b/.exec(text)?.[0] });
}

function meaningOf(text: string, command: string): RingwayError {
  if (isFromCluster(text)) return clusterNode();
  // HELLO is how one finds out whether a server wants a login.
  if (text.startsWith('NOAUTH') && command !== 'hello') {
    return new RingwayError('AUTH_FAILED', 'the server requires a login. Put :password@ or user:password@ in the URL');
  }
  if (command === 'eval' && (EVAL_FORBIDDEN.test(text) || UNKNOWN_COMMAND.test(text))) {
    const remedy = 'Give the user +eval, and do not rename or block the command';
    return new RingwayError('MISCONFIGURED', `conditional writes need EVAL, which the server turns down. ${remedy}`);
  }
  const unlisted = KEYLESS_COMMANDS.has(command) ? 'REFUSED' : 'UNAVAILABLE';
  const code = RULES.find(([pattern]) => pattern.test(text))?.[1] ?? unlisted;
  const isSafe = KEYLESS_COMMANDS.has(command) || UNKNOWN_COMMAND.test(text) || /' command$/.test(text);
  const shown = isSafe ? text : text.replace(QUOTED, "'…'");
  return new RingwayError(code, `the server answered ${JSON.stringify(shown.slice(0, 200))}`);
}

function clusterNode(): RingwayError {
  return new RingwayError('MISCONFIGURED', 'the server is a Redis Cluster node. Use redis+cluster:// in the URL');
}

export function isFromCluster(message: string): boolean {
  return /^(MOVED|ASK|CROSSSLOT|CLUSTERDOWN)\b/.test(message);
}

/** What an error reply means when the server is known to be a cluster node, or may be one. */
export function groupFault(message: string, command: string): RingwayError {
  if (!message.startsWith('CLUSTERDOWN')) return replyFault(message, command);
  const keyOnly = message.includes('slot not served');
  return new RingwayError('UNAVAILABLE', `the server answered ${JSON.stringify(message.slice(0, 200))}`, { keyOnly });
}

export function isUnknownCommand(message: string): boolean {
  return UNKNOWN_COMMAND.test(message);
}

/** Whether the server will never run a script, as opposed to not now. */
export function isScriptFailure(message: string): boolean {
  const { code } = replyFault(message);
  return code === 'REFUSED' || (code === 'UNAVAILABLE' && /^ERR .*\b(user_script|script|lua)\b/i.test(message));
}

export function outOfStep(): RingwayError {
  return new RingwayError('PROTOCOL_ERROR', 'got a reply that does not belong to its request');
}

/** For `catch`: gives the error if the server only turned the command down, and throws any other again. */
export function refusal(thrown: unknown): RingwayError {
  if (thrown instanceof RingwayError && thrown.code === 'REFUSED') return thrown;
  throw thrown;
}
