import { type ErrorCode, RingwayError } from '@ringway/contract';

/** Before Redis 7, an error raised inside a script comes wrapped in this. */
const SCRIPT_WRAPPER = /^ERR Error running script .*?:( @user_script: ?\d+:)+ -?/;
/** An unknown command's arguments are echoed, and may be a password or a value. */
const ECHOED_ARGUMENTS = /,? with args beginning with.*/s;

const RULES: readonly [pattern: RegExp, code: ErrorCode][] = [
  [/^(READONLY|LOADING|BUSY|MASTERDOWN|MISCONF|NOREPLICAS|ERR max number of clients)\b/, 'UNAVAILABLE'],
  [/^DENIED\b/, 'MISCONFIGURED'],
  [/^ERR (Protocol error: invalid bulk length|string exceeds maximum)/, 'VALUE_TOO_LARGE'],
  [/^ERR Protocol error/, 'PROTOCOL_ERROR'],
];

/** What an error reply means. One that says nothing against the node fails its own request only. */
export function replyFault(message: string): RingwayError {
  const text = message.replace(SCRIPT_WRAPPER, '').replace(ECHOED_ARGUMENTS, '');
  if (/^(MOVED|ASK|CROSSSLOT|CLUSTERDOWN|ERR SELECT is not allowed in cluster mode)\b/.test(text)) return clusterNode();
  if (text.startsWith('NOAUTH')) {
    return new RingwayError('AUTH_FAILED', 'the server requires a login. Put :password@ or user:password@ in the URL');
  }
  const code = RULES.find(([pattern]) => pattern.test(text))?.[1] ?? 'REFUSED';
  return new RingwayError(code, `the server answered ${JSON.stringify(text.slice(0, 200))}`);
}

export function clusterNode(): RingwayError {
  return new RingwayError(
    'MISCONFIGURED',
    'the server is a Redis Cluster node. Ringway places the keys itself: use servers with cluster-enabled no',
  );
}

export function outOfStep(): RingwayError {
  return new RingwayError('PROTOCOL_ERROR', 'got a reply that does not belong to its request');
}

/** For `catch`: gives the error if the server only turned the command down, and throws any other again. */
export function refusal(thrown: unknown): RingwayError {
  if (thrown instanceof RingwayError && thrown.code === 'REFUSED') return thrown;
  throw thrown;
}
