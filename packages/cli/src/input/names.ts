import { RingwayError } from '@ringway/contract';
import { checkKey } from '@ringway/options';
import type { Context } from '../command.ts';
import type { UsageError } from '../usage-error.ts';
import { checkedKey, explainUnread, readLines, STANDARD_INPUT } from './lines.ts';

/** Keys or tags, a batch at a time. */
export type Names = AsyncIterable<readonly string[]> | Iterable<readonly string[]>;

/**
 * The keys or tags of a command: those in `given`, where `-` stands for the lines of standard input. With none given
 * it reads a pipe, and throws `missing` if there is no pipe or an empty one.
 */
export function readNames(given: readonly string[], what: 'key' | 'tag', missing: UsageError, context: Context): Names {
  const named = given.filter((name) => name !== STANDARD_INPUT);
  for (const name of named) checkKey(name, what);
  if (given.length === 0 && context.io.stdin.isTTY) throw missing;
  async function* batches(): AsyncGenerator<readonly string[]> {
    if (named.length > 0) yield named;
    if (named.length > 0 && named.length === given.length) return;
    let isEmpty = true;
    for await (const names of fromInput(context)) {
      isEmpty = false;
      yield names;
    }
    if (isEmpty && given.length === 0) throw missing;
  }
  return batches();
}

async function* fromInput(context: Context): AsyncGenerator<string[]> {
  try {
    for await (const { texts, first } of readLines(context.io.stdin)) {
      const names = texts.map((text, index) => checkedKey(text.trim(), first + index)).filter(Boolean);
      // A substring keeps its whole chunk alive for as long as a node is owed it. A clone does not.
      if (names.length > 0) yield structuredClone(names);
    }
  } catch (cause) {
    throw new RingwayError('INVALID_VALUE', `Cannot read standard input: ${explainUnread(cause)}`, { cause });
  } finally {
    context.io.stdin.destroy();
  }
}
