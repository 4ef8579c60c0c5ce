import { RingwayError } from '@ringway/contract';
import { CALL_READERS, type CallOptions } from './call-options.ts';
import { DEFAULTS } from './defaults.ts';
import { type FilterSize, sizeFilter } from './filter-size.ts';
import { flag, numberWhere, type Read, readOptions, wholeNumber } from './readers.ts';

/** The size of a namespace's Bloom filter. */
export interface FilterOptions {
  /** How many keys the filter is sized for. */
  readonly capacity: number;
  /** The share of absent keys that get past it, at capacity. Default 0.01. */
  readonly errorRate?: number | undefined;
}

/** The options of `namespace()`: defaults for its calls, and its own guards. */
export interface NamespaceOptions extends CallOptions {
  /** Allows `clear()`, at the price of one more read on each hit. */
  readonly clearable?: boolean | undefined;
  /** A Bloom filter that turns away keys which do not exist. It does nothing until `filter.rebuild` has run. */
  readonly filter?: FilterOptions | undefined;
  /** Makes calls here and in the namespaces below act at once inside a `transaction` too. Default false. */
  readonly ignoreTransactions?: boolean | undefined;
  /**
   * Says that the keys here and below are the ids of sessions. Events and statistics show them hashed, they stay out of
   * the local tier and the bus, and no loader's result depends on them. `SessionStore` sets it. Default false.
   */
  readonly sessions?: boolean | undefined;
  /** How many loaders this process runs at once, here and in the namespaces below. Default no limit. */
  readonly maxConcurrentLoads?: number | undefined;
  /** How many more may wait; the rest reject with `OVERLOADED`. Default 4,096. */
  readonly maxQueuedLoads?: number | undefined;
}

/** An add goes by the size of the block that it finds, and does nothing where there is none, so any size serves. */
export const ANY_FILTER = { filter: { capacity: 1 } };

const FILTER_READERS = {
  capacity: wholeNumber(1),
  errorRate: numberWhere('a share from 0.000000001 to 0.5, such as 0.01', (rate) => rate >= 1e-9 && rate <= 0.5),
};

function filter(value: unknown): FilterSize {
  const { capacity, errorRate = DEFAULTS.filterErrorRate } = readOptions(FILTER_READERS, value, 'filter');
  if (capacity === undefined) throw new RingwayError('INVALID_OPTION', 'filter needs a capacity: the number of keys');
  return sizeFilter(capacity, errorRate);
}

export const NAMESPACE_READERS = {
  ...CALL_READERS,
  clearable: flag,
  ignoreTransactions: flag,
  sessions: flag,
  filter,
  maxConcurrentLoads: wholeNumber(1),
  maxQueuedLoads: wholeNumber(0),
};

export type NamespaceSettings = Read<typeof NAMESPACE_READERS>;
