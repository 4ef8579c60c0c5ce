import { RingwayError } from '@ringway/contract';
import { NAMESPACE_READERS, type NamespaceOptions, type NamespaceSettings } from './namespace-options.ts';
import { aFunction, readOptions, wholeNumber } from './readers.ts';

/** The options of `memoize`: those of the namespace that it opens, and how a call's arguments are used. */
export interface MemoizeOptions<Args extends unknown[]> extends Omit<NamespaceOptions, 'tags'> {
  /** Gives what identifies a call, where the arguments are not plain data or not all of them matter. */
  readonly key?: ((...args: Args) => unknown) | undefined;
  /** Labels for `invalidateTags`, or a function that makes them from a call's arguments. */
  readonly tags?: string | Iterable<string> | ((...args: Args) => string | Iterable<string>) | undefined;
}

/** The options of `memoizeMany`, apart from `keyOf` and `groupBy`. */
export interface MemoizeManyOptions<Id> extends MemoizeOptions<[id: Id]> {
  /** The most ids that the function is given at once. Default 10,000. */
  readonly maxBatchSize?: number | undefined;
}

type OfArguments<Result> = (...args: unknown[]) => Result;

export interface MemoizeSettings {
  readonly namespace: NamespaceSettings;
  readonly key: OfArguments<unknown> | undefined;
  readonly tagsOf: OfArguments<string | Iterable<string>> | undefined;
  readonly keyOf: OfArguments<unknown> | undefined;
  readonly groupBy: OfArguments<unknown> | undefined;
  readonly maxBatchSize: number;
}

const MEMOIZE_READERS = { ...NAMESPACE_READERS, key: aFunction<OfArguments<unknown>> };
const MANY_READERS = {
  ...MEMOIZE_READERS,
  keyOf: aFunction<OfArguments<unknown>>,
  groupBy: aFunction<OfArguments<unknown>>,
  maxBatchSize: wholeNumber(1, 50_000),
};

export function readMemoizeOptions(options: unknown, owner: 'memoize' | 'memoizeMany'): MemoizeSettings {
  const readers = (owner === 'memoize' ? MEMOIZE_READERS : MANY_READERS) as typeof MANY_READERS;
  const { key, keyOf, groupBy, maxBatchSize = 10_000, tags, ...rest } = readOptions(readers, options, owner);
  if (keyOf && groupBy) throw new RingwayError('INVALID_OPTION', 'memoizeMany takes keyOf or groupBy, but not both');
  const tagsOf = typeof tags === 'function' ? (tags as MemoizeSettings['tagsOf']) : undefined;
  return { namespace: Array.isArray(tags) ? { ...rest, tags } : rest, key, tagsOf, keyOf, groupBy, maxBatchSize };
}
