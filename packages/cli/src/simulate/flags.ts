import { inspect } from 'node:util';
import { findPolicy, MOST_ENTRIES, POLICIES, type PolicyName } from '@ringway/local';
import { count } from '../terminal/figures.ts';
import type { Condition, Hints } from '../trace/formats/format.ts';
import { FORMATS } from '../trace/read-trace.ts';
import { UsageError } from '../usage-error.ts';

const MAX_SIZES = 32;
const EXAMPLE = 'such as --sizes 500,10k,1m';
/** `10,000` and `2,500`, but not `50,100`. */
const THOUSANDS_COMMA = /\d,0\d\d\b|(?:^|[\s,;])\d,\d{3}(?!\w)/;
/** A point needs a suffix, because `1.000` is a thousand to some. */
const SIZE = /^(?:[1-9][\d_]*|\d+(?:\.\d{1,2})?[km])$/i;

const DELIMITER_NAMES: ReadonlyMap<string, string> = new Map([
  ['tab', '\t'],
  ['\\t', '\t'],
  ['space', ' '],
]);

export interface HintFlags {
  readonly format?: string;
  readonly column?: string;
  readonly delimiter?: string;
  readonly where?: readonly string[];
}

export function readHints({ format: typed, column, delimiter, where = [] }: HintFlags): Hints {
  const name = typed
    ?.trim()
    .toLowerCase()
    .replace(/^[ct]sv$/, 'table');
  const format = FORMATS.find((known) => known === name);
  if (typed !== undefined && !format) throw new UsageError(`The formats are ${FORMATS.join(', ')}`);
  if (column?.trim() === '' || delimiter === '') throw new UsageError('--column and --delimiter must not be empty');
  const hasColumns = format ? format === 'table' || format === 'json' : (column ?? delimiter ?? where[0]) !== undefined;
  if (hasColumns && column === undefined) throw new UsageError("Name the key's column or field with --column");
  if (!hasColumns && (column ?? delimiter ?? where[0]) !== undefined) {
    throw new UsageError(`--format ${format} takes no --column, --delimiter or --where`);
  }
  if (format === 'json' && delimiter !== undefined) throw new UsageError('--format json takes no --delimiter');
  const separator = DELIMITER_NAMES.get(delimiter ?? '') ?? delimiter;
  return { format, column: column?.trim(), delimiter: separator, where: where.map(readCondition) };
}

function readCondition(text: string): Condition {
  const [, column, list = ''] = /^\s*([^=!]*[^=!\s])\s*=([^=].*)$/.exec(text) ?? [];
  if (!column) throw new UsageError('--where takes a column and the values of reads, such as --where method=GET,HEAD');
  return { column, values: list.split(',').map((value) => value.trim().toLowerCase()) };
}

/** Reads lists of cache sizes, and gives each size once, smallest first. */
export function readSizes(lists: readonly string[]): number[] {
  const text = lists.join(' ');
  if (THOUSANDS_COMMA.test(text)) {
    throw new UsageError(
      `Commas separate the sizes, so write a size without any, or put spaces between them; ${EXAMPLE}`,
    );
  }
  const sizes = [...new Set(splitList(text).map(readSize))].sort((a, b) => a - b);
  if (sizes.length === 0 || sizes.length > MAX_SIZES) throw new UsageError(`Give 1 to ${MAX_SIZES} sizes, ${EXAMPLE}`);
  return sizes;
}

export function readPolicies(list: string | undefined): readonly PolicyName[] {
  const policies = splitList(list ?? '').map((name) => {
    const policy = findPolicy(name);
    if (!policy) throw new UsageError(`The policies are ${POLICIES.join(', ')}; got ${inspect(list)}`);
    return policy;
  });
  return policies.length === 0 ? POLICIES : [...new Set(policies)];
}

function readSize(text: string): number {
  const size = Number(text.replaceAll('_', '').replace(/k$/i, 'e3').replace(/m$/i, 'e6'));
  if (SIZE.test(text) && size >= 1 && size <= MOST_ENTRIES) return size;
  // Text that does not start like a number may be anything, such as part of a password.
  const got = /^[-\d.]+[a-z%]{0,3}$/i.test(text) ? `; got ${inspect(text)}` : '';
  throw new UsageError(`A size is a number of entries from 1 to ${count(MOST_ENTRIES)}, ${EXAMPLE}${got}`);
}

function splitList(text: string): string[] {
  return text.split(/[\s,;]+/).filter((part) => part !== '');
}
