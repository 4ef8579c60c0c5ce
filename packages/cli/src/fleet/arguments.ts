import { knownSchemes } from '@ringway/options';
import type { Context } from '../command.ts';
import { UsageError } from '../usage-error.ts';

/** Web addresses are common keys, and never a fleet. */
const OTHER_SCHEME = /^[\s"']*(?!https?:)[a-z][a-z\d+.-]*:\/\//i;
const USUAL_PORT = /:(?:11211|6379)(?![\w-])/;
/** What marks text without a scheme as nodes. `user:42` has none of these marks, though it would parse as a node. */
const NODE_MARKS = [
  USUAL_PORT,
  /^(?:localhost|[\d.]{7,15}|\[[\da-f:.]+\]):\d+/i,
  /^[\w.=-]+:\d+(?::\d+)?[\s,;]+[\w.=-]+:\d+/,
  /^unix:|\.sock$/,
  /:.*@[\w.-]+[:,]/,
];

const USE_KEYS = 'For such a key, set CACHE_URL and add --keys';

export interface KeyFlags {
  readonly namespace?: readonly string[];
  readonly keys?: boolean;
}

/**
 * Tells `URL KEY...` from `KEY...`, and refuses arguments that could be either. Its messages quote none of them.
 * There may be no keys.
 */
export function splitArguments(
  args: readonly string[],
  { keys: allAreKeys }: KeyFlags,
  context: Context,
): { url: string; keys: readonly string[] } {
  const fallback = environmentUrl(context);
  if (allAreKeys) {
    if (fallback === undefined) throw new UsageError('--keys takes the URL from CACHE_URL, which is not set');
    return { url: fallback, keys: args };
  }
  const [first, ...rest] = args;
  if (first === undefined) return { url: urlOrDefault(undefined, context), keys: [] };
  if (rest.some((key) => hasFleetScheme(key) || USUAL_PORT.test(key))) {
    throw new UsageError(
      `A key looks like a URL or a node. The URL comes first, all in one pair of quotes. ${USE_KEYS}`,
    );
  }
  const looksLikeNodes = NODE_MARKS.some((mark) => mark.test(first));
  if (OTHER_SCHEME.test(first) || (looksLikeNodes && fallback === undefined)) {
    if (rest.length > 1) refuseSplitList(first);
    return { url: first, keys: rest };
  }
  if (fallback === undefined) {
    throw new UsageError('Give a URL with its scheme before the keys, such as memcached://a,b, or set CACHE_URL');
  }
  if (looksLikeNodes) {
    throw new UsageError('The first argument could be nodes or a key. Start nodes with memcached://, or add --keys');
  }
  return { url: fallback, keys: args };
}

export function missingKeys(): UsageError {
  return new UsageError(`Give one or more keys after the URL. ${USE_KEYS}`);
}

/** For a command whose only argument is the URL. A tag or a namespace in its place would parse as a host. */
export function onlyUrl(args: readonly string[], remedy: string, context: Context): string {
  const [first, second] = args;
  if (first !== undefined && second !== undefined) refuseSplitList(first);
  const isUrl = first === undefined || OTHER_SCHEME.test(first) || NODE_MARKS.some((mark) => mark.test(first));
  if (isUrl && second === undefined) return urlOrDefault(first, context);
  throw new UsageError(`The only argument is the URL, with its scheme, such as memcached://a,b. ${remedy}`);
}

function environmentUrl({ io }: Context): string | undefined {
  return io.env.CACHE_URL?.trim() ? io.env.CACHE_URL : undefined;
}

export function urlOrDefault(url: string | undefined, context: Context): string {
  const chosen = url ?? environmentUrl(context);
  if (chosen === undefined) throw new UsageError('Give a URL, such as memcached://a:11211,b:11211, or set CACHE_URL');
  return chosen;
}

/** Without quotes, a shell hands over `a:11211, b:11211` as two arguments. */
function refuseSplitList(argument: string): void {
  if (!/^\S*[,;]$/.test(argument)) return;
  throw new UsageError('The URL ends in a separator, as if the shell had split it at a space. Put it all in quotes');
}

export function chooseUrls(command: string, urls: readonly string[], context: Context): [from: string, to: string] {
  const [first = '', second] = urls;
  if (urls.length > 2) throw new UsageError(`${command} takes two URLs. Put each in quotes if it holds spaces`);
  if (second !== undefined) {
    if (!second.includes('://')) refuseSplitList(first);
    return [first, second];
  }
  const current = environmentUrl(context);
  if (current === undefined) throw new UsageError('Give the old URL and the new one, or set CACHE_URL to the old');
  return [current, first];
}

function hasFleetScheme(text: string): boolean {
  const [, scheme = ''] = /^[\s"']*([a-z+]+):\/\//i.exec(text) ?? [];
  return knownSchemes().has(scheme.toLowerCase());
}
